"""JSON text, to and from the native half, with every digit kept."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

from . import _native


class Digits(str):
    """A number as it was written."""


@functools.cache
def _codec() -> tuple[Callable[[str], Any], Callable[[Any], str]]:
    import json

    decoder = json.JSONDecoder(parse_float=_native.number, parse_int=_native.number)
    # With `ensure_ascii` a lone surrogate would be escaped, and not raise.
    return decoder.decode, json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def loads(text: str) -> Any:
    return _codec()[0](text)


def loads_digits(text: str) -> Any:
    """As `loads`, with each number as its `Digits`."""
    import json

    return json.loads(text, parse_float=Digits, parse_int=Digits)


def dumps(value: Any) -> str:
    if isinstance(value, Digits):
        return value
    if value is None or isinstance(value, (str, float)) or (isinstance(value, int) and value.bit_length() <= 64):
        return _codec()[1](value)
    if isinstance(value, Mapping):
        return "{" + ",".join([f"{_key(key)}:{dumps(member)}" for key, member in value.items()]) + "}"
    if isinstance(value, (Sequence, Set)) and not isinstance(value, (bytes, bytearray)):
        return "[" + ",".join([dumps(item) for item in value]) + "]"
    return dumps(_plain(value))


def _key(key: Any) -> str:
    text = dumps(key)
    if text.startswith(("[", "{")):
        raise TypeError(f"a {type(key).__name__} cannot be a key in JSON")
    return text if text.startswith('"') else f'"{text}"'


def _plain(value: Any) -> Any:
    import dataclasses
    import datetime
    import decimal
    import enum
    import os
    import uuid

    if isinstance(value, (int, decimal.Decimal)):
        number = decimal.Decimal(value)
        if not number.is_finite():
            raise ValueError(f"{number} is not a JSON number")
        return Digits(number)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (uuid.UUID, os.PathLike)):
        return str(value)
    if not isinstance(value, type):
        # Pydantic's JSON mode would turn a Decimal into a string.
        if hasattr(value, "model_dump"):
            return value.model_dump(by_alias=True)
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if core := sys.modules.get("pydantic_core"):
        return core.to_jsonable_python(value, fallback=_refuse)
    return _refuse(value)


def _refuse(value: Any) -> Any:
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
