"""A Pydantic type, as a schema and as a validator. Pydantic is imported only through this module."""

from __future__ import annotations

import functools
import re
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ._defaults import Completed
from ._errors import ContractError, RuleError
from ._input import Input
from ._item_type import list_adapter
from ._json import dumps, loads_digits
from ._lazy import USE_A_RULE, Finisher, is_async, plain_classes
from ._model_schema import TypeSchema
from ._native import Handle, Pending, Report, is_plain_data
from ._ordinary import OrdinaryReplies
from ._places import ABSENT, Places, lookup
from ._readers import Path, is_pydantics, running_parts
from ._records import Issue, Repair
from ._rules import Verdict
from ._schemas import Schema, close, relax
from ._second_names import with_schemas_keys
from ._waiting import CannotWait

# Checks JSON by the contract, with its schema rewritten. It gives the report, and the JSON as it was repaired.
Recheck = Callable[[Callable[[Schema], None], str], Awaitable[tuple[Report[Any], str]]]

# As in outvet's own feedback, a pattern of over 60 characters is not repeated. The schema has it.
_LONGEST_PATTERN_MESSAGE = len("String should match pattern ''") + 60


class Model:
    def __init__(self, given: Any, is_beside_schema: bool = False) -> None:
        self.given = given
        # The contract has a schema of its own, which has to hold as well as the type's.
        self.is_beside_schema = is_beside_schema
        self._adapter = given if isinstance(given, TypeAdapter) else TypeAdapter(given)
        schema = TypeSchema(self._adapter)
        self.schema = schema.json
        self.name: str = self.schema.get("title") or _name_of(given)
        self._root = Places(schema).root
        parts = list(running_parts(schema.core))
        authors = [part for part in parts if _runs_authors_code(part)]
        _refuse_async(self.name, authors)
        self._may_be_lazy = bool(authors) or any(part["type"] == "generator" for part in parts)
        self._leaves, self._models = plain_classes(parts)
        self._may_omit_items = any(part.get("on_error") == "omit" for part in parts)
        self._has_aliases = any("validation_alias" in part for part in parts)
        self._has_raw_validators = any(map(_sees_raw_input, authors))
        # Whether the contract has rules, vocabularies or evidence, which then apply to the defaults too.
        self.has_rules = True
        # No evidence is looked for in a default of the wrong type, so such a one is then a fault.
        self.has_evidence = False
        functions = [function for part in authors for function in _functions(part) if not is_pydantics(function)]
        names = [f"`{getattr(function, '__name__', type(function).__name__)}`" for function in functions]
        # What a contract's file cannot hold.
        self.unsaved = [f"{self.name}'s function {name}" for name in dict.fromkeys(names)]
        if schema.leaves_checks_to_type or any(map(_has_unstated_check, parts)):
            self.unsaved.append(f"the checks of {self.name} that JSON Schema cannot state")
        if is_beside_schema:
            self.unsaved.append(f"the schema of {self.name}")

    def begin_check(self, handle: Handle, reply: str, context: Any) -> Report[Any] | Pending:
        """Ends the check of an ordinary reply at once. The contract has the type's schema, and no rule in Python."""
        return handle.check_as_type(reply, self._ordinary_if_sound, self._judge_ordinary, context)

    def crash(self, error: Exception) -> RuleError:
        return RuleError(f"a validator of {self.name} raised {error!r}")

    async def validate(self, text: str, context: Any, recheck: Recheck | None) -> tuple[Any, list[Verdict]]:
        """The instance, and what was found. Without `recheck`, the reply is known to fail."""
        if self._ordinary.passes_with_short_numbers(text):
            return self._build(text, context)
        read = functools.partial(Input, self._root, has_raw_validators=self._has_raw_validators)
        given = first = read(text)
        if given.needs_check and not given.errors and recheck:
            report, text = await recheck(close, read(text, quotes_decimals=False).text)
            if not report.valid:
                return None, [_repeat(error) for error in report.errors]
            given = read(text)
        if recheck:
            given.refuse_lost_keys(context)
            given.refuse_lost_items(context)
        if given.errors:
            return None, given.errors
        instance, faults = self._build(given.text, context)
        may_differ = given.is_contested or given.may_convert_numbers or self._may_omit_items
        if (self.has_rules or may_differ) and recheck and not faults:
            completed = Completed(self._root, text, instance)
            faults = [_dropped(path) for path in completed.dropped if given.is_contested]
            faults += map(_shortened, completed.shortened)
            faults += map(_converted, completed.converted)
            if self.has_rules and not faults:
                faults = await _check_completed(completed, text, recheck, self.is_beside_schema or self.has_evidence)
        return instance, faults + first.warnings

    def faults_in(self, report: Report[Any]) -> list[Verdict]:
        """Those in a report by the type's own schema. No repair of that check reaches the value."""
        return [*map(_repeat, report.errors), *(_unofficial(name, []) for name in report.repairs)]

    def of_items(self, keys: list[str]) -> Model | None:
        adapter = list_adapter(self.given, keys)
        return Model(adapter, is_beside_schema=True) if adapter else None

    def with_schemas_keys(self, reply: str) -> str:
        return with_schemas_keys(self._root, reply) if self._has_aliases else reply

    @functools.cached_property
    def _ordinary(self) -> Handle:
        schema = self._ordinary_replies.schema
        return Handle(dumps({"text": dumps(schema)})).with_settings('{"repairs": "off"}')

    @functools.cached_property
    def _ordinary_if_sound(self) -> Handle | None:
        return None if self._ordinary_replies.is_implied else self._ordinary

    @functools.cached_property
    def _ordinary_replies(self) -> OrdinaryReplies:
        return OrdinaryReplies(self._root, has_rules=self.has_rules, has_raw_validators=self._has_raw_validators)

    def _judge_ordinary(self, text: str, context: Any) -> tuple[Any, str | None]:
        try:
            instance, faults = self._build(text, context)
        except (RuleError, CannotWait):
            raise
        except Exception as error:
            raise self.crash(error) from error
        return instance, dumps([faults]) if faults else None

    def _build(self, text: str, context: Any) -> tuple[Any, list[Verdict]]:
        """JSON mode is the one in which a strict model takes a date as a string."""
        try:
            instance = self._adapter.validator.validate_json(text, context=context)
        except ValidationError as error:
            return None, _verdicts([((), error)], text)
        if not self._may_be_lazy or is_plain_data(instance, self._leaves, self._models, 4 * len(text)):
            return instance, []
        finisher = Finisher()
        instance = finisher.finish(instance)
        return instance, _verdicts(finisher.failures, text) if finisher.failures else []


