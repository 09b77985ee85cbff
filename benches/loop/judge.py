"""Judges the values of every system. It shares no code with outvet or with the peers' validators."""

import datetime
import re
from typing import Any


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and set(value) == set(keys)


def is_text(value: Any, longest: int) -> bool:
    return isinstance(value, str) and 1 <= len(value) <= longest


def is_whole(value: Any, least: int, most: int) -> bool:
    return type(value) is int and least <= value <= most


def is_short_list(value: Any) -> bool:
    return isinstance(value, list) and 1 <= len(value) <= 3


def day(text: Any) -> datetime.date:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        raise ValueError(text)
    return datetime.date.fromisoformat(text)


def findings(value: Any, _: Any) -> bool:
    allowed = {("critical", True), ("high", True), ("high", False), ("medium", True), ("medium", False), ("low", False)}
    return (
        has_keys(value, "findings")
        and is_short_list(value["findings"])
        and all(
            has_keys(one, "title", "severity", "confidence", "blocking")
            and is_text(one["title"], 60)
            and type(one["blocking"]) is bool
            and (one["severity"], one["blocking"]) in allowed
            and (0.5 if one["blocking"] else 0) <= one["confidence"] <= 1
            for one in value["findings"]
        )
    )


def budget(value: Any, params: Any) -> bool:
    periods = (day(params["end"]) - day(params["start"])).days // 30 + 1
    return (
        has_keys(value, "search", "video", "social", "email")
        and all(is_whole(amount, 0, 0) or is_whole(amount, 1000 * periods, 100_000) for amount in value.values())
        and sum(value.values()) >= 3000 * periods
    )


def invoice(value: Any, _: Any) -> bool:
    return (
        has_keys(value, "lines", "total")
        and is_short_list(value["lines"])
        and all(
            has_keys(line, "item", "quantity", "unit_price", "amount")
            and is_text(line["item"], 30)
            and is_whole(line["quantity"], 1, 99)
            and is_whole(line["unit_price"], 1, 9999)
            and line["amount"] == line["quantity"] * line["unit_price"]
            for line in value["lines"]
        )
        and value["total"] == sum(line["amount"] for line in value["lines"])
    )


def schedule(value: Any, params: Any) -> bool:
    return (
        has_keys(value, "tasks")
        and is_short_list(value["tasks"])
        and all(
            has_keys(task, "name", "start", "end")
            and is_text(task["name"], 30)
            and day(params["earliest"]) <= day(task["start"]) <= day(task["end"]) <= day(params["deadline"])
            for task in value["tasks"]
        )
    )


def is_valid(contract: str, value: Any, params: Any) -> bool:
    try:
        return {check.__name__: check for check in (findings, budget, invoice, schedule)}[contract](value, params)
    except (TypeError, ValueError):
        return False


def matches(expected: Any, value: Any) -> list[bool]:
    """For each expected value, whether it is there. A list's length is one of them."""
    if isinstance(expected, dict):
        return [hit for key, own in expected.items() for hit in matches(own, (value or {}).get(key))]
    if isinstance(expected, list):
        found = [*(value or []), *[None] * len(expected)]
        items = [hit for own, item in zip(expected, found, strict=False) for hit in matches(own, item)]
        return [len(value or []) == len(expected), *items]
    return [value == expected]
