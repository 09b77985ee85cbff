"""The Python rows. It reads the inputs that `inputs.py` wrote, and prints a line for each row."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import pydantic
import pydantic_models
from msgspec import Meta, Struct

import outvet

WARM_UP_SECONDS = 0.02


class Finding(Struct, forbid_unknown_fields=True):
    title: Annotated[str, Meta(min_length=1)]
    severity: Literal["critical", "high", "medium", "low"]
    confidence: Annotated[float, Meta(ge=0, le=1)]
    blocking: bool
    tags: list[str] = []

    def __post_init__(self) -> None:
        if (self.severity == "low" or self.confidence < 0.5) if self.blocking else self.severity == "critical":
            raise ValueError("blocking does not fit the severity or the confidence")


class Category(Struct, forbid_unknown_fields=True):
    name: str
    # Its `multiple_of` is not exact for a step of 0.1.
    weight: Annotated[float, Meta(ge=0.4, le=1)]


class Allocation(Struct, forbid_unknown_fields=True):
    targets: Annotated[dict[Literal["1", "4", "7", "12", "15"], Annotated[int, Meta(ge=0)]], Meta(min_length=5)]


class Budget(Struct, forbid_unknown_fields=True):
    weighted_categories: Annotated[list[Category], Meta(min_length=1)]
    budget_allocation: Allocation
    budget_and_strategy: str

    def __post_init__(self) -> None:
        amounts = list(self.budget_allocation.targets.values())
        pydantic_models.check_budget(amounts, [one.name for one in self.weighted_categories])


def measure(job: Callable[[], bool]) -> float:
    """Microseconds a call: the median of nine rounds."""

    def one_round(calls: int) -> float:
        started = time.perf_counter()
        for _ in range(calls):
            job()
        return time.perf_counter() - started

    # Patterns are compiled in the first calls.
    warm_at = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < warm_at:
        job()
    calls = next(2**power for power in range(24) if one_round(2**power) > 0.004)
    return float(statistics.median(one_round(calls) for _ in range(9)) * 1e6 / calls)


def rows(case: dict[str, Any]) -> dict[str, Callable[[], bool]]:
    text, is_budget, is_fenced = case["text"], case["contract"] == "budget", case["name"] == "Fenced"
    contract = outvet.Contract.load(case["path"])
    adapter: Any = pydantic.TypeAdapter(pydantic_models.Budget) if is_budget else pydantic_models.FINDINGS
    decoder: Any = msgspec.json.Decoder(Budget if is_budget else list[Finding])

    def peer(read: Callable[[str], object]) -> Callable[[], bool]:
        def job() -> bool:
            try:
                return read(text.removeprefix("```json\n").removesuffix("\n```") if is_fenced else text) is not None
            except (pydantic.ValidationError, msgspec.ValidationError):
                return False

        return job

    def valid() -> bool:
        return contract.check(text).value is not None

    def invalid() -> bool:
        return not contract.check(text).feedback

    return {
        "outvet, Python": valid if case["valid"] else invalid,
        "pydantic": peer(adapter.validate_json),
        "msgspec": peer(decoder.decode),
    }


def main() -> None:
    for case in json.loads(Path(sys.argv[1]).read_bytes())["replies"]:
        for row, job in rows(case).items():
            assert job() == case["valid"], (row, case["name"])
            print(json.dumps({"row": row, "input": case["name"], "time": measure(job)}))


if __name__ == "__main__":
    main()
