"""What an extraction hands back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from ._json import loads
from ._records import Record, Span, Usage, cost_in

if TYPE_CHECKING:
    from ._records import Cost


class ScoredField(Record):
    """One scalar of a value. `score`, from 0 to 1, ranks how likely it is to be right."""

    path: str
    score: float
    evidence: Span | None = None


class Doubt(Record):
    """Why a person should look at a place of the value."""

    path: str
    reason: str


class ExtractedRecord(Record):
    """A document's line of `results.jsonl`. `value` is the checked JSON, and is `None` if the status is `failed`."""

    id: str
    status: Literal["accepted", "review", "failed"]
    value: Any = None
    fields: list[ScoredField]
    review: list[Doubt]
    usage: Usage
    cost: Cost = None
    error: str | None = None
    # What a person has decided in `outvet review`.
    reviewed: Literal["accepted", "corrected", "rejected"] | None = None


class Progress(Record):
    """How many documents have ended with each status."""

    accepted: int
    review: int
    failed: int


class Extraction(Progress):
    """An extraction that has ended. Iterating over it reads the records from `out`, one at a time, in input order."""

    out: str
    usage: Usage
    cost: Cost = None

    def __iter__(self) -> Iterator[ExtractedRecord]:
        with open(f"{self.out}/results.jsonl", "rb") as lines:
            for line in lines:
                yield _record(loads(line.decode()))


def _record(written: dict[str, Any]) -> ExtractedRecord:
    fields = [_field(field) for field in written["fields"]]
    review = [Doubt(**doubt) for doubt in written["review"]]
    usage = Usage(**written["usage"])
    return ExtractedRecord(**written | {"fields": fields, "review": review, "usage": usage} | cost_in(written))


def _field(written: dict[str, Any]) -> ScoredField:
    evidence = Span(**written["evidence"]) if "evidence" in written else None
    return ScoredField(path=written["path"], score=float(written["score"]), evidence=evidence)
