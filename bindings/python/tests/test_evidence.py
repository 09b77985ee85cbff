"""Sources, spans, and the marks on a type's fields."""

import asyncio
import dataclasses
import datetime
import json
import pickle
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import (
    AfterValidator,
    AliasPath,
    BaseModel,
    Field,
    Json,
    NaiveDatetime,
    PlainValidator,
    WithJsonSchema,
    create_model,
)
from pydantic.json_schema import SkipJsonSchema
from support import KEY, faults
from typing_extensions import TypeAliasType, TypedDict

import outvet
from outvet import Contract, Evidence

SOURCE = "😀 Kedai Buku\n25/12/2018 4:15 pm\nPen 2.50\nInk 6.50\nTotal RM9.00"
Said = Annotated[str, Evidence()]
Alias = TypeAliasType("Alias", Said)


class Receipt(BaseModel):
    shop: Said
    total: Annotated[Decimal, Evidence(near=["total"])]


GOOD = '{"shop": "Kedai Buku", "total": 9}'
PLAIN = {"outvet": 1, "schema": {"type": "object", "properties": {"shop": {"type": "string"}}}}
CONTRACTS = [Contract.from_model(Receipt), Contract.from_dict(PLAIN | {"evidence": [{"at": "$.shop"}]})]


@pytest.mark.parametrize("contract", [*CONTRACTS, pickle.loads(pickle.dumps(CONTRACTS[0]))])
def test_every_check_takes_sources_and_gives_spans(contract):
    reports = [
        contract.check(GOOD, sources=SOURCE),
        asyncio.run(contract.acheck(GOOD, sources={"input": SOURCE})),
        *contract.check_many([GOOD], sources=SOURCE),
    ]
    for report in [*reports, pickle.loads(pickle.dumps(reports[0]))]:
        span = report.evidence[0]
        assert (span.path, span.source, SOURCE[span.start : span.end]) == ("$.shop", "input", "Kedai Buku")
        assert report.to_dict()["evidence"][0]["text"] == "Kedai Buku"
    assert faults(contract.check(GOOD.replace("Buku", "Kopi"), sources=SOURCE)) == ["$.shop no_evidence"]


@pytest.mark.parametrize("contract", CONTRACTS)
def test_a_missing_source_is_a_mistake(contract):
    for call in (lambda: contract.check(GOOD), lambda: contract.check_many([GOOD])):
        with pytest.raises(outvet.UsageError, match="input"):
            call()
    with pytest.raises(outvet.UsageError, match="inptu"):
        contract.check(GOOD, sources={"input": SOURCE, "inptu": SOURCE})
    for wrong in (Path("Kedai Buku"), {"input": b"Kedai Buku"}):
        with pytest.raises(TypeError, match="must be a str"):
            contract.check(GOOD, sources=wrong)


def test_a_run_takes_the_prompt_as_its_source():
    replies = iter([GOOD.replace("9", "2.5"), GOOD])
    result = CONTRACTS[0].run(SOURCE, client=lambda _: next(replies))
    assert faults(result.attempts[0].report) == ["$.total no_evidence"]
    assert [span.path for span in result.evidence] == ["$.shop", "$.total"]
    assert CONTRACTS[0].run("Read it.", sources=SOURCE, client=lambda _: GOOD).evidence == result.evidence
    named = Contract.from_model(Annotated[str, Evidence(in_="menu")])
    with pytest.raises(outvet.UsageError, match="menu"):
        named.run("Tea", client=lambda _: pytest.fail("the model was asked"))
    assert named.run("Pick.", sources={"menu": "Tea"}, client=lambda _: '"Tea"').evidence[0].source == "menu"


def test_feedback_is_no_evidence_in_a_later_run():
    contract = Contract.from_model(Said)
    replies = iter(['"Kopi"', '"Pen"'])
    first = contract.run(SOURCE, client=lambda _: next(replies))
    with pytest.raises(outvet.ExhaustedError):
        contract.run("Again.", conversation=first.conversation, client=lambda _: '"Kopi"')


class Name(BaseModel):
    name: str


class Marked(BaseModel):
    name: Said
    parts: list["Marked"] = []


