"""An ordinary reply takes a short way to its instance. It has to end just as the long way does."""

import copy
import datetime
import enum
import json
import pickle
import random
from typing import Annotated, Any, Literal

import pydantic
import pytest
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, create_model
from pydantic.json_schema import SkipJsonSchema
from test_model_properties import SEEDS, generate

import outvet
from outvet import Contract, _model

Colour = enum.Enum("Colour", {"RED": "red", "BLUE": "blue"})
CITY = Annotated[str, Field(json_schema_extra={"x-vocabulary": "cities"})]
CITIES = {"cities": [{"name": "New York", "aliases": ["NYC"]}]}


def odd(number):
    assert number % 2, "Even."
    return number


# Each type has a default, good values and doubtful ones.
USUAL = [
    (str, "x", ["a", ' "é"\n😀 ', "\b"], [1]),
    (int, 7, [1, -5], ["3", 2.0, 1e3, 10**20]),
    (float, 0.5, [0.25, 1], [0.1 + 0.2, 1e-7, "0.5"]),
    (Annotated[int, AfterValidator(odd)], 1, [1, 3], [2]),
    (Annotated[list[int], AfterValidator(lambda numbers: map(odd, numbers))], [], [[1, 3], []], [[2], "[1]"]),
    (Annotated[Any, BeforeValidator(repr)], None, [{"a": [1.5]}, None], [1e300]),
    (Colour, Colour.RED, ["red", "blue"], ["RED", "green"]),
    (datetime.date, None, ["2026-04-01"], ["2026-02-30"]),
    (CITY, "New York", ["New York"], ["NYC", "Atlantis"]),
]
UNUSUAL = [
    (datetime.datetime, None, ["2026-04-01T09:00:00Z"], ["2026-04-01T09:00:00.1234567Z"]),
    (dict[float, int], {}, [{"1.5": 1}], [{"1.5": 1, "1.50": 2}]),
    (tuple[int, str], None, [[1, "a"]], [[1]]),
    (SkipJsonSchema[int], 0, [0], [500]),
]


def any_type(rng, depth):
    """A type, its default, and a function that writes a value of it."""
    if depth <= 0 or (depth < 3 and rng.random() < 0.4):
        kind, default, good, doubtful = rng.choice(UNUSUAL if rng.random() < 0.1 else USUAL)
        return kind, default, lambda: rng.choice(doubtful if rng.random() < 0.1 else good)
    if rng.random() < 0.6:
        return any_model(rng, depth)
    kind, _, write = any_type(rng, depth - 1)
    other, _, write_other = any_model(rng, 1)
    return rng.choice(
        [
            (list[kind], [], lambda: [write() for _ in range(rng.randrange(3))]),
            (dict[str, kind], {}, lambda: {"k": write()}),
            (list[kind] | None, None, lambda: rng.choice([None, [write()]])),
            (kind | other, None, lambda: rng.choice([write, write_other])()),
        ]
    )


def any_model(rng, depth):
    fields, writers = {}, {}
    for name in rng.sample("abcd", rng.randint(1, 3)):
        kind, default, write = any_type(rng, depth - 1)
        alias = name.upper() if rng.random() < 0.15 else None
        is_optional = rng.random() < 0.3 or kind is UNUSUAL[-1][0]
        fields[name] = (kind, Field(default if is_optional else ..., alias=alias))
        writers[name] = (alias or name, write)
    config = ConfigDict(
        extra=rng.choice(["ignore", "ignore", "forbid", "forbid", "allow"]),
        populate_by_name=rng.random() < 0.5,
        strict=rng.random() < 0.3,
        str_strip_whitespace=rng.random() < 0.1,
    )

    def write_model():
        kept = [(name, *writer) for name, writer in writers.items() if rng.random() < 0.9]
        members = {name if rng.random() < 0.2 else key: write() for name, key, write in kept}
        return members | {"stray": 1} if rng.random() < 0.1 else members

    return create_model(f"M{rng.getrandbits(32)}", __config__=config, **fields), None, write_model


def spell(rng, value):
    text = json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))
    wrappings = ["%s", "%s", " %s\n", "```json\n%s\n```", "<think>{}</think>%s", "\ufeff%s", "Here: %s"]
    return rng.choice(wrappings) % (text if rng.random() < 0.9 else f"{text[:-1]},{text[-1]}")


def state(value):
    if isinstance(value, BaseModel):
        return type(value), state(vars(value)), value.model_fields_set, value.model_extra
    if isinstance(value, dict):
        return [(key, state(member)) for key, member in value.items()]
    return (type(value), [*map(state, value)]) if isinstance(value, list) else repr(value)


