"""A Pydantic type's JSON Schema, corrected where Pydantic's own says something else than Pydantic checks.

A constraint that JSON Schema cannot state exactly is left to the type, and the model reads it in `description`.
"""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from ._errors import ContractError
from ._json import dumps
from ._marks import require_marks, with_marks
from ._patterns import source_of, to_ecmascript
from ._readers import Config, CoreSchema, Path, field_paths, is_pydantics, own_path, running_parts, string_option
from ._schemas import READS_AS, Schema, branches, parts

_TIME = r"\d{2}:\d{2}(:\d{2}(\.\d+)?)?"

# Holds the keywords that are the type's to judge, until the schema is complete and its descriptions are known.
_LEFT_TO_TYPE = "x-outvet-left-to-type"

# Pydantic takes, and writes, more than these formats allow.
_WIDER_FORMATS = {
    "duration": "An ISO 8601 duration, such as P3DT4H30M.",
    "uri": "An absolute URL.",
    "email": "An email address.",
    "regex": "A regular expression in Python's syntax.",
}

_HIDDEN_VOCABULARY = (
    "A vocabulary would not be checked, since only a validator can judge another string of its union. "
    "Give that string a pattern in place of the validator, or a field of its own."
)


class TypeSchema:
    """The JSON Schema of a type, and what was learnt in making it."""

    core: CoreSchema

    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        # A type without a config of its own takes the adapter's, which is not in the core schema.
        self.config: Config = getattr(adapter, "_config", None) or {}
        self.hidden_fields: set[int] = set()
        generator = type("Generator", (_Generator,), {"result": self})
        self.json: Schema = copy.deepcopy(adapter.json_schema(schema_generator=generator))
        for schema in parts(self.json, self.json):
            _let_null_pass_vocabulary(schema)
        _keep_vocabularies_closed(self.json)
        require_marks(self.core, self.json)
        self.leaves_checks_to_type = any(schema.get(_LEFT_TO_TYPE) for schema in parts(self.json, self.json))
        for schema in parts(self.json, self.json):
            _describe(schema)
            _require_tag(schema, self.json)