class Other(BaseModel):
    kind: Literal["other"]


class Typed(TypedDict):
    name: str


@dataclasses.dataclass
class Data:
    name: str


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        (Said | None, "TEXT"),
        (Annotated[str | None, Evidence()], "TEXT"),
        (Said | int, "TEXT"),
        (Said | str, "TEXT"),
        (Annotated[str, Field(max_length=9)] | Said, "TEXT"),
        (list[Said], "[TEXT]"),
        (Annotated[list[str], Evidence()], "[TEXT]"),
        (tuple[int, Said], "[77, TEXT]"),
        (tuple[Alias, Alias], '["Ink", TEXT]'),
        (dict[str, Said], '{"k": TEXT}'),
        (Annotated[Name, Evidence()], '{"name": TEXT}'),
        (Annotated[Name, Evidence()] | None, '{"name": TEXT}'),
        (Annotated[Typed, Evidence()], '{"name": TEXT}'),
        (Annotated[Data, Evidence()], '{"name": TEXT}'),
        (tuple[Name, Annotated[Name, Evidence()], Name], '[{"name": "x"}, {"name": TEXT}, {"name": "x"}]'),
        (tuple[Data, Annotated[Data, Evidence()], Data], '[{"name": "x"}, {"name": TEXT}, {"name": "x"}]'),
        (Other | Marked, '{"name": TEXT}'),
        (Marked | Name, '{"name": TEXT}'),
        (Name | Marked, '{"name": TEXT, "parts": []}'),
        (Marked, '{"name": "Ink", "parts": [{"name": "Ink", "parts": [{"name": TEXT}]}]}'),
        (Annotated[Said, AfterValidator(str.upper)], "TEXT"),
        (Annotated[Said, PlainValidator(str)], "TEXT"),
        (Annotated[Said, WithJsonSchema({"type": "string"})], "TEXT"),
        (Annotated[str, Field(json_schema_extra={"x-evidence": True})], "TEXT"),
    ],
)
def test_a_mark_holds_wherever_it_stands(kind, written):
    contract = Contract.from_model(create_model("Holder", field=(kind, ...)))
    reply = f'{{"field": {written}}}'
    report = contract.check(reply.replace("TEXT", '"Pen"'), sources=SOURCE)
    assert report.valid and "Pen" in [span.text for span in report.evidence]
    assert "x-outvet" not in contract.prompt()
    assert not contract.check(reply.replace("TEXT", '"Kopi"'), sources=SOURCE)


def test_a_mark_holds_under_each_name():
    class Aliased(BaseModel, populate_by_name=True):
        shop: Said | None = Field(None, alias="shopName")

    class Nested(BaseModel):
        item: Said = Field(validation_alias=AliasPath("items", 0))

    for model, reply in (
        (Aliased, '{"shopName": "Pen"}'),
        (Aliased, '{"shop": "Pen"}'),
        (Nested, '{"items": ["Pen"]}'),
    ):
        contract = Contract.from_model(model)
        assert contract.check(reply, sources=SOURCE), reply
        assert not contract.check(reply.replace("Pen", "Kopi"), sources=SOURCE), reply


@pytest.mark.parametrize(
    "field",
    [
        (dict[Said, int], ...),
        (Json[list[Said]], ...),
        (SkipJsonSchema[list[Said]], []),
        (Annotated[list[Said], WithJsonSchema({"type": "array"})], ...),
        (Annotated[list[Said], PlainValidator(list)], ...),
        (Annotated[Marked, WithJsonSchema({"type": "object"})], ...),
        (tuple[Marked, Annotated[Marked, WithJsonSchema({"type": "object"})]], ...),
        (Json[Marked], ...),
        (str, Evidence()),
        (Annotated[datetime.date, Evidence()] | str, Field(union_mode="left_to_right")),
    ],
)
@pytest.mark.filterwarnings("ignore:Default value")
def test_a_mark_that_would_be_lost_is_refused(field):
    with pytest.raises(outvet.ContractError, match="would not be checked"):
        Contract.from_model(create_model("Holder", field=field))


