#!/usr/bin/env python3
"""Replays recorded replies through `outvet extract` and `calibrate`, and prints the tables of docs/benchmarks.md."""

import argparse
import gzip
import itertools
import json
import os
import random
import re
import statistics
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from replay import Json, calibrate, extract, serve

REPOSITORY = Path(__file__).resolve().parents[2]
ABSENT = object()

Form = Callable[[str], str]


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def letters(text: str) -> str:
    return re.sub(r"\W", "", plain(text))


FORMS: dict[str, Form] = {"Apart from case and spacing": plain, "Exactly": str, "Apart from punctuation too": letters}


@dataclass
class Field:
    score: float
    value: object
    gold: object
    seconds: list[object]

    def equals(self, other: object, form: Form) -> bool:
        if isinstance(self.value, str) and isinstance(other, str):
            return form(self.value) == form(other)
        return self.value == other and isinstance(self.value, bool) == isinstance(other, bool)

    def is_right(self, form: Form) -> bool:
        return self.equals(self.gold, form)


def scalars(value: object, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], object]]:
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from scalars(inner, (*path, step))
    else:
        yield path, value


def fields_of(document: Json, result: Json, models: Sequence[str]) -> list[Field]:
    if "value" not in result:
        return []
    gold = dict(scalars(document["gold"]))
    seconds = [dict(scalars(document["replies"][model])) for model in models[1:]]
    return [
        Field(field["score"], value, gold.get(path, ABSENT), [second.get(path, ABSENT) for second in seconds])
        for field, (path, value) in zip(result["fields"], scalars(result["value"]), strict=True)
    ]


def share_right(fields: Sequence[Field], form: Form) -> float:
    return sum(field.is_right(form) for field in fields) / max(len(fields), 1)


def best_threshold(fields: Sequence[Field], form: Form, level: float) -> float:
    """The lowest threshold at which `level` of the kept fields are right."""
    best = float("inf")
    verdicts: list[bool] = []
    ranked = sorted(fields, key=lambda field: -field.score)
    for score, tied in itertools.groupby(ranked, lambda field: field.score):
        verdicts += [field.is_right(form) for field in tied]
        if sum(verdicts) >= level * len(verdicts):
            best = score
    return best


def reaching(fields: Sequence[Field], threshold: float) -> list[Field]:
    return [field for field in fields if field.score >= threshold]


def kept_and_right(kept: Sequence[Field], fields: Sequence[Field], form: Form) -> str:
    return f"{len(kept) / len(fields):.1%} | {share_right(kept, form):.1%}"


def print_curve(documents: Sequence[list[Field]]) -> None:
    fields = list(itertools.chain(*documents))
    print(f"{len(fields)} fields\n\n| Threshold | Kept | Right |\n|---|---|---|")
    for threshold in (0.95, 0.9, 0.8, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0):
        print(f"| {threshold} | {kept_and_right(reaching(fields, threshold), fields, plain)} |")
    held_out: list[Field] = []
    for fold in range(5):
        rest = [field for index, document in enumerate(documents) if index % 5 != fold for field in document]
        held_out += reaching(list(itertools.chain(*documents[fold::5])), best_threshold(rest, plain, 0.95))
    print(f"| For each fifth, the best for 95% on the rest | {kept_and_right(held_out, fields, plain)} |\n")


def print_comparison(runs: dict[tuple[str, ...], list[list[Field]]]) -> None:
    print("| Models | Equal to the gold | All agree: kept | Right | Scores: kept at 95% right |\n|---|---|---|---|---|")
    for models, documents in runs.items():
        fields = list(itertools.chain(*documents))
        for name, form in FORMS.items():
            agreed = [field for field in fields if all(field.equals(second, form) for second in field.seconds)]
            kept = len(reaching(fields, best_threshold(fields, form, 0.95))) / len(fields)
            print(f"| {', '.join(models)} | {name} | {kept_and_right(agreed, fields, form)} | {kept:.1%} |")


def print_splits(outvet: str, documents: list[Json], results: list[Json], fields: list[list[Field]]) -> None:
    print("\n| `--max-error` | Splits with a threshold | Unseen fields accepted | Wrong | Splits over the bound |")
    print("|---|---|---|---|---|")
    for max_error in (0.05, 0.1, 0.15, 0.2, 0.3):
        accepted: list[float] = []
        errors: list[float] = []
        exceeded = 0
        for seed in range(200):
            seen = random.Random(seed).sample(range(len(documents)), len(documents) // 2)
            answer = calibrate(outvet, [results[i] for i in seen], [documents[i] for i in seen], max_error)
            if answer["threshold"] is not None:
                unseen = [field for i, document in enumerate(fields) if i not in seen for field in document]
                kept = reaching(unseen, answer["threshold"])
                accepted.append(len(kept) / len(unseen))
                errors.append(1 - share_right(kept, str))
                exceeded += errors[-1] > answer["error_bound"]
        means = f"{statistics.mean(accepted):.1%} | {statistics.mean(errors):.1%}" if accepted else " | "
        print(f"| {max_error} | {len(accepted)} | {means} | {exceeded} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data = Path(os.environ.get("OUTVET_TEST_DATA", REPOSITORY / "../shared/data")) / "recorded/recorded.jsonl.gz"
    parser.add_argument("--data", type=Path, default=data)
    parser.add_argument("--outvet", default=os.environ.get("OUTVET", str(REPOSITORY / "target/release/outvet")))
    parser.add_argument("--all-models", action="store_true", help="also try other triples, a pair, and one model")
    arguments = parser.parse_args()
    with gzip.open(arguments.data, "rt", encoding="utf-8") as lines:
        documents = [json.loads(line) for line in lines]
    names = tuple(documents[0]["replies"])
    teams = [names[:3]]
    if arguments.all_models:
        teams += [(names * 2)[first : first + 3] for first in range(1, len(names))] + [names[:2], names[:1]]

    port = serve(documents).server_port
    results = {team: [extract(arguments.outvet, port, document, team) for document in documents] for team in teams}
    fields = {
        team: [fields_of(document, result, team) for document, result in zip(documents, results[team], strict=True)]
        for team in teams
    }
    print_curve(fields[teams[0]])
    print_comparison(fields)
    print_splits(arguments.outvet, documents, results[teams[0]], fields[teams[0]])


if __name__ == "__main__":
    main()
