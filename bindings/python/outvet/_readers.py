"""What a Pydantic type reads, learnt from the core schema that its validator is built from."""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import SchemaValidator, ValidationError

from ._json import dumps

CoreSchema = Mapping[str, Any]
Config = Mapping[str, Any]
Path = tuple[str | int, ...]

_ANY: CoreSchema = {"type": "any"}

# These keys of a core schema hold data, or schemas that do not run on JSON.
_NOT_RUN = {"metadata", "serialization", "json_schema_input_schema", "computed_fields", "python_schema", "default"}

# The key under which a schema holds the one that reads the input, where that is not `schema`.
_INNER = {"lax-or-strict": "lax_schema", "json-or-python": "json_schema", "call": "arguments_schema", "json": ""}

# Pydantic's modules of validators for its own types. Others, such as that of `root_validator`, call the author's code.
_OWN_VALIDATORS = {
    "types",
    "networks",
    "_validators",
    "_generate_schema",
    "_known_annotated_metadata",
    "_std_types_schema",
}


def running_parts(schema: CoreSchema | list[Any]) -> Iterator[CoreSchema]:
    """Every schema, field and function that validation may run."""
    pending: list[Any] = [schema]
    while pending:
        part = pending.pop()
        if isinstance(part, (list, tuple)):
            pending.extend(part)
        elif isinstance(part, dict) and isinstance(part.get("type"), str):
            yield part
            pending.extend(value for key, value in part.items() if key not in _NOT_RUN)
        elif isinstance(part, dict):
            pending.extend(part.values())


def is_pydantics(function: Any) -> bool:
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.startswith("pydantic.") and module.rpartition(".")[2] in _OWN_VALIDATORS


def string_option(schema: CoreSchema, config: Config, name: str) -> bool:
    return schema["type"] == "str" and bool(schema.get(name, config.get(f"str_{name}")))


