"""What the adapters for agent frameworks share: the form of a history, and how a call or an answer is checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from ._calls import Arguments, as_text
from ._contract import Contract
from ._errors import ExhaustedError, ReviewError, run_error
from ._json import dumps, loads_digits
from ._native import Report
from ._options import Sources, accept
from ._records import Attempt, Usage

# Messages in outvet's own form.
History = list[dict[str, Any]]

# The frameworks ask for an answer that is not an object under this key.
WRAPPER = "response"


class Options(TypedDict, total=False):
    """Each is a value, or a function that is given the run's own data, which differs by framework."""

    params: Mapping[str, Any] | Callable[[Any], Any] | None
    sources: Sources | Callable[[Any], Sources] | None


class Call(NamedTuple):
    id: str
    name: str
    arguments: Arguments


def text_turn(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": text}


def assistant_turn(text: str, calls: Sequence[Call]) -> dict[str, Any]:
    written = [{"id": call.id, "name": call.name, "arguments": as_text(call.arguments)} for call in calls]
    return text_turn("assistant", text) | ({"tool_calls": written} if written else {})


def result_turn(call_id: str, text: str, is_error: bool) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": text, "is_error": is_error}


def definition(name: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {"name": name, "input_schema": parameters}


def before(call: Call, history: History) -> History:
    """The history for a call: the earlier calls of its turn, and the later ones that ran while it awaited approval."""
    for index in reversed(range(len(history))):
        if any(made["id"] == call.id for made in history[index].get("tool_calls", ())):
            break
        if history[index].get("tool_call_id") == call.id:
            # The id is that of a call that has ended, so this one is not in the history.
            return history
    else:
        return history
    turn = history[index]
    later = history[index + 1 :]
    answered = {message.get("tool_call_id") for message in later}
    # Where ids repeat, all but the last of them count as earlier, so that none slips under a limit.
    place = max(number for number, made in enumerate(turn["tool_calls"]) if made["id"] == call.id)
    kept = [made for number, made in enumerate(turn["tool_calls"]) if number < place or made["id"] in answered]
    return [*history[:index], text_turn("assistant", turn["content"]) | ({"tool_calls": kept} if kept else {}), *later]


def unwrapped(answer: str) -> str:
    try:
        return dumps(loads_digits(answer)[WRAPPER])
    except (ValueError, KeyError, TypeError, RecursionError):
        return answer


def reasons(report: Report[Any]) -> list[str]:
    """What the person who is asked for approval should read."""
    return [issue.message for issue in report.review]


class Checker:
    """A contract, with what a run gives it. `data` is the run's own: its dependencies or its context."""

    def __init__(self, contract: Contract[Any], options: Options) -> None:
        if not isinstance(contract, Contract):
            raise TypeError(f"a guard takes a Contract, not a {type(contract).__name__}")
        self.contract = contract
        self.options = accept(options, Options)
        self.checks_calls = contract._handle.has_tools
        self.checks_answers = contract._handle.has_schema
        self.attempts = contract._handle.attempts

    def check_call(
        self, call: Call, history: History, tools: Callable[[], list[Any]], data: Any, approved: bool = False
    ) -> Report[Any]:
        """`tools` gives the framework's definitions, which count only with `tools: from_request`."""
        return self.contract.check_call(
            call.name,
            # Some providers send no text for a call without arguments.
            call.arguments or "{}",
            before(call, history),
            tools=tools() if self.contract._wants_tools else None,
            approved=approved,
            **self._given(data),
        )

    def check_answer(self, answer: str, history: History, data: Any) -> Report[Any]:
        report = self.contract.check(answer, messages=history, context=data, **self._given(data))
        return _unless_review(answer, report)

    async def acheck_answer(self, answer: str, history: History, data: Any) -> Report[Any]:
        report = await self.contract.acheck(answer, messages=history, context=data, **self._given(data))
        return _unless_review(answer, report)

    def note_failure(self, failures: list[Attempt], answer: str, report: Report[Any]) -> str:
        """Returns the feedback for an answer that failed, or raises if that was the last attempt."""
        failures.append(_attempt(answer, report))
        if len(failures) >= self.attempts:
            message = f"no valid answer in {len(failures)} attempts: {report.errors[0].message}"
            raise run_error(ExhaustedError, message, failures, _uncounted(), [])
        return report.feedback or ""

    def _given(self, data: Any) -> dict[str, Any]:
        return {name: option(data) if callable(option) else option for name, option in self.options.items()}


def _unless_review(answer: str, report: Report[Any]) -> Report[Any]:
    """The frameworks can ask for approval of a call, but not of an answer."""
    if report.needs_review:
        message = f"the answer needs a person's approval: {' '.join(reasons(report))}"
        raise run_error(ReviewError, message, [_attempt(answer, report)], _uncounted(), [])
    return report


def _attempt(answer: str, report: Report[Any]) -> Attempt:
    return Attempt(reply=answer, parts=None, report=report, usage=_uncounted())


def _uncounted() -> Usage:
    """The framework counts the tokens."""
    return Usage(input_tokens=0, output_tokens=0)