class _Generator(GenerateJsonSchema):
    result: TypeSchema

    def generate(self, schema: Any, mode: Any = "validation") -> Schema:
        self.result.core = schema
        self._configs = [self.result.config]
        # `SkipValidation` and `json_schema_input_type` show a schema that nothing but outvet would check.
        self._running = {id(part) for part in running_parts(schema)}
        return super().generate(schema, mode)

    def generate_inner(self, schema: Any) -> Schema:
        self._configs.append(schema.get("config", self._configs[-1]))
        try:
            made = super().generate_inner(schema)
        finally:
            self._configs.pop()
        made = with_marks(made, schema)
        # A type alias is a definition, whose uses are not given what is returned here.
        if "ref" in schema and "$ref" in made and (definition := self.get_schema_from_definitions(made["$ref"])):
            definition.update(with_marks(definition, schema))
        if "keys_schema" in schema and made.get("type") == "object":
            made = self._with_keys(made, schema["keys_schema"])
        if made.get("format") in _WIDER_FORMATS and id(schema) in self._running and _is_built_in(schema):
            made = _leave_to_type(made, format=made["format"])
        # `uuid4` is no format of JSON Schema's. The model checks the version.
        return made | {"format": "uuid"} if re.fullmatch(r"uuid\d", str(made.get("format"))) else made

    def str_schema(self, schema: Any) -> Schema:
        made = super().str_schema(schema)
        if id(schema) not in self._running:
            return made
        strips = string_option(schema, self._configs[-1], "strip_whitespace")
        if strips and "maxLength" in made:
            made = _leave_to_type(made, maxLength=made["maxLength"])
        if "pattern" not in schema:
            return made
        source = source_of(schema["pattern"])
        exact = None if strips else to_ecmascript(source)
        return _leave_to_type(made, pattern=source) if exact is None else made | {"pattern": exact}

    def decimal_schema(self, schema: Any) -> Schema:
        # Rules could not compare a number that might be a string. One in quotes is still repaired.
        either = super().decimal_schema(schema)
        made: Schema = next((branch for branch in either.get("anyOf", ()) if branch.get("type") == "number"), either)
        places, digits = schema.get("decimal_places"), schema.get("max_digits")
        if places is not None:
            made.setdefault("multipleOf", Decimal(1).scaleb(-places))
        return made if digits is None else _leave_to_type(made, maxDigits=digits)

    def datetime_schema(self, schema: Any) -> Schema:
        # The formats `date-time` and `time` demand an offset.
        if schema.get("tz_constraint") == "naive":
            return {"type": "string", "pattern": rf"^\d{{4}}-\d{{2}}-\d{{2}}T{_TIME}$", READS_AS: "date-time"}
        return super().datetime_schema(schema)

    def time_schema(self, schema: Any) -> Schema:
        return {"type": "string", "pattern": rf"^{_TIME}(Z|[+-]\d{{2}}:\d{{2}})?$", READS_AS: "time"}

    def default_schema(self, schema: Any) -> Schema:
        made = super().default_schema(schema)
        if not _is_json(made.get("default")):
            del made["default"]
        is_nullable = schema["schema"]["type"] in ("any", "none") or {"type": "null"} in made.get("anyOf", ())
        return made | {"x-absent-as-null": True} if is_nullable and schema.get("default", ...) is None else made

    def union_schema(self, schema: Any) -> Schema:
        """The type writes `null` for a `None` that `SkipJsonSchema` hides."""
        made = super().union_schema(schema)
        choices = [choice[0] if isinstance(choice, tuple) else choice for choice in schema["choices"]]
        members = made["anyOf"] if made.keys() == {"anyOf"} else [made]
        if any("x-vocabulary" in member for member in members) and any(map(self._is_validated_string, choices)):
            error = ContractError(_HIDDEN_VOCABULARY)
            error.problems = [{"message": _HIDDEN_VOCABULARY}]
            raise error
        if any(choice["type"] in ("none", "nullable") for choice in choices) and {"type": "null"} not in members:
            return {"anyOf": [*members, {"type": "null"}]} if made else made
        return made

    def _is_validated_string(self, choice: Any) -> bool:
        """Any text would pass the schema as this member, and the type would then read it as the vocabulary's."""
        calls = [part["function"] for part in running_parts(choice) if part["type"].startswith("function-")]
        if all(is_pydantics(call["function"]) for call in calls):
            return False
        made = self.generate_inner(choice)
        return made.get("type") == "string" and not made.keys() & {"x-vocabulary", "enum", "const"}

    def tagged_union_schema(self, schema: Any) -> Schema:
        made = super().tagged_union_schema(schema)
        # A function may pick among members that overlap.
        made["anyOf"] = made.pop("oneOf")
        # Pydantic does not name a tag that has an alias if the union is recursive.
        if isinstance(paths := schema["discriminator"], list) and isinstance(paths[-1], list):
            made.setdefault("discriminator", {"propertyName": paths[-1][0]})
        return made

    def _named_required_fields_schema(self, named_required_fields: Sequence[Any]) -> Schema:
        """Pydantic would show a field with an `AliasPath` under its name, where it does not read it."""
        made: Schema = {"type": "object", "properties": {}}
        for name, is_required, field in named_required_fields:
            path = own_path(field_paths(name, field, self._configs[-1]))
            shown = str(path[0]) if len(path) == 1 else name
            alone = super()._named_required_fields_schema([(shown, is_required, field | {"validation_alias": shown})])
            if shown in alone["properties"]:
                made = _merge(made, _nest(path, alone["properties"][shown], is_required))
            elif "schema" in field:
                self.result.hidden_fields.add(id(field["schema"]))
        return made

    def _with_keys(self, made: Schema, keys: CoreSchema) -> Schema:
        """A key is a string whatever its type. Each has one spelling, or two keys could become one."""
        names = self.generate_inner(keys)  # type: ignore[arg-type]
        reference = names.get("allOf", [names])[0].get("$ref")
        names = (self.get_schema_from_definitions(reference) if reference else None) or names
        if "enum" in names:
            spelt = [member if isinstance(member, str) else dumps(member) for member in names["enum"]]
            return made | {"propertyNames": {"enum": spelt}}
        if names.get("type") == "integer":
            return made | {"propertyNames": {"pattern": "^(0|-?[1-9][0-9]*)$"}}
        if names.get("type") == "boolean":
            return made | {"propertyNames": {"enum": ["true", "false"]}}
        if reference and names.get("type") != "string":
            return {keyword: value for keyword, value in made.items() if keyword != "propertyNames"}
        return made


def _is_json(default: Any) -> bool:
    """Pydantic shows an infinite default as it is, which JSON has no number for."""
    try:
        dumps(default)
    except (TypeError, ValueError):
        return False
    return True