def field_paths(name: str, field: CoreSchema, config: Config) -> list[Path]:
    """Where Pydantic looks for a field, in its order."""
    alias = field.get("validation_alias")
    if alias is None or not config.get("validate_by_alias", True):
        return [(name,)]
    choices = [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
    if config.get("validate_by_name") or config.get("populate_by_name"):
        choices = [*choices, [name]]
    return list(dict.fromkeys(map(tuple, choices)))


def own_path(paths: list[Path]) -> Path:
    """The one that the schema shows, and that rules name."""
    return next((path for path in paths if len(path) == 1), paths[0])


class Field:
    """A field of a model, a dataclass or a TypedDict."""

    def __init__(self, name: str, field: CoreSchema, record: Reader) -> None:
        self.name = name
        self.schema: CoreSchema = field["schema"]
        self.paths = field_paths(name, field, record.config)
        self.path = own_path(self.paths)
        self.key = self.path[0]
        self.has_default = self.schema["type"] == "default" and (
            "default" in self.schema or "default_factory" in self.schema
        )
        self.is_required = not self.has_default and field.get("required", record.schema.get("total", True))
        # A dataclass ignores what the reply says of a field with `init=False`.
        self.is_ignored = field.get("init") is False
        self._record = record

    @functools.cached_property
    def readers(self) -> list[Reader]:
        """Those of the value under `key`. The further steps of an `AliasPath` count as containers."""
        schema = self.schema
        for step in reversed(self.path[1:]):
            if isinstance(step, int):
                schema = {"type": "list", "items_schema": schema}
            else:
                schema = {"type": "typed-dict", "total": False, "fields": {step: {"schema": schema}}}
        return self._record.below(schema)

    @functools.cached_property
    def tags(self) -> list[Any] | None:
        """Its values, if it is a `Literal`."""
        if any(reader.kind != "literal" for reader in self.readers):
            return None
        values = [value for reader in self.readers for value in reader.schema["expected"]]
        return [value.value if isinstance(value, enum.Enum) else value for value in values]


class Reader:
    """A core schema that reads a JSON value itself, without the unions and validators around it."""

    def __init__(self, schema: CoreSchema, config: Config, cls: type | None, readers: Readers) -> None:
        self.schema, self.config, self.cls, self._readers = schema, config, cls, readers
        self.kind: str = schema["type"]
        self.is_record = self.kind in ("model-fields", "typed-dict", "dataclass-args")
        self.keeps_extras = "allow" in (schema.get("extra_behavior"), config.get("extra_fields_behavior"))
        self.strips = string_option(schema, config, "strip_whitespace")
        cases = (("to_lower", str.lower), ("to_upper", str.upper))
        self.changes_case = next((change for name, change in cases if string_option(schema, config, name)), None)
        self.fields: list[Field] = []
        if self.kind == "dataclass-args":
            self.fields = [Field(field["name"], field, self) for field in schema["fields"]]
        elif self.is_record:
            self.fields = [Field(name, field, self) for name, field in schema["fields"].items()]
        self.positions, self._rest = _items(schema)

    @property
    def takes_any_key(self) -> bool:
        if self.is_record:
            return self.keeps_extras
        return "values_schema" in self.schema or self.kind in ("dict", "any", "function-plain")

    def key(self, written: str) -> str:
        """A key of a dict, as its type strips it or changes its case."""
        for reader in self._key_readers:
            written = written.strip() if reader.strips else written
            written = reader.changes_case(written) if reader.changes_case else written
        return written

    @property
    def changes_keys(self) -> bool:
        return any(reader.strips or reader.changes_case for reader in self._key_readers)

    @property
    def parses_keys(self) -> bool:
        return self.changes_keys or self.schema.get("keys_schema", _ANY)["type"] not in ("str", "any")

    @property
    def has_spelt_keys(self) -> bool:
        return self.schema.get("keys_schema", _ANY)["type"] in ("int", "bool")

    @property
    def parses_items(self) -> bool:
        """Whether it is a set that could read two different items as one."""
        if self.kind not in ("set", "frozenset"):
            return False
        items = self.schema.get("items_schema", _ANY)
        return items["type"] not in ("str", "int") or any(each.strips or each.changes_case for each in self.item(0))

    def merges_items(self, items: list[Any], context: Any) -> bool:
        """Whether two of a set's items are equal once the type has parsed them."""
        for validator in self._item_validators:
            try:
                parsed = validator.validate_json(dumps(items), context=context)
                return len(set(parsed)) < len(parsed)
            except ValidationError:
                # The type reports that itself.
                return False
            except Exception:
                # The author's validator needs the rest of its model, so the items are parsed without it.
                continue
        return False

    @functools.cached_property
    def _item_validators(self) -> list[SchemaValidator]:
        schemas = [self.schema.get("items_schema", _ANY), *(reader.schema for reader in self.item(0))]
        return [self._readers.validator({"type": "list", "items_schema": items}, self.config) for items in schemas]

    def lost_keys(self, keys: list[str], context: Any) -> list[str]:
        """Those of a dict's keys that a later one replaces, once the type has parsed them."""
        text = dumps({key: index for index, key in enumerate(keys)})
        for validator in self._key_validators:
            try:
                kept = set(validator.validate_json(text, context=context).values())
            except ValidationError:
                # The type reports that itself.
                return []
            except Exception:
                # The author's validator needs the rest of its model, so the keys are parsed without it.
                continue
            return [key for index, key in enumerate(keys) if index not in kept]
        return []

    @functools.cached_property
    def _key_validators(self) -> list[SchemaValidator]:
        schemas = [self.schema["keys_schema"], *(reader.schema for reader in self._key_readers)]
        return [self._readers.validator({"type": "dict", "keys_schema": keys}, self.config) for keys in schemas]

    @functools.cached_property
    def _key_readers(self) -> list[Reader]:
        return self.below(self.schema.get("keys_schema", _ANY))

    def below(self, schema: CoreSchema) -> list[Reader]:
        return self._readers.of(schema, self.config)

    def member(self, key: str | None) -> list[Reader]:
        own = [reader for field in self.fields if field.key == key for reader in field.readers]
        if own or not self.takes_any_key:
            return own
        return self.below(self.schema.get("values_schema") or self.schema.get("extras_schema") or _ANY)

    def item(self, index: int) -> list[Reader]:
        schemas = [self.positions[index]] if index < len(self.positions) else self._rest
        return [reader for schema in schemas for reader in self.below(schema)]


def _items(schema: CoreSchema) -> tuple[list[CoreSchema], list[CoreSchema]]:
    """The schemas of a list's first items, and those that any later item may have."""
    if schema["type"] == "tuple":
        fixed = schema.get("variadic_item_index", len(schema["items_schema"]))
        return schema["items_schema"][:fixed], schema["items_schema"][fixed:]
    if schema["type"] in ("named-tuple", "arguments"):
        return [field["schema"] for field in schema.get("fields") or schema.get("arguments_schema", ())], []
    return [], [schema.get("items_schema", _ANY)] if "items_schema" in schema or schema["type"] == "any" else []


class Readers:
    """Those of one type. Each is made once, so that a recursive type has a finite number."""

    def __init__(self, root: CoreSchema) -> None:
        self._definitions = {part["ref"]: part for part in running_parts(root) if "ref" in part}
        self._shared = root.get("definitions", [])
        self._made: dict[tuple[int, int], Reader] = {}

    def validator(self, schema: CoreSchema, config: Config) -> SchemaValidator:
        whole = {"type": "definitions", "schema": schema, "definitions": self._shared}
        return SchemaValidator(whole, dict(config))  # type: ignore[arg-type]

    def of(self, schema: CoreSchema, config: Config, cls: type | None = None) -> list[Reader]:
        kind, config = schema["type"], schema.get("config", config)
        if kind in ("model", "dataclass"):
            cls = schema["cls"]
        if kind == "definition-ref":
            inner = [self._definitions[schema["schema_ref"]]]
        elif kind == "union":
            inner = [choice[0] if isinstance(choice, tuple) else choice for choice in schema["choices"]]
        elif kind == "tagged-union":
            inner = [choice for choice in schema["choices"].values() if isinstance(choice, dict)]
        elif kind == "chain":
            inner = schema["steps"][:1]
        elif _INNER.get(kind, "schema") in schema:
            inner = [schema[_INNER.get(kind, "schema")]]
        else:
            key = (id(schema), id(config))
            return [self._made.get(key) or self._made.setdefault(key, Reader(schema, config, cls, self))]
        return list(dict.fromkeys(reader for part in inner for reader in self.of(part, config, cls)))
