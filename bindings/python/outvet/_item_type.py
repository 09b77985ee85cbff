"""Finds the type of the items of one list in a Pydantic type."""

from __future__ import annotations

import dataclasses
from collections import abc, deque
from types import GenericAlias, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, RootModel, TypeAdapter
from typing_extensions import is_typeddict

_LISTS = (list, set, frozenset, deque, abc.Sequence, abc.Iterable, abc.Generator)


def list_adapter(given: Any, keys: list[str]) -> TypeAdapter[Any] | None:
    """An adapter for a plain list of those items, with the config that they are read under."""
    kind: Any
    kind, config = (given._type, given._config) if isinstance(given, TypeAdapter) else (given, None)
    while True:
        origin = get_origin(kind)
        arguments = get_args(kind)
        members = [member for member in arguments if member is not type(None)]
        config = getattr(kind, "model_config", getattr(kind, "__pydantic_config__", config))
        if origin is Annotated or (origin in (Union, UnionType) and len(members) == 1):
            kind = members[0]
        elif not keys and arguments and (origin in _LISTS or (origin is tuple and arguments[-1] is ...)):
            plain: Any = GenericAlias(list, arguments[0])
            return TypeAdapter(plain, config=config)
        elif origin or not isinstance(kind, type):
            return None
        elif issubclass(kind, RootModel):
            kind = _field_types(kind).get("root")
        elif keys:
            kind = _field_types(kind).get(keys[0])
            keys = keys[1:]
        else:
            return None


def _field_types(kind: type) -> dict[Any, Any]:
    if issubclass(kind, BaseModel):
        fields = kind.model_fields.items()
        return {
            field.alias or name: field.annotation for name, field in fields if field.validation_alias == field.alias
        }
    try:
        return get_type_hints(kind, include_extras=True) if is_typeddict(kind) or dataclasses.is_dataclass(kind) else {}
    except NameError:
        return {}
