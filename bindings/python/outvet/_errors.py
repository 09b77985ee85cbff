"""The exceptions. A bad reply to `check` is none of them: it is a report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from ._json import loads
from ._records import Attempt, Usage

if TYPE_CHECKING:
    from ._records import Cost


class Error(Exception):
    """The base of outvet's exceptions."""


class UsageError(Error, ValueError):
    """A mistake of the caller's. Each of `problems` has a `message`, and may have `suggestion`, `file` and `line`."""

    problems: Sequence[dict[str, Any]] = ()


class ContractError(UsageError):
    """The contract, or a file that it names, cannot be read or has a mistake."""


class ParamsError(UsageError):
    """A parameter is missing, misspelt or invalid."""


class RuleError(Error):
    """A rule or a validator raised an exception, which is the `__cause__`."""


class BudgetError(Error):
    """An extraction has stopped at its `total_cost_budget`. The same call goes on from there."""


class RunError(Error):
    """A run ended without a valid value."""

    outcome: ClassVar[str]
    attempts: list[Attempt]
    usage: Usage
    cost: Cost = None
    warnings: list[str]


class ExhaustedError(RunError):
    """Every attempt failed its check."""

    outcome = "exhausted"


class RefusedError(RunError):
    """The model refused."""

    outcome = "refused"


class FilteredError(RunError):
    """The provider's filter stopped the prompt or the reply."""

    outcome = "filtered"


class TruncatedError(RunError):
    """The reply was cut off."""

    outcome = "truncated"


class ReviewError(RunError):
    """The reply needs a person's approval. The last attempt's report has the reasons in `review`."""

    outcome = "review"


class ProviderError(RunError):
    """The provider failed. If a client of your own raised an exception, that is the `__cause__`."""

    outcome = "provider_error"


class UnknownReplyKeyError(ProviderError, TypeError):
    """A client of your own returned `text` beside a key that outvet does not know."""


def for_outcome(outcome: str) -> type[RunError]:
    kinds = (ExhaustedError, RefusedError, FilteredError, TruncatedError, ReviewError)
    return next((kind for kind in kinds if kind.outcome == outcome), ProviderError)


def run_error(
    kind: type[RunError], message: str, attempts: list[Attempt], usage: Usage, warnings: list[str]
) -> RunError:
    error = kind(message)
    error.attempts = attempts
    error.usage = usage
    error.warnings = warnings
    return error


def from_failure(failure: dict[str, Any]) -> Error:
    if failure["kind"] == "model":
        return run_error(ProviderError, failure["message"], [], Usage(input_tokens=0, output_tokens=0), [])
    if failure["kind"] == "budget":
        return BudgetError(failure["message"])
    kind = {"contract": ContractError, "params": ParamsError, "usage": UsageError}.get(failure["kind"])
    if kind is None:
        return Error(failure["message"])
    error = kind(failure["message"])
    error.problems = failure["problems"]
    return error


def from_native(text: str) -> Error:
    return from_failure(loads(text))
