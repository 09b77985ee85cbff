"""A client of the user's own: an official SDK, or a function."""

from __future__ import annotations

import abc
import functools
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._errors import UsageError
from ._json import loads
from ._records import Request

_RESOURCES = {"responses": ("responses",), "chat": ("chat", "completions"), "anthropic": ("messages",)}
# outvet applies the first itself, and the SDK takes the others with each call.
_IN_BODY = {"model", "profile", "temperature", "seed", "max_output_tokens", "extra", "early_abort"}
_WITH_CALL = {"headers": "extra_headers", "timeout": "timeout"}


class Script(abc.ABC):
    """What a run needs of `outvet.testing.ScriptedModel`."""

    @abc.abstractmethod
    def _answer(self, request: Request) -> dict[str, Any]:
        """What the native half is told in answer to the request."""


def take_script(options: dict[str, Any]) -> Script | None:
    """The scripted model among the options, if there is one. `model` and `client` are then taken out."""
    for given in (options.get("model"), options.get("client")):
        if isinstance(given, Script):
            options.pop("model", None)
            options.pop("client", None)
            return given
    return None


class Function:
    def __init__(self, function: Callable[[Request], Any], options: dict[str, Any]) -> None:
        _refuse_others(options, {"model", "profile"})
        self._function = function
        self.options = {"client": "function", "profile": options.get("profile")}

    def call(self, step: str) -> Callable[[], Any]:
        return functools.partial(self._function, Request(**loads(step)["request"]))

    def secrets(self) -> list[str]:
        return []


class Sdk:
    def __init__(self, sdk: Any, options: dict[str, Any]) -> None:
        methods = {api: _create_method(sdk, path) for api, path in _RESOURCES.items()}
        self._methods = {api: method for api, method in methods.items() if method}
        if not self._methods:
            raise TypeError(f"`client` is an OpenAI or Anthropic client, or a function, not a {type(sdk).__name__}")
        _refuse_others(options, _IN_BODY | _WITH_CALL.keys())
        self._sdk = sdk
        self._with_call = {keyword: options[name] for name, keyword in _WITH_CALL.items() if name in options}
        self.options = {name: options[name] for name in _IN_BODY & options.keys()} | {
            "client": {"sdk": {"class": type(sdk).__name__, "apis": list(self._methods)}},
            "base_url": str(getattr(sdk, "base_url", "")),
        }

    def call(self, step: str) -> Callable[[], Any]:
        import inspect
        import json

        # The SDKs cannot write a Decimal.
        wanted = json.loads(step)["sdk"]
        create = self._methods[wanted["api"]]
        body = wanted["body"]
        known = inspect.signature(create).parameters
        arguments = {name: body.pop(name) for name in list(body) if name in known or name == "model"}
        if body:
            arguments["extra_body"] = body
        return functools.partial(create, **arguments, **self._with_call)

    def secrets(self) -> list[str]:
        """Read after each call, since an SDK may have renewed its key for it."""
        found = [getattr(self._sdk, name, None) for name in ("api_key", "auth_token", "_azure_ad_token")]
        for headers in (getattr(self._sdk, "_custom_headers", None), self._with_call.get("extra_headers")):
            if isinstance(headers, Mapping):
                found += headers.values()
        return [secret for secret in found if isinstance(secret, str)]


class Stream:
    """An SDK's stream of events, sync or async. `next` gives `None` at its end."""

    def __init__(self, stream: Any) -> None:
        self.close: Callable[[], Any] = getattr(stream, "aclose", None) or getattr(stream, "close", lambda: None)
        is_async = isinstance(stream, AsyncIterable)
        self._events: Any = aiter(stream) if is_async else iter(stream)
        self.next = self._next_async if is_async else functools.partial(next, self._events, None)

    async def _next_async(self) -> Any:
        return await anext(self._events, None)


def is_stream(returned: Any) -> bool:
    is_whole = isinstance(returned, (str, Mapping)) or hasattr(returned, "model_dump")
    return not is_whole and isinstance(returned, (Iterable, AsyncIterable))


def without_objects(messages: Any) -> Any:
    """The SDKs take their own messages and content blocks among the dicts, and any iterable for a list."""
    if hasattr(messages, "model_dump"):
        return messages.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    if isinstance(messages, Mapping):
        return {key: without_objects(member) for key, member in messages.items()}
    if isinstance(messages, (Sequence, Iterator)) and not isinstance(messages, (str, bytes, bytearray)):
        return [without_objects(item) for item in messages]
    return messages


def adapt(client: Any, options: dict[str, Any]) -> Function | Sdk:
    return Function(client, options) if callable(client) else Sdk(client, options)


def as_json(returned: Any) -> Any:
    if hasattr(returned, "model_dump"):
        return returned.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    if not isinstance(returned, (str, Mapping)):
        raise TypeError(f"a client returns text, a dict or an SDK's response, not a {type(returned).__name__}")
    return returned


def _create_method(sdk: Any, path: tuple[str, ...]) -> Callable[..., Any] | None:
    found = sdk
    for name in (*path, "create"):
        found = getattr(found, name, None)
    return found if callable(found) else None


def _refuse_others(options: dict[str, Any], allowed: set[str]) -> None:
    if others := options.keys() - allowed:
        raise UsageError(f"`{min(others)}` has no effect with your own client; set it there")
