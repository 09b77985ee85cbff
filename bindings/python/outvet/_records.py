"""What checks and runs hand back. These are not dataclasses, whose module is slow to import."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from ._json import loads
from ._native import Report

if TYPE_CHECKING:
    from decimal import Decimal

    # It is `None` without prices.
    Cost = Decimal | Literal["unknown"] | None

T = TypeVar("T", covariant=True)


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 500 else text[:499] + "…"


def cost_in(written: dict[str, Any]) -> dict[str, Any]:
    """The field `cost` for a record, if there were prices."""
    if "cost" not in written:
        return {}
    from decimal import Decimal

    return {"cost": "unknown" if written["cost"] == "unknown" else Decimal(str(written["cost"]))}


class Record:
    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        fields = [f"{name}={brief(value)}" for name, value in vars(self).items() if not name.startswith("_")]
        return f"{type(self).__name__}({', '.join(fields)})"


class Issue(Record):
    """An error or a warning about one place in a reply."""

    stage: Literal["syntax", "schema", "semantic"]
    path: str
    type: str
    rule: str | None = None
    message: str
    suggestions: list[str]
    line: int
    column: int
    position: int


class Repair(Record):
    """A change that was made to a reply. The last three fields are for the type `vocabulary`."""

    type: str
    path: str
    step: str | None = None
    written: str | None = None
    value: str | None = None


class Span(Record):
    """Where the value at `path` stands in a source. `text` is that source's slice from `start` to `end`."""

    path: str
    source: str
    start: int
    end: int
    text: str


class Usage(Record):
    """Cached tokens are among the input tokens, and reasoning tokens among the output tokens."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    reasoning_tokens: int = 0


class Attempt(Record):
    """One reply of a run, and what the check made of it."""

    reply: str
    parts: str | None
    report: Report[Any]
    usage: Usage
    cost: Cost = None
    model: str | None = None
    _response: str | None = None

    @property
    def response(self) -> Any:
        """The JSON that the provider sent, or `None` if there was none."""
        return self._response and loads(self._response)


class CheckedCall(Record):
    """A call of a tool, in the message whose index is `message`. It is true only if the call may run."""

    message: int
    id: str
    name: str
    report: Report[Any]

    def __bool__(self) -> bool:
        return self.report.valid


class Request(Record):
    """What a function that is the `client` of a run has to ask its model."""

    name: str
    system: str
    messages: list[dict[str, Any]]
    schema: Any
    json_mode: bool
    previous_response_id: str | None
    attempt: int


class Result(Record, Generic[T]):
    """A run that ended with a valid value."""

    value: T
    json: Any
    attempts: list[Attempt]
    usage: Usage
    cost: Cost = None
    warnings: list[str]
    response_id: str | None
    conversation: dict[str, Any]
    _text: str

    @property
    def model(self) -> str | None:
        """The model that gave the value, as the provider names it."""
        return self.attempts[-1].model

    @property
    def evidence(self) -> list[Span]:
        """Where the values stand in the sources."""
        return self.attempts[-1].report.evidence

    def to_dict(self) -> dict[str, Any]:
        """What `outvet run --json` prints."""
        fields: dict[str, Any] = loads(self._text)["result"]
        return fields

    def __repr__(self) -> str:
        return f"Result(value={brief(self.value)}, attempts={len(self.attempts)}, usage={self.usage})"


class Event(Record, Generic[T]):
    """A step of a streamed run. Only the `result` of `done` satisfies the whole contract.

    An item is `valid` if it has passed all that is asked of it by itself, and `item` is then its typed value.
    """

    type: Literal["partial", "item", "reset", "done"]
    value: Any = None
    path: str | None = None
    valid: bool = False
    item: Any = None
    result: Result[T] | None = None


class Details:
    """The parts of a `Report` that it makes only when they are asked for."""

    def __init__(self, text: str) -> None:
        fields = loads(text)
        self.stage = fields["stage"]
        self.feedback = fields.get("feedback")
        self.errors = [Issue(**issue) for issue in fields["errors"]]
        self.warnings = [Issue(**issue) for issue in fields["warnings"]]
        self.repairs = [Repair(**repair) for repair in fields["repairs"]]
        self.evidence = [Span(**span) for span in fields.get("evidence", ())]
        self.review = [Issue(**issue) for issue in fields.get("review", ())]
        self.needs_review = bool(self.review) and not fields["valid"] and not self.errors

    def describe(self, value: object) -> str:
        if self.needs_review:
            return f"Report(valid=False, review={brief([issue.rule for issue in self.review])})"
        if self.stage == "completed":
            return f"Report(valid=True, value={brief(value)})"
        errors = [f"{issue.path}: {issue.message}" for issue in self.errors]
        return f"Report(valid=False, stage={self.stage!r}, errors={brief(errors)})"
