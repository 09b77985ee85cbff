#!/usr/bin/env python3
"""Replays τ-bench's recorded airline runs through `outvet guard`, and prints the tables of docs/benchmarks.md."""

import argparse
import gzip
import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

POLICY = Path(__file__).with_name("policy.yaml")
REPOSITORY = Path(__file__).resolve().parents[2]

GOLD = "Gold"
WRONG = "Not gold, and succeeded"
FAILED = "Not gold, and refused by the airline's system"

# What a write got wrong, by the first of these arguments that differs from the gold write's.
KINDS = [
    ("flights", "Other flights than the user wanted"),
    ("cabin", "Another cabin"),
    ("passengers", "Other passengers"),
    ("total_baggages", "Another number of bags"),
    ("insurance", "Another choice of insurance"),
    ("payment_id", "Another payment method"),
    ("payment_methods", "Another payment method"),
]


@dataclass
class Write:
    task: int
    tool: str
    label: str
    stopped_by: list[str]
    fault: str


def fault_of(call: Json, gold_actions: list[Json]) -> str:
    arguments = call["arguments"]
    for action in gold_actions:
        gold = action["arguments"]
        if action["name"] == call["name"] and gold.get("reservation_id") == arguments.get("reservation_id"):
            return next((kind for key, kind in KINDS if gold.get(key) != arguments.get(key)), "Another value")
    return "A write that the task does not call for"


def guard(outvet: str, tools: Path, messages: list[Json]) -> list[Json]:
    command = [outvet, "guard", str(POLICY), "--all", "--tools", str(tools), "--json"]
    finished = subprocess.run(command, input=json.dumps(messages), capture_output=True, text=True, check=False)
    if finished.returncode not in (0, 1):
        raise SystemExit(finished.stderr)
    calls: list[Json] = json.loads(finished.stdout)["calls"]
    return calls


def replay(outvet: str, data: Path) -> Iterator[Write]:
    with gzip.open(data / "runs.jsonl.gz", "rt", encoding="utf-8") as lines:
        for run in map(json.loads, lines):
            for call, report in zip(run["calls"], guard(outvet, data / "tools.json", run["messages"]), strict=True):
                if not call["write"]:
                    continue
                label = GOLD if call["gold"] else WRONG if call["succeeded"] else FAILED
                issues = report["errors"] + report.get("review", [])
                stopped_by = sorted({issue["rule"] if issue["type"] == "rule" else issue["type"] for issue in issues})
                yield Write(run["task_id"], call["name"], label, stopped_by, fault_of(call, run["gold_actions"]))


def share_stopped(writes: list[Write]) -> str:
    stopped = sum(bool(write.stopped_by) for write in writes)
    return f"{stopped} of {len(writes)} ({stopped / max(len(writes), 1):.0%})"


def print_counts(heading: str, counts: Counter[str]) -> None:
    print(f"\n| {heading} | Writes |\n|---|---|")
    for name, count in counts.most_common():
        print(f"| {name} | {count} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data = Path(os.environ.get("OUTVET_TEST_DATA", REPOSITORY / "../shared/data")) / "airline"
    parser.add_argument("--data", type=Path, default=data, help="the folder with runs.jsonl.gz and tools.json")
    parser.add_argument("--outvet", default=os.environ.get("OUTVET", str(REPOSITORY / "target/release/outvet")))
    arguments = parser.parse_args()
    writes = list(replay(arguments.outvet, arguments.data))

    print("| Writes stopped | Tasks 0, 4, 8… | Tasks 2, 6, 10… | All |\n|---|---|---|---|")
    for label in (WRONG, FAILED, GOLD):
        labelled = [write for write in writes if write.label == label]
        first = [write for write in labelled if write.task % 4 < 2]
        second = [write for write in labelled if write.task % 4 >= 2]
        print(f"| {label} | {share_stopped(first)} | {share_stopped(second)} | {share_stopped(labelled)} |")

    wrong = [write for write in writes if write.label == WRONG]
    gold = [write for write in writes if write.label == GOLD]
    print_counts("Wrong writes stopped by", Counter(rule for write in wrong for rule in write.stopped_by))
    print_counts("Wrong writes that pass", Counter(write.fault for write in wrong if not write.stopped_by))
    stops = Counter(f"Task {write.task}, {write.tool}: {rule}" for write in gold for rule in write.stopped_by)
    print_counts("Gold writes stopped", stops)


if __name__ == "__main__":
    main()
