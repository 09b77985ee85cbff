"""Compares a value with a receipt's labels, by type. It shares no code with outvet or with the peers."""

from decimal import Decimal
from typing import Any

FIELDS = ("company", "date", "total")


def letters_and_digits(name: str) -> str:
    return "".join(character for character in name.casefold() if character.isalnum())


def right_fields(gold: dict[str, Any], value: dict[str, Any]) -> list[bool]:
    """For each of `FIELDS`, whether it is right. Labels space and punctuate a name in several ways."""
    return [
        letters_and_digits(value["company"]) == letters_and_digits(gold["company"]),
        value["date"] == gold["date_iso"],
        Decimal(str(value["total"])) == Decimal(str(gold["total"])),
    ]
