"""Gives a field that a reply has under a second name the key that the schema shows, so that it can be checked."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ._json import Digits, dumps
from ._places import Place, fits_record

_OPENING = re.compile(r"[{\[]")
_STRING = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?')


def with_schemas_keys(root: Place, reply: str) -> str:
    """Only keys change. A reply that does not hold exactly one well-formed object or list stays as it is."""
    opening = _OPENING.search(reply)
    if not opening:
        return reply
    start = opening.start()
    try:
        decoder = json.JSONDecoder(parse_float=Digits, parse_int=Digits, object_pairs_hook=_without_repeats)
        value, end = decoder.raw_decode(reply, start)
        new_keys = iter(list(_new_keys(root, value)))
    except (ValueError, RecursionError):
        return reply
    if _OPENING.search(reply, end):
        return reply

    def rename(string: re.Match[str]) -> str:
        key = next(new_keys) if string[2] else None
        return string[0] if key is None else dumps(key) + string[2]

    return reply[:start] + _STRING.sub(rename, reply[start:end]) + reply[end:]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _new_keys(place: Place, value: Any) -> Iterator[str | None]:
    """One for each key in the order of the text, and `None` for a key that stays."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _new_keys(place.item(index), item)
    elif isinstance(value, dict):
        renamed = _renamed(place, value)
        place = place.narrow({renamed.get(key) or key: member for key, member in value.items()})
        for key, member in value.items():
            yield renamed.get(key)
            yield from _new_keys(place.member(renamed.get(key, key)), member)


def _renamed(place: Place, value: dict[str, Any]) -> dict[str, str]:
    """The keys that can mean only one field, whichever member of a union reads them."""
    if any(reader.takes_any_key and not reader.is_record for reader in place.readers):
        return {}
    records = [record for record in place.records if fits_record(value, record)] or place.records
    meanings: dict[str, set[str]] = {}
    for field in (field for record in records for field in record.fields):
        found = [path for path in field.paths if path[0] in value]
        can_rename = len(found) == 1 and len(found[0]) == len(field.path) == 1 and place.shows(field)
        for path in found:
            meanings.setdefault(str(path[0]), set()).add(str(field.key if can_rename else path[0]))
    renamed = {key: own for key, (own, *others) in meanings.items() if not others and own not in value}
    return renamed if len(set(renamed.values())) == len(renamed) else {}
