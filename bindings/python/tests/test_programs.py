"""What whole programs need: a context, a file beside a type, saved contracts and typed items."""

import asyncio
import json
import pickle
import subprocess
import warnings
from collections.abc import Iterable
from datetime import date
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, HttpUrl, PastDate, RootModel, ValidationInfo, field_validator
from support import COMMAND, FINDING, FINDINGS, GOOD, KEY, ROOT, Finding, faults
from typing_extensions import TypedDict

import outvet
from outvet import Contract


class Stock:
    def has(self, sku):
        return sku != "none"


class Line(BaseModel):
    sku: str
    count: int = Field(1, ge=1)

    @field_validator("sku")
    @classmethod
    def in_stock(cls, sku, info: ValidationInfo):
        stock = info.context["db"] if isinstance(info.context, dict) else info.context
        if stock and not stock.has(sku):
            raise ValueError("It is sold out.")
        return sku


class Order(BaseModel):
    owner: str
    lines: list[Line] | None = Field(alias="order lines")


@pytest.mark.parametrize("given", [{"context": Stock()}, {"params": {"db": Stock()}}, {"params": Stock()}])
def test_any_object_reaches_a_validator(given):
    contract = Contract.from_model(Line)
    assert contract.check('{"sku": "a"}', **given).value == Line(sku="a")
    assert faults(contract.check_many(['{"sku": "none"}'], **given)[0]) == ["$.sku Line"]
    assert not asyncio.run(contract.acheck('{"sku": "none"}', **given))
    replies = iter(['{"sku": "none"}', '{"sku": "a"}'])
    assert len(contract.run("Order.", client=lambda _: next(replies), **given).attempts) == 2


def test_declared_parameters_stay_json_beside_other_objects():
    rule = {"id": "most", "assert": "self.count <= params.most"}
    contract = Contract.from_model(Line, params={"most": {"type": "integer", "default": 9}}, rules=[rule])
    assert faults(contract.check('{"sku": "a"}', params={"most": 0, "db": Stock()})) == ["$ most"]
    with pytest.raises(TypeError, match="cannot be written as JSON"):
        contract.check('{"sku": "a"}', params={"most": Stock()})


def test_a_function_rule_takes_the_context_or_keeps_its_own_default():
    seen = []
    rules = [lambda _, context: seen.append(context), lambda _, context="own": seen.append(context)]
    contract = Contract.from_dict({"type": "object"}, rules=rules)
    contract.check("{}", context=0)
    contract.check("{}")
    assert seen == [0, 0, None, "own"]


def written(tmp_path, properties, **keys):
    path = tmp_path / "contract.json"
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    path.write_text(json.dumps({"outvet": 1, "schema": schema, **keys}))
    return path


class Refund(BaseModel, populate_by_name=True, str_strip_whitespace=True):
    amount: int = Field(500, alias="total", ge=10)
    urgent: bool = False
    note: str = "none"


def test_a_file_and_a_type_both_hold(tmp_path):
    properties = {"total": {"type": "integer", "maximum": 100}, "urgent": {}, "note": {"minLength": 2}}
    path = written(tmp_path, properties, rules=[{"id": "even", "at": "$.total", "assert": "self % 2 == 0"}])
    contract = pickle.loads(pickle.dumps(Contract.load(path, model=Refund)))
    assert contract.check('{"total": "50"}').value == Refund(total=50)
    refused = [
        '{"total": 102}',  # The file's schema,
        '{"total": 51}',  # its rule,
        '{"total": 8}',  # the type's bound,
        '{"total": 50, "urgent": "yes"}',  # a lax conversion,
        '{"urgent": true}',  # a default that the file rules out,
        '{"total": 50, "note": " a "}',  # and a string that is too short once it is stripped.
    ]
    assert [reply for reply in refused if contract.check(reply)] == []


def test_a_second_name_does_not_get_past_the_file(tmp_path):
    path = tmp_path / "bare.json"
    path.write_text('{"type": "object", "properties": {"total": {"maximum": 100}}}')
    contract = Contract.load(path, model=Refund)
    assert contract.check('{"amount": 50}').value.amount == 50
    assert not contract.check('{"amount": 5000}')


def test_a_type_may_add_a_default_but_not_read_other_keys(tmp_path):
    assert Contract.load(written(tmp_path, {"total": {}}), model=Refund).check('{"total": 50}').value.note == "none"
    with pytest.raises(outvet.ContractError, match=r"`\$.total`.*such as `amount`"):
        Contract.load(written(tmp_path, {"amount": {"maximum": 100}}), model=Refund)
    with pytest.raises(outvet.ContractError, match=r"`\$.sku`"):
        Contract.load(written(tmp_path, {"count": {}}), model=Line)


