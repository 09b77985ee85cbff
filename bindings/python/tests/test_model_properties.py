"""Generated types, each with replies that it wrote itself and replies that try every other way in."""

import dataclasses
import datetime
import enum
import json
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal

import pydantic
import pytest
from pydantic import AfterValidator, AliasChoices, AliasPath, ConfigDict, Field, StringConstraints
from pydantic.json_schema import SkipJsonSchema

import outvet
from outvet import Contract

LIMIT, UNLUCKY = 100, 13
Level = enum.IntEnum("Level", "LOW HIGH")


def lucky(n):
    assert n != UNLUCKY
    return n


# Only amounts are integers, so any integer in a value can be held to the rule and to the validator.
AMOUNT = Annotated[int, AfterValidator(lucky)]

TEXTS = [
    (Annotated[str, StringConstraints(pattern=r"^\w+$")], ["José", "東京", "a_1"]),
    (Annotated[str, StringConstraints(pattern=r"^\d{2}$")], ["12", "１２"]),
    (Annotated[str, StringConstraints(pattern=re.compile("^[a-z]+$", re.I))], ["ABC", "abc"]),
    (Annotated[str, StringConstraints(pattern="^[a-c].$")], ["a\r", "b😀"]),
    (Annotated[str, StringConstraints(strip_whitespace=True, max_length=2)], [" ab ", "c"]),
    (datetime.timedelta, ["PT1.5S", "-PT5M", "PT1H30S", "P1Y2D"]),
    (datetime.date, ["2026-04-01"]),
    (pydantic.HttpUrl, ["https://example.org/Köln", "http://a.example/x|y?q=[1]"]),
    (Decimal, [1.25]),
    (pydantic.NaiveDatetime, ["2026-04-01T09:00:00", "2026-04-01T09:00:00.5"]),
    (datetime.time, ["09:00:00", "09:00:00Z"]),
    (bool | SkipJsonSchema[None], [True, None]),
]


@dataclasses.dataclass
class Kind:
    annotation: Any
    # Given whether to misbehave, it writes a reply.
    write: Callable[[bool], Any]
    # The paths of its amounts, for the rules.
    amounts: list[str]


def amount(rng):
    return Kind(AMOUNT, lambda wild: rng.choice([1, 2, 3, 500, UNLUCKY] if wild else [1, 2, 3]), [""])


def text(rng):
    annotation, samples = rng.choice(TEXTS)
    return Kind(annotation, lambda wild: "? ? ?" if wild and rng.random() < 0.1 else rng.choice(samples), [])


def container(rng, depth):
    inner = any_kind(rng, depth - 1)
    amounts = [f"[*]{path}" for path in inner.amounts]
    if rng.random() < 0.25:
        return Kind(dict[Level, inner.annotation], lambda wild: {"1": inner.write(wild)}, amounts)
    if rng.random() < 0.2:

        def write(wild):
            return {key: inner.write(wild) for key in ("1.5", "1.50" if wild and rng.random() < 0.5 else "2.5")}

        return Kind(dict[float, inner.annotation], write, amounts)
    outer = rng.choice([list, Iterable, Iterable, Sequence])
    return Kind(outer[inner.annotation], lambda wild: [inner.write(wild) for _ in range(rng.randrange(3))], amounts)


def record(rng, depth, tag=None):
    by_name, extra = rng.random() < 0.5, rng.choice(["ignore", "ignore", "allow", "forbid"])
    fields, writers, amounts = {}, [], []
    for _ in range(rng.randint(1, 3)):
        name, kind = f"f{rng.getrandbits(32)}", any_kind(rng, depth - 1)
        alias, other = name.upper(), name + "x"
        options, own = rng.choice(
            [
                ({}, [name]),
                ({"alias": alias}, [alias]),
                ({"validation_alias": AliasChoices(alias, other, name), "serialization_alias": alias}, [alias]),
                (
                    {"validation_alias": AliasChoices(AliasPath(other, "v"), alias), "serialization_alias": alias},
                    [alias],
                ),
                ({"validation_alias": AliasPath(other, "v")}, [name] if by_name else [other, "v"]),
            ]
        )
        default = rng.choice([..., 1, 500]) if kind.annotation is AMOUNT else rng.choice([..., None])
        annotation = kind.annotation if default is not None else Annotated[kind.annotation, "optional"] | None
        is_lazy = default not in (..., None) and rng.random() < 0.5
        given = {"default_factory": lambda default=default: default} if is_lazy else {"default": default}
        fields[name] = (annotation, Field(**given, **options))
        writers.append((own, [[name], [alias], [other], [other, "v"]], kind, default in (1, None)))
        amounts += ["." + ".".join(own) + path for path in kind.amounts]
    if extra != "forbid" and rng.random() < 0.3:
        fields["secret"] = (SkipJsonSchema[int], Field(default=0))
    if tag:
        fields["kind"] = (Literal[tag], Field(default=tag))

    def write(wild):
        reply = {"kind": tag} if tag else {}
        for own, others, kind, may_omit in writers:
            paths = [] if (may_omit or wild) and rng.random() < 0.25 else [own]
            if wild and rng.random() < 0.3:
                paths = [*paths[: rng.randrange(2)], rng.choice(others)]
            for first, *rest in paths:
                reply[first] = {rest[0]: kind.write(wild)} if rest else kind.write(wild)
        return reply | {"secret": 500} if wild and rng.random() < 0.1 else reply

    name, config = f"R{rng.getrandbits(32)}", ConfigDict(populate_by_name=by_name, extra=extra)
    if extra == "allow" or rng.random() < 0.7:
        return Kind(pydantic.create_model(name, __config__=config, **fields), write, amounts)
    body = {key: field for key, (_, field) in fields.items()}
    body["__annotations__"] = {key: annotation for key, (annotation, _) in fields.items()}
    return Kind(pydantic.dataclasses.dataclass(type(name, (), body), config=config, kw_only=True), write, amounts)


