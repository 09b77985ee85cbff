"""A contract from a Pydantic type, beside Pydantic alone on the same type and bytes. It prints a line for each type."""

import json
import time
from collections.abc import Callable
from typing import Any, Literal

import inputs
import pydantic_models
from pydantic import BaseModel, Field, TypeAdapter

import outvet

ROUNDS, CALLS = 300, 10


class Finding(BaseModel):
    title: str
    severity: Literal["critical", "high", "medium", "low"]
    confidence: float = Field(ge=0, le=1)
    blocking: bool
    tags: list[str]


class Review(BaseModel):
    findings: list[Finding]


class ValidatedReview(BaseModel):
    findings: list[pydantic_models.Finding]


def fastest(*jobs: Callable[[], object]) -> list[float]:
    """Microseconds a call in each job's best round. The jobs take turns, so that a busy machine slows them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(ROUNDS):
        for index, job in enumerate(jobs):
            started = time.perf_counter()
            for _ in range(CALLS):
                job()
            best[index] = min(best[index], (time.perf_counter() - started) * 1e6 / CALLS)
    return best


def compare(kind: Any, text: str) -> list[float]:
    contract = outvet.Contract.from_model(kind)
    read = getattr(kind, "model_validate_json", None) or TypeAdapter(kind).validate_json
    assert contract.check(text).value == read(text)
    return fastest(lambda: contract.check(text).value, lambda: read(text))


def main() -> None:
    findings = inputs.findings(20)
    cases = {
        "A model that holds a list": (Review, {"findings": findings}),
        "The same with a validator": (ValidatedReview, {"findings": findings}),
        "A list of models": (list[Finding], findings),
        "A list of models with a validator": (list[pydantic_models.Finding], findings),
    }
    for name, (kind, value) in cases.items():
        own, peer = compare(kind, inputs.text(value))
        print(json.dumps([name, own, peer, own / peer]))


if __name__ == "__main__":
    main()
