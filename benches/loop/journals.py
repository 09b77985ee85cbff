"""Files of finished runs, in the form of `outvet eval --out`."""

import json
from pathlib import Path
from typing import Any


def read(journal: Path) -> dict[tuple[str, int], Any]:
    """The latest run of each prompt and seed. A line that an interruption cut off has no closing brace."""
    lines = journal.read_text().splitlines() if journal.exists() else []
    return {(run["id"], run["seed"]): run for run in (json.loads(line) for line in lines if line.endswith("}"))}


def append(journal: Path, run: dict[str, Any]) -> None:
    with journal.open("a") as file:
        file.write("\n" + json.dumps(run))