def command_accepts(path, reply):
    status = subprocess.run([COMMAND, "check", path], input=reply, text=True, capture_output=True).returncode
    assert status in (0, 1)
    return status == 0


def test_the_command_loads_a_saved_contract(tmp_path):
    class Trip(BaseModel):
        city: str = Field(json_schema_extra={"x-vocabulary": "cities"})
        start: date
        nights: int

    cities = {"cities": [{"name": "New York", "aliases": ["NYC"]}]}
    rules = [{"id": "short", "assert": "self.nights < 9"}]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Contract.from_model(Trip, vocabularies=cities, rules=rules, repairs=["code_fence"]).save(tmp_path / "a.yaml")
    good = {"city": "nyc", "start": "2031-04-17", "nights": 2}
    changes = [{}, {"nights": 9}, {"city": "Oslo"}, {"nights": "2"}]
    assert [command_accepts(tmp_path / "a.yaml", json.dumps(good | c)) for c in changes] == [True, False, False, False]


def test_a_saved_file_holds_the_vocabularies_of_other_files(tmp_path):
    Contract.load(ROOT / "examples/budget/allocation.yaml").save(tmp_path / "budget.json")
    assert subprocess.run([COMMAND, "test", tmp_path / "budget.json"], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("kind", "rules", "words"),
    [
        (Line, [], "Line's function `in_stock`"),
        (list[HttpUrl], [], "JSON Schema cannot state"),
        (list[PastDate], [], "JSON Schema cannot state"),
        (list[int], [outvet.Rule(bool, id="some")], "the rule `some`"),
    ],
)
def test_saving_names_what_is_lost(tmp_path, kind, rules, words):
    with pytest.warns(UserWarning, match=words):
        Contract.from_model(kind, rules=rules).save(tmp_path / "a.json")


def items_of(server, contract, reply, **options):
    server.script = [json.dumps(reply)]
    transport = {"model": "openai:m", "base_url": server.url, "api_key": KEY, "early_abort": False, "attempts": 1}
    items = []
    try:
        items.extend(event for event in contract.stream("Go.", **transport, **options) if event.type == "item")
    except outvet.ExhaustedError:
        pass
    assert all(event.valid == (event.item is not None) for event in items)
    return [event.item for event in items]


class Basket(TypedDict):
    lines: list[Line]


LINES = [{"sku": "a"}, {"sku": "none"}, {"sku": "b", "count": 0}, {"sku": "c", "count": 7}, {"sku": "root"}]
LINES += [{"sku": "taken"}, {"sku": "d", "count": "2"}]


@pytest.mark.parametrize(
    ("kind", "at", "reply"),
    [
        (Iterable[Line], "$[*]", LINES),
        (RootModel[Annotated[list[Line], Field(min_length=2)]], "$[*]", LINES),
        (Order, "$['order lines'][*]", {"order lines": LINES, "owner": "me"}),
        (Basket, "$.*[*]", {"lines": LINES}),
    ],
)
def test_an_item_is_typed_only_if_it_passes(server, kind, at, reply):
    async def is_free(sku):
        return sku != "taken"

    rules = [
        {"id": "few", "at": f"{at}.count", "assert": "self < 5"},
        {"id": "name", "at": at, "assert": "self.sku != 'root'"},
        {"id": "whole", "assert": "size(root) > 0"},
        outvet.Rule(is_free, at=f"{at}.sku"),
    ]
    items = items_of(server, Contract.from_model(kind, rules=rules), reply, context=Stock())
    assert items == [Line(sku="a"), None, None, None, None, None, Line(sku="d", count=2)]


@pytest.mark.parametrize(
    "rule",
    [
        {"at": "$[*]", "assert": "key == 0"},
        {"at": "$[*]", "assert": "size(root) == 1"},
        {"at": "$[*]", "let": {"all": "size(root)"}, "assert": "all == 1"},
        {"at": "$[*]", "when": "key > 0", "assert": "false"},
        {"at": "$[1]", "assert": "false"},
    ],
)
def test_an_item_is_not_typed_if_its_rule_needs_the_others(server, rule):
    contract = Contract.from_model(list[Line], rules=[{"id": "r", **rule}])
    assert items_of(server, contract, [{"sku": "a"}, {"sku": "b"}]) == [None, None]


def test_the_items_of_a_file_are_checked_with_and_without_a_type(server):
    reply = [FINDING, FINDING | {"severity": "low"}]
    assert items_of(server, Contract.load(FINDINGS), reply) == [FINDING, None]
    typed = Contract.load(FINDINGS, model=list[Finding])
    assert items_of(server, typed, reply) == [Finding(**FINDING), None]
    assert typed.check(GOOD).value == [Finding(**FINDING)]
