"""What a type adds to a reply without any code of the author's, and which the rules have therefore not seen."""

from __future__ import annotations

import contextlib
import math
from collections import deque
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote
from uuid import UUID

import pydantic_core
from pydantic import AnyUrl, BaseModel, RootModel
from pydantic_core import Url

from ._json import Digits, dumps, loads_digits
from ._places import ABSENT, Place, lookup
from ._readers import CoreSchema, Path, Reader

_URLS = (AnyUrl, Url)
_RESPELT = (UUID, PurePath, IPv4Address, IPv4Network, IPv6Address, IPv6Network)

# Pydantic's mark for a field with no value, in the versions that have one.
_MISSING = getattr(pydantic_core, "MISSING", None)

# Rules see an infinite default as this number, which is beyond every float.
_INFINITY = "1e999"


def adds_a_value(schema: CoreSchema) -> bool:
    """Whether it has a default other than `None`, which stands for no value."""
    return schema["type"] == "default" and ("default_factory" in schema or schema.get("default") is not None)


def omits_faulty_items(reader: Reader) -> bool:
    items = reader.schema.get("items_schema") or reader.schema.get("values_schema")
    return isinstance(items, dict) and items.get("on_error") == "omit"


class Completed:
    """The checked JSON as the type completes it: with its defaults filled in and its strings as it reads them."""

    def __init__(self, root: Place, text: str, instance: Any) -> None:
        self.filled: dict[str, None] = {}
        # The lists and dicts of which the type keeps only a part.
        self.shortened: list[Path] = []
        # The keys that are lost because the type picked a member of a union that does not read them.
        self.dropped: list[Path] = []
        # The numbers that a union has read as a time or a boolean.
        self.converted: list[Path] = []
        # The defaults that JSON cannot hold, so that no rule can check them.
        self.unchecked: list[Path] = []
        # Whether a default is a secret, which a message must not quote.
        self.has_secret = False
        # The strings and keys in the defaults. No repair reaches them, so a name has to be official as it stands.
        self.default_texts: set[str] = set()
        self._is_changed = False
        value = self._value(root, loads_digits(text), instance, ())
        self.text = dumps(value) if self._is_changed else None

    def _value(self, place: Place, value: Any, made: Any, path: Path) -> Any:
        """`made` is the part of the instance that was made from `value`, as far as validators let that be told."""
        while isinstance(made, RootModel):
            made = made.root
        if isinstance(value, (list, dict)) and any(map(omits_faulty_items, place.readers)):
            if isinstance(made, (list, tuple, deque, Set, Mapping)) and len(made) < len(value):
                self.shortened.append(path)
        if isinstance(value, dict):
            return self._object(place.narrow(value), value, made, path)
        if isinstance(value, list):
            return self._list(place, value, made, path)
        if isinstance(value, Digits) and place.converts_numbers and isinstance(made, (date, time, timedelta, bool)):
            self.converted.append(path)
        if type(value) is str and made != value:
            read = _as_read(place, value, made)
            self._is_changed |= isinstance(read, Digits) or read != value
            return read
        return value

    def _list(self, place: Place, value: list[Any], made: Any, path: Path) -> list[Any]:
        parts = list(made) if isinstance(made, (list, tuple, deque)) else []
        items = [
            self._value(place.item(index), item, parts[index] if index < len(parts) else None, (*path, index))
            for index, item in enumerate(value)
        ]
        if place.positions and hasattr(made, "_fields"):
            for index in range(len(value), len(parts)):
                items.append(self._written(place.item(index), parts[index], (*path, index)))
                self._fill(made._fields[index])
        return items

    def _object(self, place: Place, value: dict[str, Any], made: Any, path: Path) -> dict[str, Any]:
        record = _record_of(place, made)
        if place.is_union:
            self.dropped += [(*path, key) for key in _unread_keys(place, record, value, made)]
        if not record and not _is_plain_dict(place, made):
            record = next(iter(place.records), None)
        fields = [field for field in record.fields if place.shows(field)] if record else []
        if record:
            parts = {field.key: _attribute(made, field.name) for field in fields if len(field.path) == 1}
        else:
            parts = dict(zip(value, made.values(), strict=False)) if isinstance(made, Mapping) else {}
        done = {key: self._value(place.member(key), part, parts.get(key), (*path, key)) for key, part in value.items()}
        for reader in place.readers:
            if reader.changes_keys and not record:
                done = {reader.key(key): part for key, part in done.items()}
                self._is_changed |= done.keys() != value.keys()
        for field in fields:
            if field.is_ignored and parts.get(field.key, ABSENT) is not ABSENT:
                done[str(field.key)] = self._written(place.descend(field.path), parts[field.key], (*path, field.key))
                self._is_changed = True
            elif adds_a_value(field.schema) and lookup(value, field.path) is ABSENT:
                default = _default(field.schema, _attribute(made, field.name))
                written = self._written(place.descend(field.path), default, (*path, *field.path))
                if written is not None:
                    _put(done, field.path, written)
                    self._fill(str(field.key))
        return done

    def _written(self, place: Place, default: Any, path: Path) -> Any:
        try:
            return self._as_json(place, default)
        except (TypeError, ValueError):
            self.unchecked.append(path)
            return None

    def _as_json(self, place: Place, made: Any) -> Any:
        """A default under the schema's keys, which the type need not write."""
        if made is None or made is ABSENT or made is _MISSING:
            return None
        if isinstance(made, RootModel):
            return self._as_json(place, made.root)
        if hasattr(made, "get_secret_value"):
            self.has_secret = True
            return self._as_json(place, made.get_secret_value())
        if record := _record_of(place, made) or _record_like(place, made):
            members: dict[str, Any] = {}
            for field in filter(place.shows, record.fields):
                written = self._as_json(place.descend(field.path), _attribute(made, field.name))
                if written is not None or field.is_required:
                    _put(members, field.path, written)
            return members
        if isinstance(made, BaseModel):
            return self._as_json(place, made.model_dump(by_alias=True))
        if isinstance(made, Mapping):
            self.default_texts.update(key for key in made if isinstance(key, str))
            return {key: self._as_json(place.member(None), part) for key, part in made.items()}
        if isinstance(made, (list, tuple, deque, Set)):
            return [self._as_json(place.item(index), part) for index, part in enumerate(made)]
        if isinstance(made, str):
            self.default_texts.add(made)
        return _scalar(made)

    def _fill(self, name: str) -> None:
        self.filled[name] = None
        self._is_changed = True


