"""The receipts, split by a seed into those that are reported and those for tuning."""

import json
import random
from pathlib import Path
from typing import Any

SEED, REPORTED = 1, 100

Receipt = dict[str, Any]


def load(path: Path, tuning: bool) -> list[Receipt]:
    """A line is {id, text, gold: {company, date_iso, total}}. One without `date_iso` cannot be judged."""
    lines = path.read_text().splitlines()
    receipts = [receipt for receipt in map(json.loads, lines) if receipt["gold"]["date_iso"]]
    random.Random(SEED).shuffle(receipts)
    return receipts[REPORTED:] if tuning else receipts[:REPORTED]
