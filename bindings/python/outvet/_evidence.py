"""The mark on a field whose value must stand in the source."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

MARK = "x-evidence"


class Evidence:
    """Marks a type, as in `Annotated[Decimal, Evidence(near=["total"])]`.

    The arguments are the keys of an entry of a contract's `evidence`.
    """

    def __init__(
        self,
        *,
        in_: str | Sequence[str] | None = None,
        near: str | Sequence[str] | None = None,
        as_: Literal["text", "number", "date", "time"] | None = None,
        dates: Literal["dmy", "mdy", "ymd"] | None = None,
        today: str | None = None,
        level: Literal["error", "warning"] | None = None,
    ) -> None:
        labels = [near] if isinstance(near, str) else near
        given = {"in": in_, "near": labels, "as": as_, "dates": dates, "today": today, "level": level}
        self._keys = {key: value for key, value in given.items() if value is not None}

    def __repr__(self) -> str:
        return f"Evidence({self._keys or ''})"

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return self._mark(handler(schema))

    def _mark(self, schema: dict[str, Any]) -> dict[str, Any]:
        earlier = schema.get(MARK)
        return schema | {MARK: (earlier if isinstance(earlier, dict) else {}) | self._keys or True}