def outcome(contract, reply):
    report = contract.check(reply)
    return state(report.value), repr(report.json), report.to_dict()


def assert_both_ways_agree(monkeypatch, cases):
    """It returns how many replies took the short way."""
    taken = []
    judge = _model.Model._judge_ordinary
    monkeypatch.setattr(_model.Model, "_judge_ordinary", lambda *given: taken.append(1) or judge(*given))
    short = [outcome(contract, reply) for contract, reply in cases]
    monkeypatch.setattr(_model.Model, "begin_check", lambda _, handle, reply, context: handle.begin_check(reply))
    monkeypatch.setattr(_model, "is_plain_data", lambda *_: False)
    for (contract, reply), expected in zip(cases, short, strict=True):
        assert outcome(contract, reply) == expected, (contract, reply)
    return len(taken)


@pytest.mark.filterwarnings("ignore")
def test_both_ways_agree_on_usual_types(monkeypatch):
    cases, implied = [], 0
    for seed in range(80):
        rng = random.Random(seed)
        kind, _, write = any_type(rng, 3)
        rules = [{"id": "few", "assert": "size(self) < 3", "level": rng.choice(["error", "warning", "review"])}]
        settings = {"repairs": rng.choice(["safe", "lenient"]), "rules": rules if rng.random() < 0.3 else []}
        contract = Contract.from_model(kind, vocabularies=CITIES, **settings)
        implied += contract._model._ordinary_if_sound is None
        cases += [(contract, spell(rng, write())) for _ in range(20)]
    assert 10 < implied < 70
    assert 300 < assert_both_ways_agree(monkeypatch, cases) < len(cases) - 300


def test_both_ways_agree_on_types_with_many_ways_in(monkeypatch):
    cases = []
    for seed in SEEDS[:30]:
        kind, *_ = generate(seed)
        rules = [{"id": f"cap{n}", "at": f"${at}", "assert": "self <= 100"} for n, at in enumerate(kind.amounts)]
        contract = Contract.from_model(kind.annotation, rules=rules if seed % 2 else [])
        cases += [(contract, json.dumps(kind.write(wild))) for wild in (True, False) * 8]
    assert assert_both_ways_agree(monkeypatch, cases) > 50


class Note(BaseModel):
    kind: Literal["note"] = "note"
    words: list[str]


@pytest.mark.parametrize("count", [1, 10_000])
def test_the_json_is_the_replys_whatever_happens_to_the_instance(count):
    written = {"words": ["é"] * count, "stray": 1.5}
    report = Contract.from_model(Note).check(json.dumps(written))
    report.value.words.clear()
    for same in (pickle.loads(pickle.dumps(report)), copy.deepcopy(report), report):
        assert same.json == same.to_dict()["value"] == written
    assert report.json is report.json


def test_a_reply_in_the_providers_shape_is_read_in_the_contracts():
    contract = Contract.from_model(list[int], provider="openai")
    assert contract.check('{"value": [1, 2]}').value == [1, 2]


@pytest.mark.parametrize("padding", ["", " " * 20_000])
def test_a_validator_runs_once_with_its_context_and_may_check_or_crash(padding):
    seen = []

    def look(number, info):
        seen.append((number, info.context))
        return odd(1 // number + Contract.from_model(int).check("0").value)

    contract = Contract.from_model(Annotated[int, AfterValidator(look)])
    assert contract.check("1" + padding, context="mine").value == 1
    refused = contract.check("2" + padding, params={"a": 1})
    assert (refused.valid, refused.value, refused.json) == (False, None, None)
    with pytest.raises(outvet.RuleError) as raised:
        contract.check("0" + padding)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert seen == [(1, "mine"), (2, {"a": 1}), (0, None)]


def test_a_value_that_a_validator_has_tangled_is_finished():
    def tangle(numbers):
        shared = numbers
        for _ in range(50):
            shared = [shared, shared]
        return [shared, map(odd, numbers)]

    contract = Contract.from_model(Annotated[list[int], AfterValidator(tangle)])
    assert (contract.check("[1]").value[1], contract.check("[2]").valid) == ([1], False)


def test_an_iterator_among_a_models_extras_is_finished():
    class Roomy(BaseModel, extra="allow"):
        @pydantic.model_validator(mode="after")
        def defer(self):
            self.numbers = map(odd, self.numbers)
            return self

    contract = Contract.from_model(Roomy)
    assert (contract.check('{"numbers": [1]}').value.numbers, contract.check('{"numbers": [2]}').valid) == ([1], False)