async def _check_completed(completed: Completed, written: str, recheck: Recheck, holds_schema: bool) -> list[Verdict]:
    if completed.unchecked:
        return [_unchecked(path) for path in completed.unchecked]
    if completed.text is None:
        return []
    report, _ = await recheck(relax, completed.text)
    filled = ", ".join(map(dumps, completed.filled))
    advice = [f"A field that is left out takes its default. Give a value for {filled}."] if filled else []
    # Pydantic does not hold a default to its field's own schema either.
    errors = [error for error in report.errors if error.stage != "schema" or error.type == "limit_exceeded"]
    if holds_schema:
        # The reply has no such key, so it is a default of the type's that the contract does not know.
        errors = [error for error in report.errors if error.type != "extra_forbidden"]
    if report.review:
        # A person is asked only about what the reply says, so a default may not be what needs approval.
        asked = [(issue.rule, issue.path) for issue in (await recheck(relax, written))[0].review]
        errors += [issue for issue in report.review if (issue.rule, issue.path) not in asked]
    verdicts = [_repeat(error, *advice) for error in errors]
    verdicts += [_repeat(issue) | {"warning": True} for issue in report.warnings if issue.type == "no_evidence"]
    names = [repair for repair in report.repairs if repair.type == "vocabulary"]
    verdicts += [_unofficial(name, advice) for name in names if name.written in completed.default_texts]
    if completed.has_secret:
        # The error's own words may quote the secret, and they would be sent to the model.
        unquoted = {"message": "This is not accepted once the defaults are filled in.", "suggestions": advice}
        return [verdict | unquoted for verdict in verdicts]
    return verdicts


