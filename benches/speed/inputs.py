"""The bytes that every checker is given."""

import gzip
import json
import os
import random
import subprocess
from pathlib import Path
from typing import Any

OUTVET = "target/release/outvet"
CONTRACTS = {"findings": "cases/findings.yaml", "budget": "cases/budget/allocation.yaml"}
ENGLISH = "The retention period of the invoices in section {} is not stated, and nobody is named to decide it"
JAPANESE = "第{}節では請求書の保存期間が定められておらず、誰が決めるのかも書かれていません"
BUDGET = {
    "weighted_categories": [{"name": "労務", "weight": 0.5}],
    "budget_allocation": {"targets": {"1": 400000, "4": 0, "7": 200000, "12": 0, "15": 0}},
    "budget_and_strategy": "検索広告に40万円、動画広告に20万円を配分します。",
}


def findings(count: int, title: str = ENGLISH, seed: int = 1) -> list[dict[str, Any]]:
    chance = random.Random(seed)
    made = []
    for number in range(count):
        severity = chance.choice(["critical", "high", "medium", "low"])
        blocking = severity == "critical" or (severity != "low" and chance.random() < 0.5)
        finding = {"title": title.format(number), "severity": severity, "confidence": chance.randint(50, 99) / 100}
        made.append(
            finding | {"blocking": blocking, "tags": chance.sample(["legal", "records", "billing", "scope"], 2)}
        )
    return made


def spoilt(made: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The last finding is at fault, so that a checker that stops at the first fault gains nothing."""
    return [*made[:-1], made[-1] | {"confidence": 92}]


def text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def plain_schema(contract: str) -> Any:
    """The contract's schema without outvet's extensions."""
    return json.loads(subprocess.check_output([OUTVET, "schema", CONTRACTS[contract], "--for", "local"]))


def replies() -> list[dict[str, Any]]:
    texts = {
        "0.2 KB": text(findings(1)),
        "4 KB": text(findings(20)),
        "208 KB": text(findings(1000)),
        "2 MB": text(findings(10_000)),
        "Fenced": f"```json\n{text(findings(20))}\n```",
        "Invalid": text(spoilt(findings(20))),
        "Japanese": text(findings(20, JAPANESE)),
        "Budget": text(BUDGET),
    }
    cases = []
    for name, reply in texts.items():
        contract = "budget" if name == "Budget" else "findings"
        case = {"name": name, "text": reply, "valid": name != "Invalid", "contract": contract}
        cases.append(case | {"path": CONTRACTS[contract], "schema": plain_schema(contract)})
    return cases


def real_schemas() -> list[dict[str, str]]:
    """Every twentieth schema that has a valid instance, with the first of those."""
    path = Path(os.environ.get("OUTVET_TEST_DATA", "../shared/data")) / "real-schemas.jsonl.gz"
    if not path.exists():
        print(f"There is no {path}, so the real schemas are left out.")
        return []
    cases = []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            valid = [test["data"] for test in case["tests"] if test["valid"]]
            cases += [
                {"id": case["id"], "schema": json.dumps(case["schema"]), "text": json.dumps(data)} for data in valid[:1]
            ]
    return cases[::20]


def write_log(path: Path, size: int) -> tuple[int, int]:
    """Replies of 4 KB, of which every tenth is invalid. It returns the counts of valid and invalid lines."""
    made = [findings(20, seed=seed) for seed in range(100)]
    lines = [text({"id": n, "reply": text(spoilt(one) if n % 10 == 0 else one)}) + "\n" for n, one in enumerate(made)]
    block = "".join(lines).encode()
    blocks = size // len(block)
    with path.open("wb") as file:
        for _ in range(blocks):
            file.write(block)
    return 90 * blocks, 10 * blocks
