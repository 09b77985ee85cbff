"""Runs a contract's Python rules and its model on the values that the native half picks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._errors import RuleError
from ._json import dumps, loads
from ._native import Handle, Report
from ._rules import Rule, verdicts
from ._waiting import CannotWait, Waiter

if TYPE_CHECKING:
    from ._model import Model


class Judge:
    """Belongs to one call. The rules are numbered in order, and the model comes after them."""

    def __init__(self, rules: Sequence[tuple[Rule, bool]], model: Model | None, params: Any, waiter: Waiter) -> None:
        self._rules, self._model, self._params, self._waiter = rules, model, params, waiter
        self._instance: Any = None

    def value(self, json: Any) -> Any:
        """The value of the last reply, given that it was valid."""
        return self._instance if self._model else json

    async def check(self, handle: Handle, reply: str) -> Report[Any]:
        judged = handle.judged(await self.verdicts(handle.sites(reply)))
        return judged.check_as(reply, self._instance) if self._model else judged.check(reply)

    async def verdicts(self, sites: list[tuple[int, str, bool]]) -> str:
        self._instance = None
        # One at a time, since rules tend to share a database connection.
        found = [
            await self._apply(*self._rules[number], text) if number < len(self._rules) else self._validate(text, sound)
            for number, text, sound in sites
        ]
        return dumps(found)

    async def _apply(self, rule: Rule, takes_params: bool, text: str) -> list[dict[str, Any]]:
        extra = {"params": self._params or {}} if takes_params else {}
        try:
            return verdicts(await self._waiter.settle(rule.function(loads(text), **extra)), rule.id)
        except CannotWait:
            raise
        except Exception as error:
            raise RuleError(f"the rule `{rule.id}` raised {error!r}") from error

    def _validate(self, text: str, is_sound: bool) -> list[dict[str, Any]]:
        assert self._model
        try:
            self._instance, faults = self._model.validate(text, self._params)
        except Exception as error:
            if is_sound:
                raise RuleError(f"a validator of {self._model.name} raised {error!r}") from error
            # The reply fails anyway, and a validator need not cope with what the schema rules out.
            return []
        return faults
