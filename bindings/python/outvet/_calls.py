"""What `check_call` and `check_calls` take: arguments, conversations and definitions of tools."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ._clients import without_objects
from ._json import dumps
from ._native import tools_of_request

# The text that the model wrote, or what an SDK has made of it.
Arguments = str | Mapping[str, Any]
# A list of dicts or of an SDK's objects, a request body, or the JSON text of either.
Messages = str | Iterable[Any] | Mapping[str, Any]
# A list of definitions, an object with `tools`, or the JSON text of either.
Tools = str | Iterable[Any] | Mapping[str, Any]

_TOOL_FIELDS = ("tools", "functions", "config")


def as_text(given: Any) -> str:
    return given if isinstance(given, str) else dumps(without_objects(given))


def tools_in(messages: Messages) -> str | None:
    """The definitions in a request body, as JSON."""
    if isinstance(messages, Mapping):
        return tools_of_request(as_text({field: messages[field] for field in _TOOL_FIELDS if field in messages}))
    return tools_of_request(messages) if isinstance(messages, str) else None