class Sale(BaseModel):
    day: datetime.date
    time: datetime.time
    moment: NaiveDatetime
    price: Decimal = Decimal("2.50")


SALE = '{"day": "2018-12-25", "time": "16:15:00", "moment": "2018-12-25T16:15:00"}'


@pytest.mark.parametrize(
    "contract", [Contract.from_model(Annotated[Sale, Evidence()]), Contract.from_model(Sale, evidence=[{"at": "$"}])]
)
def test_a_default_needs_evidence_too(contract):
    assert contract.check(SALE, sources=SOURCE).value.price == Decimal("2.5")
    assert contract.run(SOURCE, client=lambda _: SALE).value.price == Decimal("2.5")
    without = SOURCE.replace("2.50", "3.50")
    report = contract.check(SALE, sources=without)
    assert [error.path for error in report.errors] == ["$.price"] and "takes its default" in report.feedback
    with pytest.raises(outvet.ExhaustedError):
        contract.run(without, client=lambda _: SALE)


def test_a_default_of_the_wrong_type_does_not_pass_unchecked():
    contract = Contract.from_model(create_model("Sum", total=(Annotated[float, Evidence()], "unknown")))
    assert contract.check('{"total": 9}', sources=SOURCE) and not contract.check("{}", sources=SOURCE)


def test_a_default_without_evidence_is_warned_of_once():
    class Note(BaseModel):
        shop: str
        unit: str = "kg"

    contract = Contract.from_model(Annotated[Note, Evidence(level="warning")])
    report = contract.check('{"shop": "Kopi"}', sources=SOURCE)
    assert report.valid and [warning.path for warning in report.warnings] == ["$.shop", "$.unit"]


def test_a_saved_file_keeps_the_marks(tmp_path):
    path = tmp_path / "receipt.json"
    CONTRACTS[0].save(path)
    for contract in (Contract.load(path), Contract.load(path, model=Receipt)):
        assert len(contract.check(GOOD, sources=SOURCE).evidence) == 2
        assert faults(contract.check(GOOD.replace("9", "2.5"), sources=SOURCE)) == ["$.total no_evidence"]


def test_a_file_has_the_evidence_for_the_type_beside_it(tmp_path):
    path = tmp_path / "shop.json"
    path.write_text(json.dumps(PLAIN | {"evidence": [{"at": "$.shop"}]}))
    contract = Contract.load(path, model=create_model("Shop", shop=(str, "Kopi")))
    assert contract.check("{}", sources="Kopi") and not contract.check("{}", sources=SOURCE)
    with pytest.raises(outvet.ContractError, match=r"evidence at `\$.shop`"):
        Contract.load(path, model=create_model("Shop", shop=(Said, ...)))


@pytest.mark.parametrize(
    ("names", "evidence"),
    [
        (list[Annotated[Name, Evidence()]], []),
        (Annotated[list[Name], Evidence()], []),
        (list[Name], [{"at": "$"}]),
        (list[Name], [{"at": "$.names[*].name"}]),
    ],
)
def test_a_streamed_item_is_valid_only_with_evidence(server, names, evidence):
    holder = create_model("Holder", shop=(Annotated[str, Evidence(in_="sign")], ...), names=(names, ...))
    server.script = ['{"shop": "Ink", "names": [{"name": "Kopi"}, {"name": "Pen"}]}', '{"shop": "Ink", "names": []}']
    options = {"model": "openai:m", "base_url": server.url, "api_key": KEY, "early_abort": False}
    events = list(Contract.from_model(holder, evidence=evidence).stream(SOURCE, sources={"sign": "Ink"}, **options))
    assert [event.item for event in events if event.type == "item"] == [None, Name(name="Pen")]


@pytest.mark.parametrize(("length", "is_shown"), [(60, True), (61, False)])
def test_feedback_repeats_only_a_short_pattern(length, is_shown):
    pattern = r"\d".ljust(length, "x")
    contract = Contract.from_model(Annotated[str, Field(pattern=pattern)])
    assert (pattern in contract.check('"a"').feedback) == is_shown
    assert "x" * (length - 2) in contract.prompt()
