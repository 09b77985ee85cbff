import dataclasses
import datetime
import json
import uuid
from decimal import Decimal
from typing import Annotated, Any, Literal

import pydantic
import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from support import BAD, FINDING, GOOD, Finding, Server, faults

import outvet
from outvet import Contract


def test_validators_report_beside_the_schema() -> None:
    reply = json.dumps([FINDING | {"severity": "low"}, FINDING | {"confidence": 92}])
    report = Contract.from_model(list[Finding]).check(reply)
    assert faults(report) == ["$[1].confidence less_than_equal", "$[0] list_Finding"]
    assert "$[0]: A low finding cannot block." in (report.feedback or "")
    assert report.value is None


def test_the_instance_is_built_once_and_the_json_stays_beside_it(server: Server) -> None:
    built = []

    class Note(BaseModel):
        text: Annotated[str, AfterValidator(lambda text: text.upper())]
        pages: int = 1

        def model_post_init(self, context: Any) -> None:
            built.append(self)

    contract = Contract.from_model(Note)
    report = contract.check('{"text": "a"}')
    assert report.json == report.to_dict()["value"] == {"text": "a"}
    assert report.value and (report.value.text, report.value.pages) == ("A", 1)
    server.script = ['{"text": "b", "pages": null}']
    result = contract.run("?", model="openai:m", on_attempt=lambda _: None)
    assert result.json == {"text": "b"} and result.attempts[0].report.value is result.value
    assert [id(note) for note in built] == [id(report.value), id(result.value)]


def test_no_instance_comes_out_if_another_rule_fails() -> None:
    rules: list[Any] = [{"id": "sure", "at": "$[*]", "assert": "self.confidence > 0.95"}, lambda _: False]
    for rule in rules:
        assert Contract.from_model(list[Finding], rules=[rule]).check(GOOD).value is None
    first, second = Contract.from_model(list[Finding]).check_many([GOOD, BAD])
    assert (first.value, second.value) == ([Finding.model_validate(FINDING)], None)


def test_a_validator_that_crashes() -> None:
    class Fragile(BaseModel):
        name: Annotated[str, pydantic.BeforeValidator(lambda name: name.split()[1])]

    contract = Contract.from_model(Fragile)
    assert faults(contract.check('{"name": 7}')) == ["$.name string_type"]
    with pytest.raises(outvet.RuleError) as caught:
        contract.check('{"name": "Ada"}')
    assert isinstance(caught.value.__cause__, IndexError)


def refuse(value: Any) -> Any:
    raise ValueError("No.")


def test_paths_have_aliases_and_no_names_of_union_members() -> None:
    class Cat(BaseModel):
        kind: Literal["cat"]
        lives: Annotated[int, Field(alias="livesLeft"), AfterValidator(refuse)]

    class Dog(BaseModel):
        kind: Literal["dog"]

    contract = Contract.from_model(list[Annotated[Cat | Dog, Field(discriminator="kind")]], name="pets")
    report = contract.check('[{"kind": "dog"}, {"kind": "cat", "livesLeft": 3}]')
    assert [(issue.path, issue.message) for issue in report.errors] == [("$[1].livesLeft", "No.")]


@pytest.mark.filterwarnings("error")
def test_a_strict_model_with_types_that_json_lacks() -> None:
    class Order(BaseModel):
        model_config = ConfigDict(strict=True)
        day: datetime.date
        opens: datetime.time
        seen: pydantic.NaiveDatetime
        id: pydantic.UUID4
        size: tuple[int, float]
        prices: dict[str, list[Annotated[Decimal, Field(gt=0)] | None]]

    id = uuid.uuid4()
    reply = f"""{{"day": "2026-04-01", "opens": "09:30", "seen": "2026-04-01T09:30:00", "id": "{id}", "size": [1, 2.50],
        "prices": {{"a": [1.10, 0.1000000000000000000001, "2.50", 3, null]}}}}"""
    contract = Contract.from_model(Order)
    order = contract.check(reply).value
    assert order and (order.day, order.id, order.size) == (datetime.date(2026, 4, 1), id, (1, 2.5))
    assert list(map(str, order.prices["a"])) == ["1.10", "0.1000000000000000000001", "2.50", "3", "None"]
    assert faults(contract.check(reply.replace("1.10", "-1.10"))) == ["$.prices.a[0] greater_than"]
    ran = contract.run("?", client=lambda _: reply).value
    assert str(ran.prices) == str(order.prices)


def test_whatever_a_type_adapter_takes() -> None:
    @dataclasses.dataclass
    class Point:
        x: int

    class Tree(BaseModel):
        cost: Decimal
        children: list["Tree"] = []

    assert Contract.from_model(Point).check('{"x": "1"}').value == Point(1)
    assert Contract.from_model(pydantic.TypeAdapter(set[int])).check("[1]").value == {1}
    assert Contract.from_model(Point | None).check("null").valid
    assert Contract.from_model(Decimal | str).check("1.5").value == Decimal("1.5")
    tree = Contract.from_model(Tree).check('{"cost": 1, "children": [{"cost": 0.50}]}').value
    assert tree and str(tree.children[0].cost) == "0.50"


def test_vocabularies_and_params_reach_the_model() -> None:
    def not_home(city: str, info: pydantic.ValidationInfo) -> str:
        assert info.context and city != info.context["home"], "That is home."
        return city

    class Trip(BaseModel):
        city: Annotated[str, Field(json_schema_extra={"x-vocabulary": "cities"}), AfterValidator(not_home)]

    vocabularies: Any = {"cities": {"entries": ["Seoul", "Amsterdam"], "fuzzy": 0.8}}
    contract = Contract.from_model(Trip, vocabularies=vocabularies, params={"home": {"type": "string"}})
    trip = contract.check('{"city": "Amsterdan"}', params={"home": "Seoul"}).value
    assert trip and trip.city == "Amsterdam"
    assert "That is home." in (contract.check('{"city": "SEOUL"}', params={"home": "Seoul"}).feedback or "")
    with pytest.raises(outvet.ParamsError):
        contract.check('{"city": "Seoul"}')
