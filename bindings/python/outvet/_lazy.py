"""Pydantic leaves some validation for later, or for never. All of it has to run before a reply is called valid."""

from __future__ import annotations

import dataclasses
import inspect
import io
from collections import deque
from collections.abc import Awaitable, Coroutine, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import BaseModel, RootModel

from ._readers import CoreSchema, Path

USE_A_RULE = "Pydantic cannot wait for it, so it would never run; make it an async rule, and pass it in `rules`"

_SIMPLE = frozenset({str, int, float, bool, type(None), bytes})


class Items(list[Any]):
    """The items of an `Iterable` or a `Generator`, all validated. It is a list, and `next` takes it too."""

    _taken = 0

    def __next__(self) -> Any:
        if self._taken >= len(self):
            raise StopIteration
        self._taken += 1
        return self[self._taken - 1]


def is_async(function: Any) -> bool:
    candidates = [function, inspect.unwrap(function), type(function).__call__] if callable(function) else []
    return any(inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in candidates)


def plain_classes(parts: list[CoreSchema]) -> tuple[frozenset[type], frozenset[type]]:
    """For `is_plain_data`: classes that `Finisher` leaves alone, and those whose fields and extras it looks at."""
    looked_into = (dict, list, deque, tuple, set, frozenset, Iterator, Awaitable)
    enums = [part["cls"] for part in parts if part["type"] == "enum"]
    plain_enums = [cls for cls in enums if not issubclass(cls, looked_into) and not dataclasses.is_dataclass(cls)]
    models = [part["cls"] for part in parts if part["type"] == "model" and issubclass(part["cls"], BaseModel)]
    return frozenset([bytes, date, datetime, time, timedelta, Decimal, UUID, *plain_enums]), frozenset(models)


class Finisher:
    """Runs the iterators in an instance to their end, and puts their items in their place."""

    def __init__(self) -> None:
        # Each is the path of an iterator, and what it raised.
        self.failures: list[tuple[Path, Exception]] = []
        # Each part and what took its place, since a validator may have put one in two places, or in itself.
        self._seen: dict[int, tuple[Any, Any]] = {}

    def finish(self, value: Any, path: Path = ()) -> Any:
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        self._seen[id(value)] = (value, value)
        done = self._finish(value, path)
        if done is not value:
            self._seen[id(value)] = (value, done)
        return done

    def _finish(self, value: Any, path: Path) -> Any:
        if isinstance(value, BaseModel):
            self._fields(value, value.__dict__, path)
            if value.__pydantic_extra__:
                self._members(value.__pydantic_extra__, value.__pydantic_extra__.items(), path)
        elif isinstance(value, dict):
            self._members(value, value.items(), path)
        elif isinstance(value, (list, deque)):
            self._members(value, enumerate(value), path)
        elif isinstance(value, (tuple, set, frozenset)):
            return self._frozen(value, path)
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            self._fields(
                value, {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}, path
            )
        elif isinstance(value, Iterator) and not isinstance(value, io.IOBase):
            return self._drain(value, path)
        elif isinstance(value, Awaitable):
            if isinstance(value, Coroutine):
                value.close()
            raise TypeError(f"the validator is async. {USE_A_RULE}")
        return value

    def _fields(self, owner: Any, fields: dict[str, Any], path: Path) -> None:
        for name, part in list(fields.items()):
            if not _is_flat(part) and (done := self.finish(part, (*path, *_key(owner, name)))) is not part:
                # Assignment would run the validators again, or fail on a frozen class.
                object.__setattr__(owner, name, done)

    def _members(self, container: Any, members: Iterable[tuple[Any, Any]], path: Path) -> None:
        for key, part in list(members):
            if not _is_flat(part) and (done := self.finish(part, (*path, key))) is not part:
                container[key] = done

    def _frozen(self, container: Any, path: Path) -> Any:
        parts = list(container)
        self._members(parts, enumerate(parts), path)
        if all(done is part for done, part in zip(parts, container, strict=True)):
            return container
        return getattr(container, "_make", type(container))(parts)

    def _drain(self, iterator: Iterator[Any], path: Path) -> Items:
        items = Items()
        try:
            items.extend(iterator)
        except (ValueError, AssertionError) as error:
            self.failures.append((path, error))
        self._members(items, enumerate(items), path)
        return items


def _is_flat(value: Any) -> bool:
    """Whether it plainly holds nothing lazy, as most parts do not. `isinstance` is slow on a model's class."""
    kind = type(value)
    if kind in _SIMPLE:
        return True
    if kind is list:
        return _SIMPLE.issuperset(map(type, value))
    is_plain_model = BaseModel in kind.__mro__ and not value.__pydantic_extra__
    return is_plain_model and _SIMPLE.issuperset(map(type, value.__dict__.values()))


def _key(owner: Any, name: str) -> Path:
    """Where a field is in the reply, for the usual kinds of alias."""
    if isinstance(owner, RootModel):
        return ()
    field = type(owner).model_fields.get(name) if isinstance(owner, BaseModel) else None
    return (field.validation_alias if field and isinstance(field.validation_alias, str) else name,)
