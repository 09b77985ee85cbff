"""The contracts as Pydantic's docs advise. Run as a script, it is the audit that a team would write with them."""

import collections
import json
import sys
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Finding(Closed):
    title: str = Field(min_length=1)
    severity: Literal["critical", "high", "medium", "low"]
    confidence: float = Field(ge=0, le=1)
    blocking: bool
    tags: list[str] | None = None

    @model_validator(mode="after")
    def rules(self) -> "Finding":
        if (self.severity == "low" or self.confidence < 0.5) if self.blocking else self.severity == "critical":
            raise ValueError("blocking does not fit the severity or the confidence")
        return self


class Category(Closed):
    name: str
    weight: float = Field(ge=0.4, le=1, multiple_of=0.1)


class Allocation(Closed):
    targets: dict[Literal["1", "4", "7", "12", "15"], Annotated[int, Field(ge=0)]] = Field(min_length=5)


class Budget(Closed):
    weighted_categories: list[Category] = Field(min_length=1)
    budget_allocation: Allocation
    budget_and_strategy: str

    @model_validator(mode="after")
    def rules(self) -> "Budget":
        check_budget(list(self.budget_allocation.targets.values()), [one.name for one in self.weighted_categories])
        return self


def check_budget(amounts: list[int], names: list[str]) -> None:
    if any(0 < amount < 100_000 for amount in amounts) or sum(amounts) < 300_000 or len(set(names)) < len(names):
        raise ValueError("an amount is under its minimum, or a category is repeated")


FINDINGS = TypeAdapter(list[Finding])


def audit(path: str) -> None:
    counts: collections.Counter[str] = collections.Counter()
    with open(path, "rb") as lines:
        for line in lines:
            try:
                FINDINGS.validate_json(json.loads(line)["reply"])
                counts["valid"] += 1
            except ValidationError as error:
                counts.update(["invalid", *(fault["type"] for fault in error.errors())])
    print(json.dumps(counts))


if __name__ == "__main__":
    audit(sys.argv[1])
