"""For each place in a reply, what the type reads there and what the schema checks there."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import Any

from ._json import Digits
from ._model_schema import TypeSchema
from ._native import number
from ._readers import Field, Path, Reader, Readers
from ._schemas import ANYTHING, Schema, admits, branches, takes_any_key

ABSENT: Any = object()

# The formats of UUIDs, paths and IP addresses, whose types read several spellings as one value.
_RESPELT_FORMAT = re.compile(r"uuid|(\w+-)?path|ipv\w+")

_NUMBERS = {"int", "float", "decimal", "literal", "enum"}
_READ_FROM_NUMBERS = {"date", "datetime", "time", "timedelta", "bool"}


def lookup(value: Any, path: Path) -> Any:
    """What is at `path`, or `ABSENT`."""
    for step in path:
        is_item = isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value)
        if not is_item and not (isinstance(value, dict) and step in value):
            return ABSENT
        value = value[step]
    return value


class Places:
    """Those of one type. They are made as replies reach them, and the type bounds their number."""

    def __init__(self, schema: TypeSchema) -> None:
        self.schema = schema
        self._made: dict[tuple[tuple[Reader, ...], tuple[int, ...]], Place] = {}
        self.root = self.of(Readers(schema.core).of(schema.core, schema.config), [schema.json])

    def of(self, readers: Iterable[Reader], schemas: Iterable[Any]) -> Place:
        distinct = {id(branch): branch for schema in schemas for branch in branches(schema, self.schema.json)}
        key = (tuple(dict.fromkeys(readers)), tuple(distinct))
        return self._made.get(key) or self._made.setdefault(key, Place(self, key[0], list(distinct.values())))


class Place:
    """In a union there are several readers and several schemas."""

    def __init__(self, places: Places, readers: tuple[Reader, ...], schemas: list[Schema]) -> None:
        self._places, self.readers, self.schemas = places, readers, schemas
        self.kinds = {reader.kind for reader in readers}
        self.strips = any(reader.strips for reader in readers)
        self.changes_case = next((reader.changes_case for reader in readers if reader.changes_case), None)
        self.reads_urls = "url" in self.kinds
        # A union that goes from left to right may read a string as a number.
        self.converts_strings = "str" in self.kinds and bool(self.kinds & {"int", "float", "bool"})
        # It may read a number as a time or a boolean too.
        self.converts_numbers = bool(self.kinds & _READ_FROM_NUMBERS) and bool(self.kinds & _NUMBERS)
        self.respells = any(_RESPELT_FORMAT.fullmatch(str(schema.get("format"))) for schema in schemas)
        self.rewrites_strings = bool(self.changes_case) or self.reads_urls or self.converts_strings or self.respells
        self.item_parsers = [reader for reader in readers if reader.parses_items]
        self.records = [reader for reader in readers if reader.is_record]
        self.objects = [schema for schema in schemas if admits(schema, "object")]
        self.arrays = [schema for schema in schemas if admits(schema, "array")]
        self.listed = dict.fromkeys(key for schema in self.objects for key in schema.get("properties", ()))
        self.is_open = any(map(takes_any_key, self.objects))
        self.is_union = len(self.objects) > 1 or sum(each.is_record or each.takes_any_key for each in readers) > 1
        # The dicts here that could read two keys as one. The schema allows some kinds of key only one spelling.
        self.key_parsers = [
            reader for reader in readers if reader.parses_keys and (self.is_union or not reader.has_spelt_keys)
        ]
        lengths = [len(reader.positions) for reader in readers] + [len(s.get("prefixItems", ())) for s in self.arrays]
        self.positions = max(lengths, default=0)
        self._keys = {*self.listed, *(field.key for record in self.records for field in record.fields)}
        self._members: dict[str | None, Place] = {}
        self._items: dict[int, Place] = {}

    def member(self, key: str | None) -> Place:
        """`None` stands for any key that is neither listed nor a field's."""
        key = key if key in self._keys else None
        if key not in self._members:
            readers = [below for reader in self.readers for below in reader.member(key)]
            schemas = [below for schema in self.objects for below in _member_schemas(schema, key)]
            self._members[key] = self._places.of(readers, schemas)
        return self._members[key]

    def item(self, index: int) -> Place:
        index = min(index, self.positions)
        if index not in self._items:
            readers = [below for reader in self.readers for below in reader.item(index)]
            self._items[index] = self._places.of(readers, [_item_schema(schema, index) for schema in self.arrays])
        return self._items[index]

    def descend(self, path: Path) -> Place:
        place = self
        for step in path:
            place = place.member(step) if isinstance(step, str) else place.item(max(step, 0))
        return place

    @functools.cached_property
    def content(self) -> Place:
        """That of the JSON inside a string, for Pydantic's `Json`."""
        holders = [reader for reader in self.readers if reader.kind == "json" and "schema" in reader.schema]
        readers = [below for holder in holders for below in holder.below(holder.schema["schema"])]
        return self._places.of(readers, [schema.get("contentSchema", True) for schema in self.schemas])

    def shows(self, field: Field) -> bool:
        """Whether the schema lets the model write a field."""
        if id(field.schema) in self._places.schema.hidden_fields:
            return False
        return field.key in self.listed or (self.is_open and not self.listed)

    def narrow(self, value: dict[str, Any]) -> Place:
        """Without the members of a union that an object's tags or missing keys rule out."""
        if not self.is_union:
            return self
        records = [record for record in self.records if fits_record(value, record)] or self.records
        objects = [schema for schema in self.objects if _fits_schema(value, schema)] or self.objects
        return self._places.of(records + [reader for reader in self.readers if not reader.is_record], objects)


def _member_schemas(schema: Schema, key: str | None) -> list[Any]:
    if key in schema.get("properties", ()):
        return [schema["properties"][key]]
    free = schema.get("additionalProperties", ANYTHING if "properties" not in schema else False)
    return [free, *schema.get("patternProperties", {}).values()]


def _item_schema(schema: Schema, index: int) -> Any:
    first = schema.get("prefixItems", ())
    return first[index] if index < len(first) else schema.get("items", ANYTHING)


def _is_among(value: Any, tags: list[Any] | None) -> bool:
    return tags is None or value is ABSENT or (number(value) if isinstance(value, Digits) else value) in tags


def fits_record(value: dict[str, Any], record: Reader) -> bool:
    for field in record.fields:
        if field.is_required and not any(path[0] in value for path in field.paths):
            return False
        read = next((part for path in field.paths if (part := lookup(value, path)) is not ABSENT), ABSENT)
        if len(field.path) == 1 and not _is_among(read, field.tags):
            return False
    return True


def _fits_schema(value: dict[str, Any], schema: Schema) -> bool:
    for key, member in schema.get("properties", {}).items():
        tags = None if isinstance(member, bool) else [member["const"]] if "const" in member else member.get("enum")
        if not _is_among(value.get(key, ABSENT), tags):
            return False
    return all(key in value for key in schema.get("required", ()))