def _unchecked(path: Path) -> Verdict:
    message = "This field's default cannot be checked against the rules."
    return {"message": message, "suggestions": ["Give it a value."], "path": list(path)}


def _unofficial(name: Repair, advice: list[str]) -> Verdict:
    message = f"{dumps(name.written)} is not the official form, {dumps(name.value)}."
    return {"message": message, "suggestions": advice, "at": name.path, "last_resort": True}


def _shortened(path: Path) -> Verdict:
    return {"message": "An item here would be lost: it is not valid, or its key repeats another.", "path": list(path)}


def _converted(path: Path) -> Verdict:
    return {"message": "This number would be read as a date, a time or a boolean.", "path": list(path)}


def _dropped(path: Path) -> Verdict:
    message = f"The key {dumps(path[-1])} would be lost: this object is read as a kind that has no such field."
    return {"message": message, "suggestions": ["Use only the fields of one kind of object."], "path": list(path)}


def _repeat(error: Issue, *advice: str) -> Verdict:
    suggestions = [*error.suggestions, *advice]
    return {
        "message": error.message,
        "suggestions": suggestions,
        "at": error.path,
        "rule": error.rule,
        "last_resort": True,
    }


def _functions(part: Any) -> list[Any]:
    """Those that a part of a core schema calls."""
    found = [part.get("discriminator"), part.get("default_factory")]
    if part["type"].startswith("function-"):
        found.append(part["function"]["function"])
    if part.get("post_init"):
        found.append(getattr(part["cls"], "model_post_init" if part["type"] == "model" else "__post_init__", None))
    if part.get("custom_init"):
        found.append(part["cls"].__init__)
    return [function for function in found if callable(function) and function not in (list, dict, set)]


def _runs_authors_code(part: Any) -> bool:
    return any(is_async(function) or not is_pydantics(function) for function in _functions(part))


def _has_unstated_check(part: Any) -> bool:
    """Such as that a date is in the past, or within bounds."""
    is_time = part["type"] in ("date", "datetime", "time", "timedelta")
    return (is_time and bool(part.keys() & {"now_op", "ge", "gt", "le", "lt"})) or (
        part["type"] == "uuid" and "version" in part
    )


def _sees_raw_input(part: Any) -> bool:
    is_early = part["type"] in ("function-before", "function-wrap", "function-plain", "tagged-union")
    return is_early or bool(part.get("custom_init"))


def _refuse_async(name: str, parts: list[Any]) -> None:
    for function in (function for part in parts for function in _functions(part)):
        if is_async(function):
            error = ContractError(f"`{getattr(function, '__name__', function)}` of {name} is async. {USE_A_RULE}")
            error.problems = [{"message": str(error)}]
            raise error


def _name_of(given: Any) -> str:
    """`list[app.Finding]` is `list_Finding`."""
    return "value" if isinstance(given, TypeAdapter) else "_".join(re.findall(r"\w+(?![\w.])", repr(given)))


def _verdicts(failures: list[tuple[Path, Exception]], text: str) -> list[Verdict]:
    shape = loads_digits(text)
    verdicts = []
    for path, error in failures:
        faults: list[Any] = []
        if isinstance(error, ValidationError):
            faults = error.errors(include_url=False, include_input=False, include_context=False)
        for fault in faults or [{"loc": (), "type": "value_error", "msg": str(error)}]:
            verdicts.append(_verdict(fault, (*path, *fault["loc"]), shape))
    return verdicts


def _verdict(fault: Any, location: Path, value: Any) -> Verdict:
    path = []
    # A location also names the members of unions, which are not in the reply.
    for place, step in enumerate(location, 1):
        if (part := lookup(value, (step,))) is not ABSENT:
            path.append(step % len(value) if isinstance(step, int) else step)
            value = part
        elif place == len(location) and fault["type"].startswith("missing"):
            path.append(step)
    if fault["type"] == "string_pattern_mismatch" and len(fault["msg"]) > _LONGEST_PATTERN_MESSAGE:
        return {"message": "This does not have the form that the schema gives for this value.", "path": path}
    return {"message": fault["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, "), "path": path}
