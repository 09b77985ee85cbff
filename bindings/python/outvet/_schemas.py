"""Walks and rewrites a JSON Schema that Pydantic has made."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

ANYTHING: Schema = {}

# Tells evidence that a string without a `format` is a date or a time.
READS_AS = "x-reads-as"

_ALTERNATIVES = ("anyOf", "oneOf", "allOf")
_HOLD_ONE = ("items", "additionalProperties", "propertyNames", "contentSchema")
_HOLD_NAMED = ("properties", "patternProperties", "$defs")
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("pattern", "format", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "propertyNames"),
)


def target(schema: Schema, root: Schema) -> Any:
    """What its `$ref` leads to."""
    return root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2], ANYTHING)


def parts(schema: Schema, root: Schema) -> Iterator[Schema]:
    """The schema, and each one below it or referred to, once. A part may be changed as it is visited."""
    pending: list[Any] = [schema]
    seen = set()
    while pending:
        part = pending.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        pending.extend(part.get(keyword) for keyword in _HOLD_ONE)
        pending.extend(below for keyword in (*_ALTERNATIVES, "prefixItems") for below in part.get(keyword, ()))
        pending.extend(below for keyword in _HOLD_NAMED for below in part.get(keyword, {}).values())
        if "$ref" in part:
            pending.append(target(part, root))


def branches(schema: Any, root: Schema) -> list[Schema]:
    """The schemas that may describe a value, without the references and unions that lead to them."""
    if not isinstance(schema, dict):
        return [ANYTHING] if schema is True else []
    inner = [branch for keyword in _ALTERNATIVES for branch in schema.get(keyword, ())]
    if "$ref" in schema:
        inner.append(target(schema, root))
    own = [schema] if not inner or "properties" in schema else []
    return own + [found for branch in inner for found in branches(branch, root)]


def admits(schema: Schema, kind: str) -> bool:
    """Whether a branch takes an `object` or an `array` that it does not spell out as a constant."""
    kinds = schema.get("type", kind)
    return (kinds == kind or kind in kinds) and "enum" not in schema and "const" not in schema


def takes_any_key(schema: Schema) -> bool:
    """An object that lists its properties and is silent on others is taken as closed, as on the wire."""
    is_listed = "properties" in schema
    return "patternProperties" in schema or schema.get("additionalProperties", not is_listed) is not False


def close(root: Schema) -> None:
    """Makes each object refuse the keys that it does not list, so that a key decides between a union's members."""
    for schema in parts(root, root):
        if "properties" in schema and not any(keyword in schema for keyword in ("$ref", *_ALTERNATIVES)):
            schema.setdefault("additionalProperties", False)


def relax(root: Schema) -> None:
    """Keeps only types, vocabularies and evidence. A rule does not run on a value that has failed the schema."""
    for schema in parts(root, root):
        if schema.get("format") in ("date", "time", "date-time"):
            schema[READS_AS] = schema["format"]
        for keyword in _BOUNDS:
            schema.pop(keyword, None)
        if "oneOf" in schema and "anyOf" not in schema:
            schema["anyOf"] = schema.pop("oneOf")
