"""Runs each system on the receipts, and prints the table. `run.sh` sets up and calls it."""

import argparse
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import judge
import names
import receipts
import yaml  # type: ignore[import-untyped]
from extractors import MAX_TOKENS, PEERS, TEMPERATURE
from loop.journals import append, read
from receipts import Receipt

OUTVET = os.environ.get("OUTVET", "target/release/outvet")
CONCURRENCY, SEED = 8, 1

# The strategies of `outvet eval`. "schema" also has the contract's evidence taken out.
STRATEGIES = {
    "outvet": "full",
    "schema": "full",
    "refusal": "no-candidate-schema+no-candidate-lists+no-evidence-hint",
    "lists": "no-candidate-schema+no-evidence-hint",
    "grammar": "no-candidate-lists+no-evidence-hint",
}


def run_outvet(system: str, contract: dict[str, Any], sample: list[Receipt], journal: Path, url: str) -> None:
    path = journal.with_suffix(".contract.json")
    path.write_text(
        json.dumps({key: part for key, part in contract.items() if (system, key) != ("schema", "evidence")})
    )
    flags = {"model": "llama-cpp", "base-url": url, "strategy": STRATEGIES[system], "seed": SEED, "out": journal}
    flags |= {"temperature": TEMPERATURE, "max-output-tokens": MAX_TOKENS, "concurrency": CONCURRENCY}
    command = [OUTVET, "eval", str(path), "-", *(f"--{name}={value}" for name, value in flags.items())]
    prompts = "\n".join(json.dumps({"id": receipt["id"], "prompt": receipt["text"]}) for receipt in sample)
    subprocess.run(command, input=prompts, text=True, check=True, stdout=subprocess.DEVNULL)


def run_peer(peer: str, contract: dict[str, Any], sample: list[Receipt], journal: Path, url: str) -> None:
    done = read(journal)
    missing = [receipt for receipt in sample if (receipt["id"], SEED) not in done]
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        runs = pool.map(lambda receipt: PEERS[peer](url, contract, receipt["text"]), missing)
        for receipt, run in zip(missing, runs, strict=True):
            append(journal, run | {"id": receipt["id"], "seed": SEED})


def right_at_first(gold: dict[str, Any], run: dict[str, Any]) -> int:
    """The right fields of the first reply, before anything is refused."""
    try:
        return sum(judge.right_fields(gold, json.loads(run["attempts"][0]["reply"])))
    except json.JSONDecodeError:
        return 0


def row(system: str, sample: list[Receipt], journal: Path) -> list[str]:
    done = read(journal)
    runs = [(receipt["gold"], done[receipt["id"], SEED]) for receipt in sample]
    accepted = [judge.right_fields(gold, run["value"]) for gold, run in runs if "value" in run]
    fields = len(accepted) * len(judge.FIELDS)
    wrong = [sum(not hits[column] for hits in accepted) for column in range(len(judge.FIELDS))]
    tokens = sum(sum(run["usage"].values()) for _, run in runs)
    return [
        f"{len(accepted)} of {len(sample)}",
        str(fields - sum(wrong)),
        f"{sum(wrong)} of {fields} ({sum(wrong) / max(fields, 1):.0%})",
        " / ".join(map(str, wrong)),
        str(sum(map(all, accepted))),
        f"{tokens / len(sample):,.0f}",
        "" if system == "langextract" else str(sum(right_at_first(gold, run) for gold, run in runs)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("systems", nargs="*", default=["outvet", *PEERS], help=", ".join([*STRATEGIES, *PEERS]))
    parser.add_argument("--url", required=True)
    parser.add_argument("--folder", type=Path, required=True, help="where finished runs are kept")
    parser.add_argument("--receipts", type=Path, default=Path("../shared/data/receipts/receipts.jsonl"))
    parser.add_argument("--count", type=int, default=receipts.REPORTED, help="how many receipts to take")
    parser.add_argument("--tuning", action="store_true", help="use the receipts that are not reported")
    parser.add_argument("--name-rule", action="store_true", help="say and check where a company's name ends")
    given = parser.parse_args()
    if unknown := set(given.systems) - {*STRATEGIES, *PEERS}:
        parser.error(f"unknown systems: {', '.join(sorted(unknown))}")

    folder = given.folder
    contract = yaml.safe_load((Path(__file__).parent / "contract.yaml").read_text())
    if given.name_rule:
        folder /= "name-rule"
        contract = names.added_to(contract)
    folder.mkdir(parents=True, exist_ok=True)
    sample = receipts.load(given.receipts, given.tuning)[: given.count]
    headings = ["System", "Accepted", "Right fields", "Wrong among accepted", "Wrong " + " / ".join(judge.FIELDS)]
    headings += ["Wholly right", "Tokens a receipt", "Right in the first reply"]
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for system in given.systems:
        journal = folder / f"{system}.jsonl"
        if system in PEERS:
            run_peer(system, contract, sample, journal, given.url)
        else:
            run_outvet(system, contract, sample, journal, given.url)
        print("| " + " | ".join([system, *row(system, sample, journal)]) + " |", flush=True)


if __name__ == "__main__":
    main()
