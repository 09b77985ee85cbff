"""A Pydantic type, as a schema and as a validator. Only this module imports Pydantic."""

from __future__ import annotations

import json
import re
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ._decimals import MARK, quote_decimals

_TIME = r"\d{2}:\d{2}(:\d{2}(\.\d+)?)?"


class _Schema(GenerateJsonSchema):
    """Pydantic's schema, but for the places where it says something else than Pydantic checks."""

    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        # Rules could not compare a number that might be a string. One in quotes is still repaired.
        either = super().decimal_schema(schema)
        return next((branch for branch in either.get("anyOf", ()) if branch.get("type") == "number"), either)

    def datetime_schema(self, schema: Any) -> dict[str, Any]:
        # The formats `date-time` and `time` demand an offset.
        if schema.get("tz_constraint") == "naive":
            return {"type": "string", "pattern": rf"^\d{{4}}-\d{{2}}-\d{{2}}T{_TIME}$"}
        return super().datetime_schema(schema)

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        # `uuid4` is no format of JSON Schema's. The model checks the version.
        made = super().generate_inner(schema)
        return made | {"format": "uuid"} if re.fullmatch(r"uuid\d", str(made.get("format"))) else made

    def time_schema(self, schema: Any) -> dict[str, Any]:
        return {"type": "string", "pattern": rf"^{_TIME}(Z|[+-]\d{{2}}:\d{{2}})?$"}


class _Marked(_Schema):
    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        return {MARK: True}


class Model:
    def __init__(self, given: Any) -> None:
        self.given = given
        self._adapter = given if isinstance(given, TypeAdapter) else TypeAdapter(given)
        marked = self._adapter.json_schema(schema_generator=_Marked)
        self._decimals = marked if MARK in repr(marked) else None
        self.name: str = marked.get("title") or _name_of(given)

    def schema(self) -> dict[str, Any]:
        return self._adapter.json_schema(schema_generator=_Schema)

    def validate(self, text: str, context: Any) -> tuple[Any, list[dict[str, Any]]]:
        """The instance, or else the faults. JSON mode is the one in which a strict model takes a date as a string."""
        try:
            exact = quote_decimals(text, self._decimals) if self._decimals else text
            return self._adapter.validate_json(exact, context=context), []
        except ValidationError as error:
            shape = json.loads(text, parse_int=str)
            faults = error.errors(include_url=False, include_input=False, include_context=False)
            return None, [_verdict(fault, shape) for fault in faults] or [{"message": str(error)}]


def _name_of(given: Any) -> str:
    """`list[app.Finding]` is `list_Finding`."""
    return "value" if isinstance(given, TypeAdapter) else "_".join(re.findall(r"\w+(?![\w.])", repr(given)))


def _verdict(fault: Any, value: Any) -> dict[str, Any]:
    path = []
    # A location also names the members of unions, which are not in the reply.
    for place, step in enumerate(fault["loc"], 1):
        if step in (value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
            path.append(step)
            value = value[step]
        elif place == len(fault["loc"]) and fault["type"].startswith("missing"):
            path.append(step)
    return {"message": fault["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, "), "path": path}