def union(rng, depth):
    first, second = members = [record(rng, depth, tag) for tag in ("a", "b")]
    annotation = Annotated[first.annotation | second.annotation, Field(discriminator="kind")]
    return Kind(annotation, lambda wild: rng.choice(members).write(wild), first.amounts + second.amounts)


def any_kind(rng, depth):
    if depth <= 0 or rng.random() < 0.4:
        return rng.choice([amount, text])(rng)
    return rng.choice([container, container, record, union])(rng, depth)


def leaves(value):
    """It runs every iterator, so it raises whatever Pydantic has left for later."""
    if isinstance(value, pydantic.BaseModel) or dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, (dict, list, Iterator)):
        return [leaf for part in (value.values() if isinstance(value, dict) else value) for leaf in leaves(part)]
    return [value]


def float_dicts(value):
    if isinstance(value, pydantic.BaseModel) or dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return [value] * (1.5 in value) + float_dicts(list(value.values()))
    return [found for part in value for found in float_dicts(part)] if isinstance(value, list) else []


def generate(seed):
    rng = random.Random(seed)
    kind = record(rng, 3)
    rules = [
        {"id": f"cap{number}", "at": f"${path}", "assert": f"self <= {LIMIT}"}
        if rng.random() < 0.5
        else outvet.Rule(lambda n: n <= LIMIT, at=f"${path}", id=f"cap{number}")
        for number, path in enumerate(kind.amounts)
    ]
    return kind, pydantic.TypeAdapter(kind.annotation), Contract.from_model(kind.annotation, rules=rules)


SEEDS = range(60)


def test_a_value_that_comes_out_satisfies_the_rules_and_the_type():
    accepted = stopped_by_outvet_alone = 0
    for seed in SEEDS:
        kind, adapter, contract = generate(seed)
        for _ in range(25):
            reply = json.dumps(kind.write(True))
            report = contract.check(reply)
            try:
                is_fine = all(leaf <= LIMIT for leaf in leaves(adapter.validate_json(reply)) if type(leaf) is int)
                stopped_by_outvet_alone += not is_fine
            except pydantic.ValidationError:
                pass
            if report.valid:
                accepted += 1
                assert all(len(entries) == 2 for entries in float_dicts(report.value)), (seed, reply)
                found = leaves(report.value)
                assert "? ? ?" not in found, (seed, reply)
                assert all(n <= LIMIT and n != UNLUCKY for n in found if type(n) is int), (seed, reply)
    assert accepted > 200 and stopped_by_outvet_alone > 100


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
@pytest.mark.parametrize("by_alias", [True, False])
def test_what_the_type_takes_and_what_it_writes_are_accepted(by_alias):
    rewritten = 0
    for seed in SEEDS:
        kind, adapter, contract = generate(seed)
        for _ in range(5):
            reply = json.dumps(kind.write(False))
            expected, report = leaves(adapter.validate_json(reply)), contract.check(reply)
            assert report.valid and leaves(report.value) == expected, (seed, reply, report)
            written = adapter.dump_json(adapter.validate_json(reply), by_alias=by_alias).decode()
            try:
                reads_it_back = leaves(adapter.validate_json(written, extra=None if by_alias else "forbid")) == expected
            except pydantic.ValidationError:
                reads_it_back = False
            # A type cannot write a field where its `AliasPath` reads it.
            if reads_it_back and '"v"' not in contract.prompt():
                rewritten += 1
                report = Contract.from_model(kind.annotation).check(written)
                assert report.valid and leaves(report.value) == expected, (seed, written, report)
    assert rewritten > 50


def test_a_record_beside_a_dict_loses_no_key():
    outcomes = set()
    for seed in SEEDS:
        kind = record(random.Random(seed), 1)
        contract = Contract.from_model(kind.annotation | dict[str, Any])
        for members in [{"note": "kept"}, kind.write(False) | {"note": "kept"}]:
            report = contract.check(json.dumps(members))
            outcomes.add(report.valid)
            if report.valid:
                assert "kept" in leaves(getattr(report.value, "model_extra", None) or report.value), (seed, members)
    assert outcomes == {True, False}
