"""Writes a fuzz target's seeds and dictionary, from the repository's own files: `fuzz_seeds.py TARGET`."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
CONTRACTS = ("examples/**/*.yaml", "cases/**/*.yaml", "benches/loop/contracts/*.yaml", "compat/frozen/**/*.yaml")
STRING_LITERAL = r'"((?:[^"\\\n]|\\.)+)"'


def texts(*patterns: str) -> Iterator[str]:
    for pattern in patterns:
        for path in sorted(ROOT.glob(pattern)):
            yield path.read_text("utf-8")


def cases(pattern: str) -> list[dict[str, object]]:
    return [json.loads(line) for text in texts(pattern) for line in text.split("\n") if line]


def replies() -> Iterator[str]:
    for case in cases("cases/replies*.jsonl"):
        yield str(case["reply"])


def contracts() -> Iterator[str]:
    for text in texts(*CONTRACTS):
        # The target can read no file.
        yield re.sub(r"file: [\w.]+", "entries: [{id: 1, name: Search, minimum: 100}]", text)
    for case in cases("cases/schemas.jsonl"):
        yield json.dumps(case["schema"])


def expressions() -> Iterator[str]:
    for text in texts(*CONTRACTS):
        yield from re.findall(r'(?:assert|hint|message): "?(.*?)"?$', text, re.M)
    for text in texts("crates/outvet/tests/core/rules.rs", "crates/outvet/tests/core/expressions.rs"):
        yield from re.findall(STRING_LITERAL, text)


# Each target's seeds, and the modules whose short strings are the words of its input.
TARGETS = {
    "reply": (replies, ["reply", "json"]),
    "contract": (contracts, ["contract", "schema", "expr"]),
    "expression": (expressions, ["expr"]),
}


def main(target: str) -> None:
    seeds, modules = TARGETS[target]
    corpus = ROOT / "fuzz/corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed.encode(errors="replace"))

    source = "\n".join(texts(*(f"crates/outvet/src/{module}/**/*.rs" for module in modules)))
    words = {word for word in re.findall(STRING_LITERAL, source) if re.fullmatch(r"[!#-\[\]-~]{2,24}", word)}
    dictionary = ROOT / "fuzz/dictionaries" / target
    dictionary.parent.mkdir(exist_ok=True)
    dictionary.write_text("".join(f'"{word}"\n' for word in sorted(words)))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"name one fuzz target: {', '.join(TARGETS)}")
    main(sys.argv[1])
