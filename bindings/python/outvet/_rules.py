"""Rules that are Python functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ._records import Record

F = TypeVar("F", bound=Callable[..., Any])

# One fault, as the native half takes it.
Verdict = dict[str, Any]


class Violation(Record):
    """What a rule returns for a value that breaks it.

    `suggestions` has one entry for each way out. `field` moves the error to a child, or down a sequence of keys and
    indexes. A `warning` is reported without failing the reply.
    """

    def __init__(
        self,
        message: str,
        suggestions: str | Iterable[str] = (),
        field: str | int | Sequence[str | int] | None = None,
        *,
        warning: bool = False,
    ) -> None:
        self.message = message
        self.suggestions = [suggestions] if isinstance(suggestions, str) else list(suggestions)
        self.field = field
        self.warning = bool(warning)
        if not all(isinstance(text, str) for text in (message, *self.suggestions)):
            raise TypeError("a violation's message and suggestions must be strings")


class Rule(Record):
    """A function, sync or async, that is given the checked JSON at each match of the path `at`.

    It passes by returning `None` or `True`, and fails by returning `False`, a message, a `Violation`, or a list of
    those. If it has a parameter named `params` or `context`, it is given the request's.
    """

    def __init__(self, function: Callable[..., Any], *, at: str = "$", id: str | None = None) -> None:
        if not callable(function):
            raise TypeError(f"a rule is a dict, a function or a Rule, not a {type(function).__name__}")
        self.function = function
        self.at = at
        self.id: str = id or getattr(function, "__name__", type(function).__name__).strip("<>")


def rule(*, at: str = "$", id: str | None = None) -> Callable[[F], F]:
    """Gives a function the path and id of a `Rule`. It stays the same function, so it can be called and pickled."""

    def mark(function: F) -> F:
        function.__outvet_rule__ = {"at": at, "id": id}  # type: ignore[attr-defined]
        return function

    return mark


AnyRule = Mapping[str, Any] | Rule | Callable[..., Any]


def sort_rules(rules: Iterable[AnyRule]) -> tuple[list[Mapping[str, Any]], list[Rule]]:
    """Those for the contract's `rules` key, and those that Python has to run."""
    written: list[Mapping[str, Any]] = []
    functions: list[Rule] = []
    for given in rules:
        if isinstance(given, Mapping):
            written.append(given)
        else:
            functions.append(given if isinstance(given, Rule) else Rule(given, **getattr(given, "__outvet_rule__", {})))
    return written, functions


def keywords_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Which of `params` and `context` it takes, each with what it is given if the request has none."""
    import inspect

    try:
        _, *others = inspect.signature(function).parameters.values()
    except ValueError:
        # Some built-in functions have no signature.
        return {}
    defaults = {other.name: None if other.default is other.empty else other.default for other in others}
    return {name: defaults[name] for name in ("params", "context") if name in defaults}


def verdicts(returned: Any, rule_id: str) -> list[Verdict]:
    if returned is None or returned is True:
        return []
    if isinstance(returned, list):
        return [verdict for item in returned for verdict in verdicts(item, rule_id)]
    if returned is False or isinstance(returned, str):
        return [{"message": returned or f"This value breaks the rule `{rule_id}`."}]
    if not isinstance(returned, Violation):
        raise TypeError(f"a rule returns None, a bool, a message or a Violation, not a {type(returned).__name__}")
    field = returned.field
    path = [] if field is None else [field] if isinstance(field, (str, int)) else list(field)
    return [
        {"message": returned.message, "suggestions": returned.suggestions, "path": path, "warning": returned.warning}
    ]
