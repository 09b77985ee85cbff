"""The two ways to wait. Checks and runs are written once, as coroutines, and with `Blocking` they never suspend."""

from __future__ import annotations

import atexit
import sys
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from ._errors import UsageError
from ._native import Job, wait_for_callbacks

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

atexit.register(wait_for_callbacks)


class CannotWait(UsageError):
    """A blocking call met an async function, inside an event loop."""


class Blocking:
    """Runs async rules and clients on one event loop of its own, which it makes only if there are any."""

    _loop: asyncio.AbstractEventLoop | None = None

    def __enter__(self) -> Blocking:
        return self

    def __exit__(self, *_: object) -> None:
        if self._loop is None:
            return
        import asyncio

        try:
            # Ctrl-C leaves the task that it interrupted.
            if tasks := asyncio.all_tasks(self._loop):
                for task in tasks:
                    task.cancel()
                self._loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        finally:
            self._loop.close()

    def finish(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            work.send(None)
        except StopIteration as end:
            value: T = end.value
            return value
        raise AssertionError("a blocking call was suspended")

    async def step(self, job: Job) -> str:
        return job.next()

    async def call(self, function: Callable[[], Any]) -> Any:
        return await self.settle(function())

    async def settle(self, returned: Any) -> Any:
        if not isinstance(returned, Awaitable):
            return returned
        if "asyncio" in sys.modules and sys.modules["asyncio"]._get_running_loop():
            if isinstance(returned, Coroutine):
                returned.close()
            raise CannotWait("an async function cannot be waited for inside an event loop; use acheck, arun or astream")
        import asyncio

        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(returned)


class Asynchronous:
    async def step(self, job: Job) -> str:
        import asyncio

        loop = asyncio.get_running_loop()
        future: asyncio.Future[str] = loop.create_future()

        def arrive(step: str) -> None:
            if not future.cancelled():
                future.set_result(step)

        job.next_then(lambda step: loop.call_soon_threadsafe(arrive, step))
        return await future

    async def call(self, function: Callable[[], Any]) -> Any:
        """Calls a client. One that blocks is given a thread, so that the event loop goes on."""
        import asyncio
        import inspect

        is_async = inspect.iscoroutinefunction(inspect.unwrap(getattr(function, "func", function)))
        return await self.settle(function() if is_async else await asyncio.to_thread(function))

    async def settle(self, returned: Any) -> Any:
        return await returned if isinstance(returned, Awaitable) else returned


Waiter = Blocking | Asynchronous
