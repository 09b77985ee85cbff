"""Sees that each `Evidence` in a type reaches its JSON Schema, at a place where it is checked."""

from __future__ import annotations

from typing import Any

from pydantic.json_schema import SkipJsonSchema, WithJsonSchema

from ._errors import ContractError
from ._evidence import Evidence
from ._readers import CoreSchema, running_parts
from ._schemas import Schema, parts

# Tells which parts of the core schema a JSON Schema has its mark from, until `require_marks` takes it out.
_MARKED_BY = "x-outvet-marked-by"

_LOST = (
    "An Evidence mark would not be checked: it is on a dict's key, inside Json, inside a part whose schema is hidden "
    "or replaced, on a member of a union that goes from left to right, or given as a default. Write "
    "Annotated[T, Evidence()] on the whole field."
)


def with_marks(made: Schema, part: CoreSchema) -> Schema:
    """An annotation that follows a mark may have replaced the schema."""
    for mark in _annotations(part, Evidence):
        made = mark._mark(made) | {_MARKED_BY: [*made.get(_MARKED_BY, ()), id(part)]}
    return made


def require_marks(core: CoreSchema, root: Schema) -> None:
    shown = {number for schema in parts(root, root) for number in schema.pop(_MARKED_BY, ())}
    named = {part["ref"]: part for part in running_parts(core) if "ref" in part}
    for part in running_parts(core):
        is_dropped = _annotations(part, Evidence) and id(part) not in shown
        if is_dropped or isinstance(part.get("default"), Evidence) or _has_mark(_unchecked_parts(part), named):
            error = ContractError(_LOST)
            error.problems = [{"message": _LOST}]
            raise error


def _unchecked_parts(part: CoreSchema) -> list[Any]:
    """What it reads that the JSON Schema does not check, or that may be checked as another member of a union."""
    if _annotations(part, (WithJsonSchema, SkipJsonSchema)):
        return [{key: value for key, value in part.items() if key != "metadata"}]
    if part.get("mode") == "left_to_right":
        return list(part["choices"][:-1])
    # A plain validator keeps the type that it replaces for writing only.
    key = {"json": "schema", "function-plain": "serialization"}.get(part["type"], "keys_schema")
    return [part.get(key)]


def _has_mark(pending: list[Any], named: dict[str, CoreSchema]) -> bool:
    seen = set()
    while pending:
        for part in running_parts([pending.pop()]):
            if _annotations(part, Evidence):
                return True
            if (name := part.get("schema_ref")) and name not in seen:
                seen.add(name)
                pending.append(named.get(name))
    return False


def _annotations(part: CoreSchema, kind: Any) -> list[Any]:
    functions = (part.get("metadata") or {}).get("pydantic_js_annotation_functions", ())
    owners = [getattr(function, "__self__", None) for function in functions]
    return [owner for owner in owners if isinstance(owner, kind)]
