"""Runs a contract's Python rules and its model on the values that the native half picks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._errors import RuleError
from ._json import dumps, loads
from ._native import Handle, Pending, Report
from ._rules import Rule, Verdict, verdicts
from ._schemas import Schema, close
from ._waiting import CannotWait, Waiter

if TYPE_CHECKING:
    from ._model import Model

Site = tuple[int, str, bool]


class Variants:
    """A model's contract with its schema rewritten, for what the type reads otherwise than it was written."""

    def __init__(self, handle: Handle, settings: dict[str, Any], rules: list[Rule], model: Model | None) -> None:
        self._handle = handle
        self._rules = rules
        # The JSON is in the contract's shape, and defaults can make it longer than the reply was. Approval is
        # asked for by the check of the reply itself.
        self._settings = settings | {"provider": None, "max_reply_bytes": 1 << 30, "approved": True}
        self._made: dict[Callable[[Schema], None] | None, Handle] = {}
        # If the contract has a schema of its own: the type's schema without rules, as it is and closed.
        self.of_type: Handle | None = None
        self.of_closed_type: Handle | None = None
        if model and model.is_beside_schema:
            self._settings["repairs"] = "off"
            of_type = Handle(loads(handle.derive(dumps({"for_type": model.schema}))))
            self.of_type = self._rewritten(of_type, None)
            self.of_closed_type = self._rewritten(of_type, close)

    def _rewritten(self, handle: Handle, rewrite: Callable[[Schema], None] | None) -> Handle:
        if rewrite:
            origin = loads(handle.portable())
            document = loads(origin["text"])
            rewrite(document["schema"])
            handle = Handle(dumps(origin | {"text": dumps(document)}))
        return handle.with_settings(dumps(self._settings))

    def get(self, rewrite: Callable[[Schema], None] | None, params: Any) -> Handle:
        if rewrite not in self._made:
            handle = self._rewritten(self._handle, rewrite)
            for rule in self._rules:
                handle = handle.with_rule(rule.id, rule.at, False)
            self._made[rewrite] = handle.with_rule(handle.name, "$", True)
        return with_params(self._made[rewrite], params)


def with_params(handle: Handle, params: Any) -> Handle:
    return handle if params is None else handle.with_settings(f'{{"params":{params_as_json(handle, params)}}}')


def params_as_json(handle: Handle, params: Any) -> str:
    """What JSON cannot hold is for validators and functions alone, unless the contract declares it."""
    written = _json_or_none(params)
    if written is None:
        declared = loads(handle.derive('"param_names"'))
        if isinstance(params, Mapping):
            params = {key: value for key, value in params.items() if key in declared or _json_or_none({key: value})}
        elif not declared:
            params = {}
        written = dumps(params)
    return written


def _json_or_none(value: Any) -> str | None:
    try:
        return dumps(value)
    except (TypeError, RecursionError):
        return None


def sole_judge(model: Model | None, rules: Sequence[object]) -> Model | None:
    """The model, if the schema is its own and nothing else has to run in Python."""
    return model if model and not model.is_beside_schema and not rules else None


class Judge:
    """Belongs to one call. The rules are numbered in order, and the model comes after them."""

    def __init__(
        self,
        rules: Sequence[tuple[Rule, dict[str, Any]]],
        model: Model | None,
        variants: Variants,
        params: Any,
        context: Any,
        waiter: Waiter,
        handle: Handle,
    ) -> None:
        """`handle` has the call's parameters and sources."""
        self._handle = handle
        self._rules = rules
        self._model = model
        self._variants = variants
        self._params = params
        self._context = context
        self._waiter = waiter
        self._instance: Any = None
        # What the rules have said of this reply, so that a second check does not ask them the same again.
        self._said: dict[tuple[int, str], list[Verdict]] = {}

    def value(self, json: Any) -> Any:
        """The value of the last reply, given that it was valid."""
        return self._instance if self._model else json

    async def check(self, reply: str) -> Report[Any]:
        if not (model := sole_judge(self._model, self._rules)):
            return await self.resume(reply, self._handle.begin_check(reply))
        begun = model.begin_check(self._handle, reply, self._params if self._context is None else self._context)
        return await self.resume(reply, begun) if isinstance(begun, Pending) else begun

    async def resume(self, reply: str, pending: Pending) -> Report[Any]:
        sites = pending.sites()
        # The schema misses a required field that has a second name.
        if self._model and not all(is_sound for _, _, is_sound in sites):
            if (renamed := self._model.with_schemas_keys(reply)) != reply:
                pending = self._handle.begin_check(renamed)
                sites = pending.sites()
        found = await self.verdicts(sites)
        return pending.resume_as(found, self._instance) if self._model else pending.resume(found)

    async def verdicts(self, sites: list[Site]) -> str:
        self._instance = None
        self._said = {}
        found: list[list[Verdict]] = []
        crash = None
        # One at a time, since rules tend to share a database connection.
        for number, text, is_sound in sites:
            if number == len(self._rules):
                has_failed = crash is not None or any(map(_fails, found))
                found.append(await self._validate(text, is_sound, has_failed))
            elif crash is None:
                try:
                    found.append(await self._apply(number, text))
                except RuleError as error:
                    crash = error
                    found.append([])
            else:
                found.append([])
        # A rule need not cope with a value that the type rules out.
        if crash is not None and not (self._model and _fails(found[-1])):
            raise crash
        return dumps(found) if any(found) else str(found)

    async def _apply(self, number: int, text: str) -> list[Verdict]:
        rule, keywords = self._rules[number]
        given = {"params": self._params or {}, "context": self._context}
        extra = {name: default if given[name] is None else given[name] for name, default in keywords.items()}
        try:
            said = verdicts(await self._waiter.settle(rule.function(loads(text), **extra)), rule.id)
        except CannotWait:
            raise
        except Exception as error:
            raise RuleError(f"the rule `{rule.id}` raised {error!r}") from error
        if self._model:
            self._said[number, text] = said
        return said

    async def _validate(self, text: str, is_sound: bool, has_failed: bool) -> list[Verdict]:
        assert self._model
        recheck = self._recheck if is_sound and not has_failed else None
        of_type = self._variants.of_type
        if recheck and of_type and (faults := self._model.faults_in(of_type.check(text))):
            return faults
        context = self._params if self._context is None else self._context
        try:
            self._instance, faults = await self._model.validate(text, context, recheck)
        except (RuleError, CannotWait):
            raise
        except Exception as error:
            if is_sound:
                raise self._model.crash(error) from error
            # The reply fails anyway, and a validator need not cope with what the schema rules out.
            return []
        return faults

    async def _recheck(self, rewrite: Callable[[Schema], None], text: str) -> tuple[Report[Any], str]:
        closed = self._variants.of_closed_type
        if closed and rewrite is close and not (report := closed.check(text)):
            return report, text
        # A schema that is not the type's holds as it is written.
        handle = self._variants.get(None if closed else rewrite, self._params).with_sources_of(self._handle)
        found: list[list[Verdict]] = []
        checked = text
        pending = handle.begin_check(text)
        for number, site, _ in pending.sites():
            if number == len(self._rules):
                checked = site
                found.append([])
            elif (number, site) in self._said:
                found.append(self._said[number, site])
            else:
                found.append(await self._apply(number, site))
        return pending.resume(dumps(found)), checked


def _fails(found: list[Verdict]) -> bool:
    return any(not verdict.get("warning") for verdict in found)
