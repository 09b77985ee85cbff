"""Pydantic reads a JSON number as a float even for a Decimal field, so such numbers are given to it in quotes."""

from __future__ import annotations

import json
from typing import Any

from ._json import Digits, dumps
from ._native import number

MARK = "x-outvet-decimal"


def quote_decimals(text: str, schema: dict[str, Any]) -> str:
    """`schema` has `MARK` wherever a Decimal belongs."""

    def branches(site: Any) -> list[dict[str, Any]]:
        if not isinstance(site, dict):
            return []
        inner = [branch for keyword in ("anyOf", "oneOf", "allOf") for branch in site.get(keyword, ())]
        if "$ref" in site:
            inner.append(schema.get("$defs", {}).get(site["$ref"].rpartition("/")[2]))
        return [site, *(found for branch in inner for found in branches(branch))]

    def walk(value: Any, sites: list[Any]) -> Any:
        sites = [branch for site in sites for branch in branches(site)]
        if isinstance(value, dict):
            return {
                key: walk(member, [s for site in sites for s in _members(site, key)]) for key, member in value.items()
            }
        if isinstance(value, list):
            return [walk(item, [_item(site, place) for site in sites]) for place, item in enumerate(value)]
        if isinstance(value, Digits) and any(MARK in site for site in sites):
            # In a union, quotes could pick another member. That is risked only to save digits.
            has_rival = any(site.get("type") in ("number", "string") for site in sites)
            if not has_rival or not isinstance(number(value), float):
                return str(value)
        return value

    # Pydantic reads integers exactly.
    return dumps(walk(json.loads(text, parse_float=Digits, parse_int=number), [schema]))


def _members(site: dict[str, Any], key: str) -> list[Any]:
    if key in site.get("properties", ()):
        return [site["properties"][key]]
    return [site.get("additionalProperties"), *site.get("patternProperties", {}).values()]


def _item(site: dict[str, Any], place: int) -> Any:
    first = site.get("prefixItems", ())
    return first[place] if place < len(first) else site.get("items")