def _is_built_in(schema: CoreSchema) -> bool:
    """Whether Pydantic itself checks the format. One that the author put on a plain string stays with outvet."""
    return any(
        part["type"] in ("timedelta", "url") or _checks_format(part.get("function")) for part in running_parts(schema)
    )


def _checks_format(function: Any) -> bool:
    name = getattr(function, "__qualname__", "")
    return name in ("EmailStr._validate", "pattern_either_validator", "pattern_str_validator") and is_pydantics(
        function
    )


def _leave_to_type(schema: Schema, **keywords: Any) -> Schema:
    kept = {keyword: value for keyword, value in schema.items() if keyword not in keywords}
    return kept | {_LEFT_TO_TYPE: schema.get(_LEFT_TO_TYPE, {}) | keywords}


def _let_null_pass_vocabulary(schema: Schema) -> None:
    """The vocabulary of a field that is `str | None` is meant for the string."""
    members = [member for member in schema.get("anyOf", ()) if member != {"type": "null"}]
    if "x-vocabulary" in schema and len(members) == 1 and members[0].get("type") == "string":
        if "x-vocabulary" not in members[0]:
            members[0]["x-vocabulary"] = schema.pop("x-vocabulary")


def _keep_vocabularies_closed(root: Schema) -> None:
    """In an untagged union, a looser member must not pass a name that the type then reads as a vocabulary's."""

    def is_free(member: Schema) -> bool:
        return not any("x-vocabulary" in part for part in parts(member, root))

    for union in parts(root, root):
        members = [member for member in union.get("anyOf", ()) if member != {"type": "null"}]
        if len(members) < 2 or "discriminator" in union or all(map(is_free, members)):
            continue
        # The first member that an object fits decides which of its strings are names.
        union["anyOf"].sort(key=is_free)
        for part in parts(union, root):
            left = part.get(_LEFT_TO_TYPE, {})
            part.update(
                {keyword: left.pop(keyword) for keyword in ("pattern", "format", "maxLength") if keyword in left}
            )


def _require_tag(union: Schema, root: Schema) -> None:
    """Pydantic picks a member by the tag, so it must be there even if each member has a default for it."""
    key = union["discriminator"].get("propertyName") if isinstance(union.get("discriminator"), dict) else None
    members = [member for member in branches(union, root) if key in member.get("properties", ())] if key else []
    if not all(key in member.get("required", ()) for member in members):
        union["required"] = [key]


def _describe(schema: Schema) -> None:
    left = schema.pop(_LEFT_TO_TYPE, {})
    wordings = {
        "pattern": "It must match the regular expression {}",
        "maxLength": "At most {} characters.",
        "maxDigits": "At most {} digits.",
    }
    notes = [_WIDER_FORMATS[value] if key == "format" else wordings[key].format(value) for key, value in left.items()]
    if notes:
        schema["description"] = "\n".join(filter(None, [schema.get("description"), *notes]))


def _nest(path: Path, schema: Schema, is_required: bool) -> Schema:
    """The schema of a container that holds `schema` at `path`."""
    for step in reversed(path):
        if isinstance(step, str):
            schema = {"type": "object", "properties": {step: schema}} | ({"required": [step]} if is_required else {})
        elif step >= 0:
            schema = {"type": "array", "prefixItems": [*({} for _ in range(step)), schema]}
            schema |= {"minItems": step + 1} if is_required else {}
        else:
            schema = {"type": "array", "items": schema} | ({"minItems": -step} if is_required else {})
    return schema


def _merge(first: Schema, second: Schema) -> Schema:
    """A schema for what satisfies both, where `second` may be a container that `_nest` has made."""
    if not first or not second:
        return first or second
    if "properties" in first and "properties" in second:
        merged = first | {"properties": dict(first["properties"])}
        for name, schema in second["properties"].items():
            merged["properties"][name] = _merge(first["properties"].get(name, {}), schema)
        required = list(dict.fromkeys([*first.get("required", ()), *second.get("required", ())]))
        return merged | {"required": required} if required else merged
    if "prefixItems" in first and "prefixItems" in second:
        pairs = itertools.zip_longest(first["prefixItems"], second["prefixItems"], fillvalue=dict[str, Any]())
        least = max(first.get("minItems", 0), second.get("minItems", 0))
        return first | second | {"prefixItems": [_merge(*pair) for pair in pairs], "minItems": least}
    return {"allOf": [first, second]}
