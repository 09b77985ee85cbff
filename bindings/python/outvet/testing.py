"""A model that gives prepared replies, for the tests of programs that use outvet."""

from __future__ import annotations

import collections
import dataclasses
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from ._clients import Script
from ._json import dumps
from ._records import Request

__all__ = ["ScriptedModel", "cut_off", "failure", "refusal"]


@dataclasses.dataclass(frozen=True)
class _Reply:
    text: str
    # `None` stands for a failure of the provider, whose message is the text.
    finish: str | None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError(f"the text must be a str, not a {type(self.text).__name__}")


def cut_off(text: str) -> object:
    """A reply that reached the limit on output tokens after `text`."""
    return _Reply(text, "truncated")


def refusal(text: str) -> object:
    """The model declines, with these words."""
    return _Reply(text, "refused")


def failure(message: str) -> object:
    """The provider fails with this message, and the request is not sent again."""
    return _Reply(message, None)


class ScriptedModel(Script):
    """Gives its replies in order, one for each request. Pass it as the `model` or the `client` of a run.

    A `str` is the text of a reply, and any other value is written as JSON. A request for which no reply is left
    raises `AssertionError`, which is no `outvet.Error`, so that the code under test does not handle it as one.
    """

    requests: list[Request]
    """Every request so far. After a reply that failed its check, the next request ends with the feedback."""

    def __init__(self, replies: Iterable[object]) -> None:
        if isinstance(replies, (str, bytes, Mapping)) or hasattr(replies, "model_dump"):
            raise TypeError("the replies must be a list, even if there is only one")
        self._replies = collections.deque(map(_as_reply, replies))
        self._lock = threading.Lock()
        self.requests = []

    @property
    def remaining(self) -> int:
        """How many replies have not been asked for."""
        return len(self._replies)

    def _answer(self, request: Request) -> dict[str, Any]:
        with self._lock:
            self.requests.append(request)
            if not self._replies:
                raise AssertionError(
                    f"the scripted model has no reply left for request {len(self.requests)}, "
                    f"which ends with:\n{request.messages[-1]['content']}"
                )
            reply = self._replies.popleft()
        if reply.finish is None:
            return {"error": {"message": reply.text, "secrets": []}}
        return {"returned": {"value": {"text": reply.text, "finish": reply.finish}, "secrets": []}}


def _as_reply(given: object) -> _Reply:
    if isinstance(given, _Reply):
        return given
    # For a Decimal, `dumps` gives a subclass of `str` that it would later write without quotes.
    return _Reply(given if isinstance(given, str) else str(dumps(given)), "complete")
