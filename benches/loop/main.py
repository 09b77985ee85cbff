"""Runs each system on the prompts, and prints the table. `run.sh` sets up and calls it."""

import argparse
import asyncio
import json
import os
import subprocess
from pathlib import Path

import judge
import peer_models
import peers
from journals import append, read
from prompts import MAKERS, Prompt, prompts

OUTVET = os.environ.get("OUTVET", "target/release/outvet")
TEMPERATURE, MAX_TOKENS, CONCURRENCY = 0.7, 400, 8


def path_of(contract: str) -> str:
    return str(Path(__file__).parent / f"contracts/{contract}.yaml")


def seeds(count: int) -> list[int]:
    """Those of `outvet eval --seed 1 --seeds COUNT`."""
    return [1 + 1000 * number for number in range(count)]


def run_outvet(strategy: str, contract: str, cases: list[Prompt], journal: Path, given: argparse.Namespace) -> None:
    flags = {"model": "llama-cpp", "base-url": given.url, "strategy": strategy, "seed": 1, "seeds": given.seeds}
    flags |= {"temperature": TEMPERATURE, "max-output-tokens": MAX_TOKENS, "concurrency": CONCURRENCY, "out": journal}
    command = [OUTVET, "eval", path_of(contract), "-", *(f"--{name}={value}" for name, value in flags.items())]
    subprocess.run(command, input="\n".join(map(json.dumps, cases)), text=True, check=True, stdout=subprocess.DEVNULL)


def system_prompt(contract: str, params: dict[str, str]) -> str:
    """outvet's instructions and hints. Each library presents the schema in its own way."""
    command = [OUTVET, "prompt", path_of(contract), *(f"--param={name}={value}" for name, value in params.items())]
    instructions, *_, hints = subprocess.check_output(command, text=True).strip().split("\n\n")
    return f"{instructions}\n\n{hints}"


async def run_peer(peer: str, contract: str, cases: list[Prompt], journal: Path, given: argparse.Namespace) -> None:
    done, slots = read(journal), asyncio.Semaphore(CONCURRENCY)

    async def one(case: Prompt, seed: int) -> None:
        params, sampling = case.get("params", {}), {"temperature": TEMPERATURE, "max_tokens": MAX_TOKENS, "seed": seed}
        async with slots:
            model, system = peer_models.model(contract, params), system_prompt(contract, params)
            run = await peers.run(peer, given.url, model, system, case["prompt"], sampling)
        append(journal, run | {"id": case["id"], "seed": seed})

    await asyncio.gather(
        *(one(case, seed) for case in cases for seed in seeds(given.seeds) if (case["id"], seed) not in done)
    )


def measure(system: str, given: argparse.Namespace) -> list[str]:
    runs, by_contract, invalid, hits = [], [], 0, []
    for contract in given.contracts:
        cases, journal = prompts(contract, not given.tuning), given.folder / f"{system}-{contract}.jsonl"
        if system in peers.PEERS:
            asyncio.run(run_peer(system, contract, cases, journal, given))
        else:
            run_outvet(system, contract, cases, journal, given)
        done = read(journal)
        own = [(case, done[case["id"], seed]) for case in cases for seed in seeds(given.seeds)]
        invalid += sum(
            "value" in run and not judge.is_valid(contract, run["value"], case.get("params")) for case, run in own
        )
        hits += [judge.matches(case["expected"], run.get("value")) for case, run in own]
        by_contract.append(str(sum("value" in run for _, run in own)))
        runs += [run for _, run in own]
    within = [sum("value" in run and len(run["attempts"]) <= most for run in runs) for most in (1, 2, 3)]
    tokens = sum(sum(run["usage"].values()) for run in runs)
    shares = [f"{count / len(runs):.0%}" for count in within]
    right = [f"{sum(map(all, hits)) / len(runs):.0%}", f"{sum(map(sum, hits)) / sum(map(len, hits)):.0%}"]
    return [system, *shares, " / ".join(by_contract), f"{tokens / max(within[2], 1):,.0f}", *right, str(invalid)]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "systems", nargs="*", default=["full", "resend", *peers.PEERS], help="peers, or outvet's strategies"
    )
    parser.add_argument("--url", required=True)
    parser.add_argument("--tuning", action="store_true", help="use the prompts that are not set aside")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--contracts", type=lambda names: names.split(","), default=list(MAKERS))
    parser.add_argument("--folder", type=Path, default=Path(".cache/loop/runs"), help="where finished runs are kept")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    headings = ["System", "Valid in 1", "In 2", "In 3", " / ".join(given.contracts), "Tokens per valid value"]
    headings += ["Wholly right", "Expected values right", "Invalid returned"]
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for system in given.systems:
        print("| " + " | ".join(measure(system, given)) + " |", flush=True)


if __name__ == "__main__":
    main()
