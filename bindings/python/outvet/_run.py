"""Follows a run step by step, doing what only Python can: rules, the user's client and callbacks."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from . import _clients, _tokens
from ._attachment import Attachment
from ._errors import UnknownReplyKeyError, for_outcome, from_failure, run_error
from ._json import dumps, loads
from ._judge import Judge
from ._native import Handle, Report, sites_in
from ._options import Prompt, require_texts
from ._records import Attempt, Event, Request, Result, Usage, cost_in
from ._trace import Trace, flush_in_worker
from ._waiting import CannotWait, Waiter

# Takes the run's contract, a path and the JSON there, and gives a list of its typed value if that passes.
CheckItem = Callable[[Handle, str, Any], Awaitable[list[Any] | None]]


class Run:
    """Leaving its `with` block stops the run, and the HTTP request with it."""

    def __init__(
        self,
        handle: Handle,
        judge_for: Callable[[Handle], Judge],
        waiter: Waiter,
        prompt: Prompt,
        options: dict[str, Any],
        check_item: CheckItem | None,
    ) -> None:
        """The run is streamed if there is a `check_item`."""
        self._check_item = check_item
        self._waiter = waiter
        self._cause: Exception | None = None
        self._stream: _clients.Stream | None = None
        self._on_attempt = options.pop("on_attempt", None)
        check_types(options, on_attempt=self._on_attempt)
        turns = _turns(prompt, options)
        self._script = _clients.take_script(options)
        client = options.pop("client", None)
        self._client = None if client is None else _clients.adapt(client, options)
        options = self._client.options if self._client else options
        if self._script:
            options["client"] = "scripted"
        self._tokens = _tokens.register(options, waiter)
        own = {"stream": check_item is not None, "report_attempts": self._on_attempt is not None}
        self._trace = Trace()
        self._job, self._bound = handle.start(dumps(options | turns | own | self._trace.options()))
        self._judge = judge_for(self._bound)

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *_: object) -> None:
        self._job.cancel()
        flush_in_worker()

    async def result(self) -> Result[Any]:
        while (result := (await self.event()).result) is None:
            pass
        return result

    async def event(self) -> Event[Any]:
        while True:
            text = await self._waiter.step(self._job)
            step = loads(text)
            match step["type"]:
                case "request" if self._script:
                    self._job.answer(dumps(self._script._answer(Request(**step["request"]))))
                case "request":
                    self._job.answer(dumps(await self._ask(text)))
                case "read":
                    self._job.answer(dumps(await self._read()))
                case "close":
                    await self.close()
                case "judge":
                    self._job.answer(f'{{"verdicts":{await self._judge.verdicts(sites_in(text))}}}')
                case "attempt":
                    await self._waiter.settle(self._on_attempt(self._attempt(step["attempt"], step["response"])))
                case "item" if self._check_item:
                    items = await self._check_item(self._bound, step["path"], step["value"])
                    return Event(**step, valid=True, item=items[0]) if items else Event(**step)
                case "partial":
                    return Event(**step)
                case "reset":
                    return Event(type="reset")
                case "span":
                    self._trace.record(step["span"])
                case "done":
                    return Event(type="done", result=self._conclude(step, text))
                case "failure":
                    raise from_failure(step["failure"])

    async def close(self) -> None:
        """Closes the stream of the user's client, if one is open."""
        stream = self._stream
        self._stream = None
        if stream:
            await self._waiter.settle(stream.close())

    async def _ask(self, step: str) -> dict[str, Any]:
        assert self._client
        self._cause = None
        call = self._client.call(step)
        try:
            returned = await self._waiter.call(call)
        except Exception as error:
            return self._failed(error)
        if isinstance(self._client, _clients.Sdk) and _clients.is_stream(returned):
            self._stream = _clients.Stream(returned)
            return {"opened": {"secrets": self._client.secrets()}}
        return {"returned": {"value": _clients.as_json(returned), "secrets": self._client.secrets()}}

    async def _read(self) -> dict[str, Any] | str:
        assert self._stream
        try:
            event = await self._waiter.call(self._stream.next)
        except Exception as error:
            return self._failed(error)
        return "end" if event is None else {"event": _clients.as_json(event)}

    def _failed(self, error: Exception) -> dict[str, Any]:
        assert self._client
        if isinstance(error, CannotWait):
            raise error
        self._cause = error
        status = getattr(error, "status_code", None)
        message = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
        status = status if status in range(100, 600) else None
        return {"error": {"message": message, "status": status, "secrets": self._client.secrets()}}

    def _attempt(self, attempt: dict[str, Any], response: str | None) -> Attempt:
        fields = attempt["report"]
        valid = fields["valid"]
        json = fields.get("value")
        # The value keeps its place among the keys, but is not written twice.
        text = dumps(fields | {"value": None} if valid else fields)
        report = Report._restore(valid, text, json, self._judge.value(json) if valid else None)
        return Attempt(
            reply=attempt["reply"],
            parts=attempt.get("parts"),
            report=report,
            usage=Usage(**attempt["usage"]),
            model=attempt.get("model"),
            _response=response,
            **cost_in(attempt),
        )

    def _conclude(self, step: dict[str, Any], text: str) -> Result[Any]:
        result = step["result"]
        attempts = list(map(self._attempt, result["attempts"], step["responses"]))
        usage = Usage(**result["usage"])
        warnings = result.get("warnings", [])
        if not result["ok"]:
            kind = UnknownReplyKeyError if step["has_unknown_key"] else for_outcome(result["outcome"])
            error = run_error(kind, step["message"], attempts, usage, warnings)
            vars(error).update(cost_in(result))
            raise error from self._cause
        return Result(
            value=self._judge.value(result["value"]),
            json=result["value"],
            attempts=attempts,
            usage=usage,
            warnings=warnings,
            response_id=result.get("response_id"),
            conversation=step["conversation"],
            _text=text,
            **cost_in(result),
        )


def check_types(options: dict[str, Any], **callbacks: Any) -> None:
    """The native half would quote a value of the wrong type, and these may be secret."""
    for name, kind in (("api_key", str), ("bearer_token", str), ("headers", Mapping), ("extra", Mapping)):
        if name in options and not isinstance(options[name], kind):
            raise TypeError(f"`{name}` must be a {kind.__name__}, not a {type(options[name]).__name__}")
    for name, callback in callbacks.items():
        if callback is not None and not callable(callback):
            raise TypeError(f"`{name}` must be a function, not a {type(callback).__name__}")


def _turns(prompt: Prompt, options: dict[str, Any]) -> dict[str, Any]:
    """The options that make up the conversation and the sources, which it takes out of `options`."""
    earlier = options.pop("conversation", {"messages": []})
    attachments = options.pop("attachments", ())
    if not isinstance(earlier, Mapping) or "messages" not in earlier:
        raise TypeError("`conversation` must be that of an earlier result")
    if isinstance(attachments, (str, bytes)):
        raise TypeError("`attachments` must be a list")
    turns = _clients.without_objects(prompt)
    if not isinstance(turns, str) and not (isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)):
        raise TypeError("the prompt must be a string, or a list of messages as an SDK takes them")
    return {
        "conversation": _clients.without_objects(earlier),
        "prompt": turns,
        "attachments": [(each if isinstance(each, Attachment) else Attachment(each))._fields for each in attachments],
        "previous_response_id": options.pop("previous_response_id", None),
        "sources": require_texts(options.pop("sources", None)),
    }
