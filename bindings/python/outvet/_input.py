"""Turns the checked JSON into a Pydantic type's input, so that the type reads nothing that was not checked."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from decimal import Decimal
from typing import Any

from ._json import Digits, dumps, loads_digits
from ._native import number
from ._places import ABSENT, Place, lookup
from ._readers import Field, Path
from ._rules import Verdict

# A float holds any number of this many digits.
_SAFE_DIGITS = 15

# A fraction of a second that Python's times, which count microseconds, would cut short.
FINER_THAN_MICROSECONDS = r"[.,][0-9]{6}0*[1-9][0-9]*([Zz+S-]|$)"


def reads_times(place: Place) -> bool:
    return bool(place.kinds & {"datetime", "time", "timedelta"}) and "str" not in place.kinds


class Input:
    """Keys that the schema does not list are left out, and numbers are written so that the type reads them exactly."""

    def __init__(self, root: Place, text: str, *, has_raw_validators: bool, quotes_decimals: bool = True) -> None:
        self.errors: list[Verdict] = []
        self.warnings: list[Verdict] = []
        # The type will read it otherwise than the contract did, so the contract has to check this text too.
        self.needs_check = False
        # A member of a union that the type may pick does not list all of an object's keys.
        self.is_contested = False
        # A member of a union may read a number as something else.
        self.may_convert_numbers = False
        self._dicts: list[tuple[Place, list[str], Path]] = []
        self._sets: list[tuple[Place, list[Any], Path]] = []
        self._has_raw_validators, self._quotes_decimals = has_raw_validators, quotes_decimals
        self._is_changed = False
        value = self._value(root, loads_digits(text), ())
        self.text = dumps(value) if self._is_changed else text

    def refuse_lost_keys(self, context: Any) -> None:
        """Two spellings of one UUID, number or date would leave a dict with only the last entry."""
        for place, keys, path in self._dicts:
            for key in dict.fromkeys(key for reader in place.key_parsers for key in reader.lost_keys(keys, context)):
                message = f"The key {dumps(key)} means the same as a later key, so its entry would be lost."
                self._refuse((*path, key), message, "Give each key once.")

    def refuse_lost_items(self, context: Any) -> None:
        """They would leave a set with one item too, where the rules have counted two."""
        for place, items, path in self._sets:
            if any(reader.merges_items(items, context) for reader in place.item_parsers):
                self._refuse(path, "Two of these items mean the same, so one would be lost.", "Give each item once.")

    def _value(self, place: Place, value: Any, path: Path) -> Any:
        if isinstance(value, Digits):
            self.may_convert_numbers |= place.converts_numbers
            exact = self._number(place, value, path)
            self._is_changed |= exact is not value
            return exact
        if isinstance(value, dict):
            return self._object(place.narrow(value), value, path)
        if isinstance(value, list):
            items = [self._value(place.item(index), item, (*path, index)) for index, item in enumerate(value)]
            if place.item_parsers and len(items) > 1:
                self._sets.append((place, items, path))
            return items
        if isinstance(value, str) and place.kinds == {"json"}:
            return self._json_string(place, value, path)
        if isinstance(value, str) and reads_times(place) and re.search(FINER_THAN_MICROSECONDS, value):
            self._refuse(path, "This time has more digits than can be held.", "Use at most six decimal places.")
        return value

    def _json_string(self, place: Place, text: str, path: Path) -> str:
        try:
            for key in _repeated_keys(text):
                self._refuse(path, f"The JSON in this string repeats the key {dumps(key)}.", "Give each key once.")
            return dumps(self._value(place.content, loads_digits(text), path))
        except (ValueError, RecursionError):
            self._refuse(path, "This string has to hold JSON, and does not.", "Write valid JSON inside the string.")
            return text

    def _object(self, place: Place, value: dict[str, Any], path: Path) -> dict[str, Any]:
        errors = len(self.errors)
        renamed = self._second_names(place, value, path)
        kept = {}
        for written, member in value.items():
            key = renamed.get(written, written)
            if key in place.listed or place.is_open:
                kept[key] = self._value(place.member(key), member, (*path, written))
            elif self._has_raw_validators or any(reader.takes_any_key for reader in place.readers):
                message = f"The key {dumps(key)} is not in the schema, so it was left out."
                self.warnings.append({"message": message, "path": [*path, key], "warning": True})
        if value and not kept and place.listed and len(self.errors) == errors:
            fields = ", ".join(map(dumps, place.listed))
            self._refuse(path, "None of this object's keys is in the schema.", f"Write the fields directly: {fields}.")
        self._is_changed |= bool(renamed) or len(kept) < len(value)
        # A member of a union passes the schema by ignoring another's keys, and the type may pick that other.
        is_contested = any(key not in schema.get("properties", kept) for schema in place.objects for key in kept)
        self.is_contested |= place.is_union and is_contested
        self.needs_check |= bool(renamed) or self.is_contested
        if place.key_parsers and len(kept) > 1:
            self._dicts.append((place, list(kept), path))
        return kept

    def _second_names(self, place: Place, value: dict[str, Any], path: Path) -> dict[str, str]:
        """The keys to rename. Any other way to reach a field, but by the key that the schema shows, is refused."""
        renamed: dict[str, Any] = {}
        for record in place.records:
            own_keys = {field.key for field in record.fields if place.shows(field)}
            for field in record.fields:
                found = [each for each in field.paths if each[0] in value and lookup(value, each) is not ABSENT]
                # As an extra, its name would take the field's place in a dump.
                is_shadowed = record.keeps_extras and field.name in value and (field.name,) not in found
                strays = [each for each in found + [(field.name,)] * is_shadowed if each[0] not in own_keys]
                if not place.shows(field):
                    for stray in strays:
                        if is_shadowed or not _is_default(lookup(value, stray), field):
                            key = dumps(stray[0])
                            self._refuse((*path, stray[0]), f"The field {key} is not allowed.", f"Remove {key}.")
                elif (found or not field.is_required) and field.name in value and _is_ignored(place, field.name):
                    message = f"The key {dumps(field.name)} would be ignored."
                    self._refuse((*path, field.name), message, f"Give that field once, as {_spell(field.path)}.")
                elif not strays and found[:1] in ([], [field.path]):
                    continue
                elif strays == found and _can_rename(place, field, found) and found[0][0] not in renamed:
                    renamed[str(found[0][0])] = field.key
                else:
                    written, own = (strays or found)[0], _spell(field.path)
                    message = f"{_spell(written)} would be read as the field {own}."
                    self._refuse((*path, *written), message, f"Give that field once, as {own}.")
        return renamed

    def _number(self, place: Place, digits: Digits, path: Path) -> str:
        kinds = place.kinds
        is_plain_integer = digits.lstrip("-").isdigit()
        if "decimal" in kinds and not is_plain_integer:
            # Pydantic reads a number as a float even for a Decimal. In a union, quotes could pick another member,
            # which is risked only to save digits.
            has_rival = "float" in kinds or any(schema.get("type") == "string" for schema in place.schemas)
            if not has_rival or not isinstance(number(digits), float):
                return str(digits) if self._quotes_decimals else digits
        is_short = len(digits) <= _SAFE_DIGITS and "e" not in digits.lower()
        if is_short or (is_plain_integer and ("float" not in kinds or "int" in kinds)):
            return digits
        exact, rounded = Decimal(digits), float(digits)
        if math.isinf(rounded) or (rounded == 0 and exact != 0):
            self._refuse(path, "This number is beyond the range of a float.", "Check its exponent.")
            return digits
        is_kept = Decimal(repr(rounded)) == exact
        is_whole = exact == exact.to_integral_value()
        if is_whole and (("int" in kinds and "float" not in kinds) or (not is_kept and kinds & {"int", "any"})):
            return Digits(int(exact))
        self.needs_check |= not is_kept
        return digits if is_kept else Digits(repr(rounded))

    def _refuse(self, path: Path, message: str, suggestion: str) -> None:
        self.errors.append({"message": message, "suggestions": [suggestion], "path": list(path)})


def _repeated_keys(text: str) -> list[str]:
    repeated: list[str] = []

    def note(members: list[tuple[str, Any]]) -> None:
        repeated.extend(key for key, count in Counter(key for key, _ in members).items() if count > 1)

    json.loads(text, object_pairs_hook=note, parse_int=str, parse_float=str)
    return repeated


def _is_ignored(place: Place, key: str) -> bool:
    fields = (field for record in place.records for field in record.fields)
    return (
        not place.is_open
        and key not in place.listed
        and all(path[0] != key for field in fields for path in field.paths)
    )


def _can_rename(place: Place, field: Field, found: list[Path]) -> bool:
    """A required key has been renamed before the check, or the schema has refused the reply."""
    is_one_key = len(found) == len(found[0]) == len(field.path) == 1
    return is_one_key and not field.is_required and not place.is_union and found[0][0] not in place.listed


def _is_default(value: Any, field: Field) -> bool:
    """A type writes its hidden fields too, and there is no harm in one that is as it would be anyway."""
    factory = field.schema.get("default_factory")
    try:
        return dumps(value) == dumps(factory() if factory in (list, dict, set) else field.schema.get("default", ABSENT))
    except (TypeError, ValueError):
        return False


def _spell(path: Path) -> str:
    return dumps(path[0]) + "".join(f"[{dumps(step)}]" for step in path[1:])
