"""A schema for the replies that a type can be given as they are. Testing that natively saves a walk in Python."""

from __future__ import annotations

from typing import Any

from ._defaults import adds_a_value, omits_faulty_items
from ._input import FINER_THAN_MICROSECONDS, reads_times
from ._places import ABSENT, Place
from ._readers import Field
from ._schemas import Schema

# All that Python strips, which includes all that Pydantic does.
_PADDED = r"^[\s\u001c-\u001f\u0085]|[\s\u001c-\u001f\u0085]$"


class OrdinaryReplies:
    """Its `schema` passes only JSON that the type reads as `Input` would leave it, and that `Completed` would keep."""

    def __init__(self, root: Place, *, has_rules: bool, has_raw_validators: bool) -> None:
        self._has_rules, self._has_raw_validators = has_rules, has_raw_validators
        self._names: dict[Place, str] = {}
        self._pending: list[Place] = []
        self.schema: Schema = {"allOf": [self._refer(root)], "$defs": {}}
        while self._pending:
            place = self._pending.pop()
            self.schema["$defs"][self._names[place]] = self._container(place)

    @property
    def is_implied(self) -> bool:
        """Whether all JSON that passes the type's own schema passes `schema` too, as it does for most types."""
        containers = [(place, self.schema["$defs"][name]) for place, name in self._names.items()]
        referred = self.schema["allOf"] + [below for _, container in containers for below in _below(container)]
        are_all_containers = all(schema is True or "$ref" in schema for schema in referred)
        return are_all_containers and all(_is_implied(container, place) for place, container in containers)

    def _refer(self, place: Place) -> Any:
        may_lose_items = any(map(omits_faulty_items, place.readers))
        if place.kinds & {"decimal", "json"} or place.key_parsers or place.item_parsers or may_lose_items:
            return {"type": "null"}
        if place.converts_numbers:
            return {"type": ["null", "boolean"]}
        if self._has_rules and place.rewrites_strings:
            return {"type": ["null", "boolean", "number"]}
        if reads_times(place):
            is_cut_short = {"type": "string", "pattern": FINER_THAN_MICROSECONDS}
            return {"type": ["null", "boolean", "number", "string"], "not": is_cut_short}
        if not place.objects and not place.arrays:
            return {"not": {"type": "string", "pattern": _PADDED}} if self._has_rules and place.strips else True
        if place not in self._names:
            self._names[place] = f"p{len(self._names)}"
            self._pending.append(place)
        return {"$ref": f"#/$defs/{self._names[place]}"}

    def _container(self, place: Place) -> Schema:
        kinds = ["null", "boolean", "number"] + ([] if self._has_rules and place.strips else ["string"])
        schema: Schema = {}
        if place.arrays:
            kinds.append("array")
            schema["items"] = self._refer(place.item(place.positions))
            if place.positions:
                schema["prefixItems"] = [self._refer(place.item(index)) for index in range(place.positions)]
                schema["minItems"] = place.positions
        if place.is_union and (members := self._members(place)):
            kinds.append("object")
            schema["anyOf"] = members
        elif place.objects and _has_one_reading(place):
            kinds.append("object")
            schema |= self._object(place, may_ignore_keys=not self._has_raw_validators)
        return schema | {"type": kinds}

    def _members(self, union: Place) -> list[Schema]:
        """The members that their tags and keys tell from every other."""
        members = []
        for record in union.records:
            fields = [field for field in record.fields if union.shows(field)]
            tags = {field.key: field.tags[0] for field in fields if _is_tag(field) and field.tags}
            # An object with fewer of these keys can only rule out more.
            member = union.narrow({str(field.key): tags.get(field.key, ABSENT) for field in fields})
            if member.records == [record] and _has_one_reading(member):
                schema = self._object(member, may_ignore_keys=False)
                schema["properties"] |= {key: {"const": tag} for key, tag in tags.items()}
                schema["required"] = list(dict.fromkeys([*schema["required"], *tags]))
                members.append(schema)
        return members

    def _object(self, place: Place, may_ignore_keys: bool) -> Schema:
        if not place.listed and not place.records:
            return {"additionalProperties": place.is_open and self._refer(place.member(None))}
        fields = [field for record in place.records for field in record.fields]
        shown = [field for field in fields if place.shows(field)]
        needed = [field for field in shown if field.is_required or (self._has_rules and adds_a_value(field.schema))]
        properties = {key: self._refer(place.member(key)) for key in place.listed}
        # Pydantic ignores a key that leads to no field, and a required field shows that not every key is such a one.
        ignores_keys = may_ignore_keys and needed and not any(reader.takes_any_key for reader in place.readers)
        names = [path[0] for field in fields for path in (*field.paths, (field.name,))]
        unlisted = {name: False for name in names if name not in properties}
        return {
            "properties": properties | unlisted,
            "required": list(dict.fromkeys(field.key for field in needed)),
            "additionalProperties": bool(ignores_keys),
        }


def _below(container: Schema) -> list[Any]:
    """The schemas of the items and members that it allows."""
    schemas = [container.get("items"), container.get("additionalProperties"), *container.get("properties", {}).values()]
    return [schema for schema in schemas if schema]


def _is_implied(container: Schema, place: Place) -> bool:
    """Whether a value that passes any of the place's schemas passes `container`, apart from what is `_below` that."""
    # These can let an object or a list through that the places know nothing of.
    has_unknowns = any(schema.keys() & {"enum", "const", "patternProperties"} for schema in place.schemas)
    if has_unknowns or place.positions or place.is_union or "string" not in container["type"]:
        return False
    if not place.objects:
        return True
    [own] = place.objects
    refuses_keys = container.get("additionalProperties") is False or False in container.get("properties", {}).values()
    is_closed = own.get("additionalProperties") is False
    return (
        "object" in container["type"]
        and set(container.get("required", ())) <= set(own.get("required", ()))
        and (is_closed or not refuses_keys)
    )


def _is_tag(field: Field) -> bool:
    return field.tags is not None and len(field.tags) == 1 and isinstance(field.tags[0], (str, int))


def _has_one_reading(place: Place) -> bool:
    """Whether a listed key can only be the field that the schema shows under it."""
    if place.is_union:
        return False
    for field in (field for record in place.records for field in record.fields):
        paths = {*field.paths, (field.name,)}
        if place.shows(field):
            if field.is_ignored or len(field.path) > 1 or field.key not in place.listed:
                return False
            paths.remove(field.path)
        if any(path[0] in place.listed for path in paths):
            return False
    return True