def _as_read(place: Place, written: str, made: Any) -> Any:
    if place.converts_strings and type(made) in (int, float, bool):
        return written if isinstance(made, float) and math.isnan(made) else _scalar(made)
    if place.reads_urls and isinstance(made, _URLS):
        # A closing slash or an escape leaves it the same address, and a list of allowed ones need not have them.
        return written if unquote(str(made)) in (unquote(written), unquote(written) + "/") else str(made)
    read = written.strip() if place.strips else written
    read = place.changes_case(read) if place.changes_case else read
    if place.respells and isinstance(made, _RESPELT):
        # It is parsed again, since `made` may be what a validator returned.
        with contextlib.suppress(ValueError):
            return PurePath(read).as_posix() if isinstance(made, PurePath) else str(type(made)(read))
    return read


def _record_of(place: Place, made: Any) -> Reader | None:
    return next((record for record in place.records if record.cls is type(made)), None)


def _record_like(place: Place, made: Any) -> Reader | None:
    """The record that a default stands for, where it is a dict or an instance of a subclass."""
    if isinstance(made, Mapping):
        return next(iter(place.records), None)
    return next((record for record in place.records if record.cls and isinstance(made, record.cls)), None)


def _is_plain_dict(place: Place, made: Any) -> bool:
    """Whether a union's dict, and none of its records, has read an object."""
    has_dict = any(reader.takes_any_key and not reader.is_record for reader in place.readers)
    return isinstance(made, Mapping) and has_dict and all(record.kind != "typed-dict" for record in place.records)


def _unread_keys(union: Place, record: Reader | None, value: dict[str, Any], made: Any) -> list[str]:
    if record:
        read = {path[0] for field in record.fields for path in field.paths}
        return [] if record.keeps_extras else [key for key in value if key not in read]
    # A TypedDict leaves no class to tell it by.
    fields = [field for each in union.records if each.kind == "typed-dict" for field in each.fields]
    if not fields or not isinstance(made, Mapping) or (union.key_parsers and len(made) == len(value)):
        return []
    read = {path[0] for field in fields if field.name in made for path in field.paths}
    return [key for key in value if key not in read and key not in made]


def _attribute(made: Any, name: str) -> Any:
    return made.get(name, ABSENT) if isinstance(made, Mapping) else getattr(made, name, ABSENT)


def _default(schema: CoreSchema, made: Any) -> Any:
    """A factory may give another value each time, so the one in the instance is preferred."""
    if "default" in schema:
        return schema["default"]
    if made is not ABSENT:
        return made
    return None if schema.get("default_factory_takes_data") else schema["default_factory"]()


def _scalar(made: Any) -> Digits:
    if isinstance(made, (float, Decimal)) and made in (math.inf, -math.inf):
        return Digits(_INFINITY if made > 0 else f"-{_INFINITY}")
    return Digits(dumps(made))


def _put(container: Any, path: Path, value: Any) -> None:
    step, *rest = path
    part = lookup(container, (step,))
    if part is ABSENT:
        part = value if not rest else {} if isinstance(rest[0], str) else []
        if isinstance(container, dict):
            container[step] = part
        elif isinstance(container, list) and isinstance(step, int):
            container.extend([*[None] * (step - len(container)), part])
    if rest:
        _put(part, tuple(rest), value)
