"""The caller's function that gives tokens. Runs that name the same function share its token."""

from __future__ import annotations

import os
import threading
from collections.abc import Awaitable, Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any

from ._json import dumps
from ._native import Tokens
from ._waiting import Asynchronous, Waiter

if TYPE_CHECKING:
    import asyncio

_MOST_FUNCTIONS = 64
_TIME_LIMIT = 30


class _Caller:
    """Calls the function, on a thread of outvet's."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self._function = function
        # That of the latest run, since an async function may use connections that belong to it.
        self.loop: asyncio.AbstractEventLoop | None = None

    def __call__(self) -> str:
        try:
            returned = self._function()
            if isinstance(returned, Awaitable):
                returned = self._wait(returned)
            return dumps({"returned": _as_json(returned)})
        except Exception as error:
            return dumps({"error": f"{type(error).__name__}: {error}".encode(errors="replace").decode()})

    def _wait(self, awaitable: Awaitable[Any]) -> Any:
        import asyncio

        bounded = asyncio.wait_for(awaitable, _TIME_LIMIT)
        loop = self.loop
        if loop and loop.is_running():
            return asyncio.run_coroutine_threadsafe(bounded, loop).result(_TIME_LIMIT)
        return asyncio.run(bounded)


def _as_json(returned: Any) -> Any:
    if isinstance(returned, str):
        return returned
    if isinstance(returned, Mapping):
        return dict(returned)
    return {name: getattr(returned, name, None) for name in ("token", "expires_on")}


class _Known:
    """The functions that were used last, the latest at the end."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[Hashable, tuple[_Caller, Tokens]] = {}

    def get(self, function: Callable[[], Any]) -> tuple[_Caller, Tokens]:
        # A bound method is a new object each time, but an equal one.
        key = function if hasattr(function, "__self__") else id(function)
        with self._lock:
            entry = self._entries.pop(key, None)
            if entry is None:
                caller = _Caller(function)
                entry = (caller, Tokens(caller))
            self._entries[key] = entry
            if len(self._entries) > _MOST_FUNCTIONS:
                del self._entries[next(iter(self._entries))]
            return entry


_known = _Known()
if hasattr(os, "register_at_fork"):
    # A renewal in progress would never end in the child.
    os.register_at_fork(after_in_child=_known.clear)


def register(options: dict[str, Any], waiter: Waiter) -> Tokens | None:
    """Puts an id in place of `token_source`. The result has to be kept until the run has started."""
    if "token_source" not in options:
        return None
    function = options["token_source"]
    if not callable(function):
        raise TypeError(f"`token_source` must be a function, not a {type(function).__name__}")
    caller, tokens = _known.get(function)
    caller.loop = None
    if isinstance(waiter, Asynchronous):
        import asyncio

        caller.loop = asyncio._get_running_loop()
    options["token_source"] = tokens.id
    return tokens
