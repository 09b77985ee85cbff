"""The four contracts as Pydantic models, with the same messages and suggestions. Each is made for its parameters."""

import datetime
import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


def refuse(*faults: str | bool) -> None:
    """Raises all of a value's faults at once, since a model validator stops at its first."""
    if found := [fault for fault in faults if isinstance(fault, str)]:
        raise ValueError(" ".join(found))


class Finding(Closed):
    title: str = Field(min_length=1, max_length=60)
    severity: Literal["critical", "high", "medium", "low"]
    confidence: float = Field(ge=0, le=1)
    blocking: bool

    @model_validator(mode="after")
    def rules(self) -> "Finding":
        refuse(
            self.severity == "critical"
            and not self.blocking
            and f"'{self.title}' is critical but not blocking. If confidence is 0.5 or more, set blocking to true. "
            "Otherwise lower severity to high.",
            self.severity == "low"
            and self.blocking
            and f"'{self.title}' is low but blocking. Set blocking to false. If it must stop the work, raise severity.",
            self.confidence < 0.5
            and self.blocking
            and f"'{self.title}' is blocking with a confidence of only {self.confidence}. Set blocking to false, "
            "and if severity is critical, lower it to high. "
            "If the document supports it, raise confidence to 0.5 or more.",
        )
        return self


class Findings(Closed):
    findings: list[Finding] = Field(min_length=1, max_length=3)


def budget(start: str, end: str) -> type[BaseModel]:
    periods = math.ceil(((datetime.date.fromisoformat(end) - datetime.date.fromisoformat(start)).days + 1) / 30)
    fee, least = 1000 * periods, 3000 * periods

    class Budget(Closed):
        search: int = Field(ge=0, le=100_000)
        video: int = Field(ge=0, le=100_000)
        social: int = Field(ge=0, le=100_000)
        email: int = Field(ge=0, le=100_000)

        @model_validator(mode="after")
        def rules(self) -> "Budget":
            total = sum(amount for _, amount in self)
            channels = [
                f"{key} has {amount}, which is under the minimum of {fee}. "
                f"Raise {key} to {fee} or more. Set {key} to 0."
                for key, amount in self
                if 0 < amount < fee
            ]
            short = f"The total of {total} is under the minimum of {least}. "
            refuse(*channels, total < least and f"{short}Add {least - total} or more to the channels that are used.")
            return self

    return Budget


class Line(Closed):
    item: str = Field(min_length=1, max_length=30)
    quantity: int = Field(ge=1, le=99)
    unit_price: int = Field(ge=1, le=9999)
    amount: int = Field(ge=1, le=999_999)


class Invoice(Closed):
    lines: list[Line] = Field(min_length=1, max_length=3)
    total: int = Field(ge=1, le=9_999_999)

    @model_validator(mode="after")
    def rules(self) -> "Invoice":
        products = [line.quantity * line.unit_price for line in self.lines]
        lines = [
            f"lines.{place}.amount: The amount is not {line.quantity} times {line.unit_price}. Set amount to {product}."
            for place, (line, product) in enumerate(zip(self.lines, products, strict=True))
            if line.amount != product
        ]
        total = f"total: The total is not the sum of the lines. Set total to {sum(products)}."
        refuse(*lines, self.total != sum(products) and total)
        return self


def schedule(earliest: str, deadline: str) -> type[BaseModel]:
    class Task(Closed):
        name: str = Field(min_length=1, max_length=30)
        start: datetime.date
        end: datetime.date

        @field_validator("start", "end")
        @classmethod
        def rules(cls, date: datetime.date, info: ValidationInfo) -> datetime.date:
            start = info.data.get("start", date)
            refuse(
                not earliest <= date.isoformat() <= deadline
                and f"The {info.field_name} is outside the project's dates. Use a date from {earliest} to {deadline}.",
                date < start and f"The task ends before it starts. Set end to {start} or later.",
            )
            return date

    class Schedule(Closed):
        tasks: Annotated[list[Task], Field(min_length=1, max_length=3)]

    return Schedule


def model(contract: str, params: dict[str, Any]) -> type[BaseModel]:
    makers: dict[str, Any] = {
        "findings": lambda: Findings,
        "budget": budget,
        "invoice": lambda: Invoice,
        "schedule": schedule,
    }
    made: type[BaseModel] = makers[contract](**params)
    return made
