"""Makes a language model's JSON safe to act on.

A value comes out only if it satisfies the whole contract, and no repair guesses. Start from `Contract`.
"""

from ._attachment import Attachment
from ._calibrate import Calibration, calibrate
from ._contract import Contract
from ._errors import (
    BudgetError,
    ContractError,
    Error,
    ExhaustedError,
    FilteredError,
    ParamsError,
    ProviderError,
    RefusedError,
    ReviewError,
    RuleError,
    RunError,
    TruncatedError,
    UsageError,
)
from ._evidence import Evidence
from ._extraction import ExtractedRecord, Extraction
from ._native import VERSION as _VERSION
from ._native import Report
from ._records import Attempt, CheckedCall, Event, Issue, Repair, Request, Result, Span, Usage
from ._rules import Rule, Violation, rule

__version__ = _VERSION

__all__ = [
    "Attachment",
    "Attempt",
    "BudgetError",
    "Calibration",
    "CheckedCall",
    "Contract",
    "ContractError",
    "Error",
    "Event",
    "Evidence",
    "ExhaustedError",
    "ExtractedRecord",
    "Extraction",
    "FilteredError",
    "Issue",
    "ParamsError",
    "ProviderError",
    "RefusedError",
    "Repair",
    "Report",
    "Request",
    "Result",
    "ReviewError",
    "Rule",
    "RuleError",
    "RunError",
    "Span",
    "TruncatedError",
    "Usage",
    "UsageError",
    "Violation",
    "calibrate",
    "rule",
]

# Tracebacks and pickles then hold the public names, not those of the private modules.
for _name in __all__:
    if _name != "Report":
        globals()[_name].__module__ = __name__
