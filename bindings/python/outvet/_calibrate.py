"""The threshold at which an extraction has a stated error rate."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from . import _native
from ._json import dumps, loads
from ._options import Path
from ._records import Record


class Calibration(Record):
    """What `outvet calibrate --json` prints. The first five are `None` if no threshold is shown to be good enough."""

    threshold: float | None
    accepted: float | None
    accepted_documents: float | None = None
    error: float | None
    error_bound: float | None
    labelled_documents: int
    labelled_fields: int
    labels_needed: int | None = None


def calibrate(folder: Path, *, max_error: float = 0.02, labels: Mapping[Any, Any] | None = None) -> Calibration:
    """Sets the threshold at which, with 95% confidence, at most `max_error` of the accepted fields are wrong.

    `labels` has the expected value for each id. Without it, the folder's reviews are the labels.
    """
    request = {"folder": os.fspath(folder), "max_error": max_error, "labels": labels}
    return Calibration(**loads(_native.calibrate(dumps(request))))
