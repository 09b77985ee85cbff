"""A type is given only what was checked, and all of its validation runs."""

import asyncio
import dataclasses
import datetime
import functools
import ipaddress
import json
import pathlib
import pickle
import uuid
from collections.abc import Generator, Iterable
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

import pydantic
import pytest
from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, ConfigDict, Field, create_model
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema, WithJsonSchema
from support import faults
from typing_extensions import NotRequired, TypedDict

import outvet
from outvet import Contract

BY_NAME = ConfigDict(populate_by_name=True)
CITY = Field(json_schema_extra={"x-vocabulary": "cities"})
CITIES = {"cities": [{"name": "New York", "aliases": ["NYC"]}]}


def cap(at):
    return {"id": "cap", "at": at, "assert": "self <= 100"}


class Price(BaseModel):
    model_config = BY_NAME
    unit_price: int = Field(0, alias="unitPrice")


class Generated(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
    unit_price: int = 0


class Chosen(BaseModel):
    unit_price: int = Field(0, validation_alias=AliasChoices("unitPrice", "unit_price"))


class Roomy(Price):
    model_config = ConfigDict(extra="allow")


@pydantic.dataclasses.dataclass(config=BY_NAME)
class PriceClass:
    unit_price: int = Field(0, alias="unitPrice")


class PriceDict(TypedDict):
    __pydantic_config__ = BY_NAME
    unit_price: NotRequired[Annotated[int, Field(alias="unitPrice")]]


@pytest.mark.parametrize("kind", [Price, Generated, Chosen, Roomy, PriceClass, PriceDict])
@pytest.mark.parametrize(
    "rule", [cap("$[*].unitPrice"), outvet.Rule(lambda n: n <= 100, at="$[*].unitPrice", id="cap")]
)
def test_a_second_name_is_held_to_the_rules(kind, rule):
    contract = Contract.from_model(list[kind], rules=[rule])
    assert faults(contract.check('[{"unit_price": 500}]')) == ["$[0].unitPrice cap"]
    assert not contract.check('[{"unitPrice": 5, "unit_price": 500}]').valid
    assert contract.check('[{"unit_price": 50}]').value == contract.check('[{"unitPrice": 50}]').value != None  # noqa: E711


def test_every_way_to_check_gives_the_same_verdict(server):
    contract = Contract.from_model(Price, rules=[cap("$.unitPrice")])
    bad, good = '{"unit_price": 500}', '{"unit_price": 50}'
    assert not asyncio.run(contract.acheck(bad)).valid
    assert not pickle.loads(pickle.dumps(contract)).check(bad).valid
    assert [report.valid for report in contract.check_many([bad, good])] == [False, True]
    server.script = [bad, good]
    result = contract.run("?", model="openai:m")
    assert (result.value.unit_price, len(result.attempts)) == (50, 2)
    server.script = [bad, good]
    assert list(contract.stream("?", model="openai:m"))[-1].result.value.unit_price == 50


def test_a_second_name_is_held_to_the_vocabulary():
    trip = create_model("Trip", __config__=BY_NAME, to_city=(Annotated[str, CITY], Field("New York", alias="toCity")))
    contract = Contract.from_model(trip, vocabularies=CITIES)
    assert not contract.check('{"to_city": "Atlantis"}').valid
    assert contract.check('{"to_city": "nyc"}').value.to_city == "New York"


@pytest.mark.parametrize("extra", ["ignore", "allow", "forbid"])
def test_a_required_field_may_have_its_second_name(extra):
    config = ConfigDict(alias_generator=to_camel, populate_by_name=True, extra=extra)
    bus, train = (
        create_model(
            tag, __config__=config, leg_kind=(Literal[tag], ...), to_city=(Annotated[str, CITY], ...), the_fare=int
        )
        for tag in ("bus", "train")
    )
    trip = create_model(
        "Trip", __config__=config, all_legs=list[Annotated[bus | train, Field(discriminator="leg_kind")]]
    )
    contract = Contract.from_model(trip, rules=[cap("$.allLegs[*].theFare")], vocabularies=CITIES)
    value = trip(all_legs=[train(leg_kind="train", to_city="New York", the_fare=50)])
    written = value.model_dump_json()
    assert contract.check(written).value == value
    repaired = contract.check("```json\n" + written.replace("New York", "nyc") + "\n```")
    assert (repaired.value, len(repaired.repairs)) == (value, 2)
    assert faults(contract.check(written.replace("50", "500"))) == ["$.allLegs[0].theFare cap"]
    for bad in [
        written.replace("New York", "Atlantis"),
        written.replace("50", '500,"theFare":50'),
        written.replace("50", '500,"the_fare":50'),
        written + written.replace("50", "60"),
    ]:
        assert not contract.check(bad).valid, bad


def test_a_name_that_the_type_does_not_read_is_no_second_name():
    strict = create_model("Strict", n=(int, Field(alias="N")))
    assert [issue.type for issue in Contract.from_model(strict).check('{"n": 1}').errors] == ["missing"]


ID = "a" * 8 + "-aaaa-4aaa-aaaa-" + "a" * 12


@pytest.mark.parametrize(
    ("key", "first", "same", "other"),
    [
        (uuid.UUID, ID, ID.upper(), ID.replace("a", "b")),
        (float, "1", "1.0", "2"),
        (Decimal, "1", "1.0", "2"),
        (int | float, "1", "1.0", "2"),
        (datetime.datetime, "2026-04-01T09:00:00Z", "2026-04-01T10:00:00+01:00", "2026-04-01T10:00:00Z"),
        (Annotated[str, pydantic.StringConstraints(strip_whitespace=True)], "a", " a", "b"),
        (Annotated[str, pydantic.StringConstraints(to_lower=True)], "a", "A", "b"),
        (Annotated[str, AfterValidator(lambda key: key.title())], "a", "A", "b"),
    ],
)
def test_two_keys_that_become_one_are_refused(key, first, same, other):
    contract = Contract.from_model(list[dict[key, int]])
    assert "would be lost" in contract.check(json.dumps([{first: 1, same: 2}])).feedback
    assert list(contract.check(json.dumps([{first: 1, other: 2}])).value[0].values()) == [1, 2]


@pytest.mark.parametrize("record", [Price, PriceClass, PriceDict])
@pytest.mark.parametrize("mode", ["smart", "left_to_right"])
def test_a_member_of_a_union_does_not_drop_what_a_dict_would_keep(record, mode):
    kind = list[Annotated[record | dict[str, int], Field(union_mode=mode)]]
    contract = Contract.from_model(kind)
    for members in [{"other": 1}, {"unitPrice": 1, "other": 2}]:
        reply = json.dumps([members])
        is_kept = pydantic.TypeAdapter(kind).validate_json(reply) == [members]
        assert contract.check(reply).value == ([members] if is_kept else None)
    assert contract.check('[{"unitPrice": 1}]').valid


def test_no_other_path_reaches_a_field():
    class Nested(BaseModel):
        meta: dict[str, int] = {}
        n: int = Field(0, validation_alias=AliasChoices(AliasPath("meta", "n"), AliasPath("x", 0), "n"))

    class Shadowed(BaseModel):
        model_config = ConfigDict(extra="allow")
        n: int = Field(0, alias="N")

    contract = Contract.from_model(Nested, rules=[cap("$.n")])
    for reply in ['{"x": [500]}', '{"meta": {"n": 500}}', '{"meta": {"n": 500}, "n": 1}']:
        assert not contract.check(reply).valid, reply
    assert contract.check('{"meta": {"m": 500}, "n": 1}').value.n == 1
    assert not Contract.from_model(Shadowed, rules=[cap("$.N")]).check('{"n": 500}').valid
    assert Contract.from_model(Shadowed).check('{"other": 1}').value.model_extra == {"other": 1}
    replaced = Annotated[Price, WithJsonSchema({"type": "object"})]
    assert not Contract.from_model(replaced, rules=[cap("$.unitPrice")]).check('{"unit_price": 500}').valid


class Hidden(BaseModel):
    n: int
    approved: SkipJsonSchema[bool] = False


class HiddenAmongExtras(Hidden):
    model_config = ConfigDict(extra="allow")


class Removed(BaseModel):
    model_config = ConfigDict(json_schema_extra=lambda schema: schema["properties"].pop("approved"))
    n: int
    approved: bool = False


REPLACED = Annotated[Removed, WithJsonSchema({"type": "object", "properties": {"n": {"type": "integer"}}})]


@pytest.mark.parametrize("kind", [Hidden, HiddenAmongExtras, Removed, REPLACED])
def test_a_hidden_field_cannot_be_set(kind):
    contract = Contract.from_model(dict[str, kind | None])
    assert [issue.path for issue in contract.check('{"a": {"n": 1, "approved": true}}').errors] == ["$.a.approved"]
    assert contract.check('{"a": {"n": 1, "approved": false}}').value["a"].approved is False
    assert "approved" not in contract.prompt()
    assert not Contract.from_model(pydantic.Json[kind]).check(json.dumps('{"n": 1, "approved": true}')).valid


def test_a_member_of_a_union_does_not_lend_its_keys_to_another():
    cat = create_model("Cat", kind=(Literal["cat"], ...), approved=(SkipJsonSchema[bool], False))
    dog = create_model("Dog", kind=(Literal["dog"], ...), approved=(bool, False))
    pets = Contract.from_model(cat | dog)
    assert not pets.check('{"kind": "cat", "approved": true}').valid
    assert pets.check('{"kind": "dog", "approved": true}').value.approved
    stay, trip = create_model("Stay", note=(str, "")), create_model("Trip", city=(Annotated[str, CITY], ...))
    plans = Contract.from_model(stay | trip, vocabularies=CITIES)
    assert not plans.check('{"city": "Atlantis"}').valid
    assert plans.check('{"note": "Atlantis"}').valid
    assert not Contract.from_model(dict[str, str] | trip, vocabularies=CITIES).check('{"city": "Atlantis"}').valid
    numbered = Annotated[str, Field(pattern=r"^\d+$")] | Annotated[str, CITY]
    assert not Contract.from_model(numbered, vocabularies=CITIES).check('"Atlantis"').valid


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_before_validator_sees_no_key_that_the_schema_omits():
    def upgrade(cls, data):
        return data | {"amount": data["total"]} if "total" in data else data

    for validator in (pydantic.model_validator(mode="before"), pydantic.root_validator(pre=True)):
        legacy = create_model("Legacy", amount=(int, ...), __validators__={"upgrade": validator(upgrade)})
        report = Contract.from_model(legacy, rules=[cap("$.amount")]).check('{"amount": 1, "total": 500}')
        assert (report.value.amount, [issue.path for issue in report.warnings]) == (1, ["$.total"])


def test_an_object_with_no_known_key_is_not_an_empty_answer():
    note = create_model("Note", tags=(list[str], []))
    contract = Contract.from_model(note)
    for reply in ['{"Note": {"tags": ["a"]}}', '{"error": "cannot read"}']:
        assert 'Write the fields directly: "tags".' in contract.check(reply).feedback
    assert faults(Contract.from_model(list[note]).check('[{}, {"tag": "a"}]')) == ["$[1] list_Note"]
    report = contract.check('{"tags": ["a"], "why": "b"}')
    assert (report.value.tags, report.warnings, report.json["why"]) == (["a"], [], "b")


class Point(NamedTuple):
    x: int
    y: int = 500


@pytest.mark.parametrize(
    ("field", "at"),
    [
        ((int, 500), "$.v"),
        ((int, Field(500, le=10)), "$.v"),
        ((Decimal, Decimal("100.01")), "$.v"),
        ((list[int], Field(default_factory=lambda: [1, 500])), "$.v[*]"),
        ((Chosen, Chosen(unitPrice=500)), "$.v.unitPrice"),
        ((Point, Point(1)), "$.v[1]"),
    ],
)
def test_a_default_is_held_to_the_rules(field, at):
    for rule in [cap(at), outvet.Rule(lambda n: n <= 100, at=at, id="cap")]:
        report = Contract.from_model(create_model("Order", v=field), rules=[rule]).check("{}")
        assert [issue.rule for issue in report.errors] == ["cap"]
        assert 'Give a value for "v".' in report.feedback


def test_what_else_a_type_fills_in_or_changes():
    trip = create_model("Trip", city=(Annotated[str, CITY], "unknown"))
    assert not Contract.from_model(trip, vocabularies=CITIES).check("{}").valid
    assert not Contract.from_model(Point, rules=[cap("$[1]")]).check("[1]").valid
    fixed = dataclasses.make_dataclass("Fixed", [("n", int, dataclasses.field(init=False, default=500))])
    assert not Contract.from_model(fixed, rules=[cap("$.n")]).check('{"n": 1}').valid
    padded = Annotated[str, pydantic.StringConstraints(strip_whitespace=True)]
    named = Contract.from_model(padded, rules=[{"id": "named", "assert": "size(self) > 0"}])
    assert (named.check('" "').valid, named.check('" a "').value) == (False, "a")
    counts = Contract.from_model(dict[padded, int], rules=[cap("$.a")])
    assert [counts.check(reply).valid for reply in ('{"a ": 500}', '{"a": 1, "a ": 2}', '{"a ": 1}')] == [
        False,
        False,
        True,
    ]
    lossy = list[pydantic.OnErrorOmit[Annotated[int, AfterValidator(positive)]]]
    assert not Contract.from_model(lossy, rules=[{"id": "two", "assert": "size(self) == 2"}]).check("[1, -1]").valid


def test_a_default_that_breaks_no_rule_stays_and_no_rule_is_asked_twice():
    class Order(BaseModel):
        n: int
        note: str | None = None
        link: Annotated[str, Field(min_length=5)] = ""
        made: datetime.datetime = Field(default_factory=datetime.datetime.now)

    seen = []
    rules = [outvet.Rule(seen.append, at="$.n"), {"id": "short", "at": "$.note", "assert": "size(self) < 5"}]
    report = Contract.from_model(Order, rules=rules).check('{"n": 1}')
    assert (report.json, report.value.model_fields_set, seen) == ({"n": 1}, {"n"}, [1])


def positive(n):
    assert n > 0, "Not positive."
    return n


class Item(BaseModel):
    a: Annotated[int, AfterValidator(positive)]


@dataclasses.dataclass(frozen=True)
class Batch:
    xs: Iterable[Item]


@pytest.mark.parametrize(
    ("kind", "reply", "path", "items"),
    [
        (Iterable[Item], "%s", "$", lambda value: value),
        (Generator[Item, None, None], "%s", "$", lambda value: [next(value), next(value)]),
        (create_model("M", xs=(Iterable[Item], Field(alias="Xs"))), '{"Xs": %s}', "$.Xs", lambda value: value.xs),
        (Batch, '{"xs": %s}', "$.xs", lambda value: value.xs),
        (dict[str, tuple[Iterable[Item] | None]], '{"k": [%s]}', "$.k[0]", lambda value: value["k"][0]),
        (Iterable[Iterable[Item]], "[%s]", "$[0]", lambda value: next(iter(value))),
        (pydantic.RootModel[Iterable[Item]], "%s", "$", lambda value: value.root),
    ],
)
def test_a_lazy_container_is_validated_before_the_reply_is_valid(kind, reply, path, items):
    contract = Contract.from_model(kind)
    report = contract.check(reply % '[{"a": 1}, {"a": -1}]')
    assert [(issue.path, issue.message.splitlines()[0]) for issue in report.errors] == [
        (f"{path}[1].a", "Not positive.")
    ]
    good = reply % '[{"a": 1}, {"a": 2}]'
    for value in (contract.check(good).value, contract.run("?", client=lambda _: good).value):
        assert [item.a for item in items(value)] == [1, 2]


def test_a_validator_that_returns_an_iterator_is_run_to_its_end():
    contract = Contract.from_model(Annotated[list[int], AfterValidator(lambda numbers: map(positive, numbers))])
    assert (contract.check("[1, -1]").valid, contract.check("[1, 2]").value) == (False, [1, 2])


async def never(value, *_):
    raise ValueError("No.")


def test_an_async_validator_is_an_error_that_points_to_async_rules():
    class OnField(BaseModel):
        n: int
        check = pydantic.field_validator("n")(never)

    class OnModel(BaseModel):
        @pydantic.model_validator(mode="after")
        async def check(self):
            raise ValueError("No.")

    class AfterInit(BaseModel):
        model_post_init = never

    for kind in (OnField, list[OnModel], AfterInit, Annotated[int, AfterValidator(functools.partial(never))]):
        with pytest.raises(outvet.ContractError, match="async rule"):
            Contract.from_model(kind)
    disguised = Contract.from_model(list[Annotated[int, AfterValidator(lambda n: never(n))]])
    with pytest.raises(outvet.RuleError, match="async rule"):
        asyncio.run(disguised.acheck("[5]"))


def test_no_number_changes_unchecked():
    for kind in (int, int | float, Any):
        assert Contract.from_model(list[kind]).check("[9007199254740993.0]").value == [9007199254740993]
    assert Contract.from_model(int).check("1e30").value == 10**30
    for kind in (float, Any):
        for number in ("1e400", "-1e400", "1e-400"):
            assert "range of a float" in Contract.from_model(list[kind]).check(f"[{number}]").feedback
    below_one = Contract.from_model(float, rules=[{"id": "below", "assert": "self < 1"}])
    assert faults(below_one.check("0.99999999999999999999")) == ["$ below"]
    assert below_one.check("0.33333333333333333333").value == 1 / 3


LOWER = Annotated[str, pydantic.StringConstraints(to_lower=True)]


@pytest.mark.parametrize("container", [set, frozenset])
@pytest.mark.parametrize(
    ("kind", "first", "same", "other"),
    [
        (uuid.UUID, "a" * 8 + "-aaaa" * 4 + "a" * 8, "A" * 8 + "-AAAA" * 4 + "A" * 8, str(uuid.UUID(int=1))),
        (LOWER, "a", "A", "b"),
        (Annotated[str, AfterValidator(str.title)], "ab", "AB", "c"),
        (datetime.datetime, "2031-04-17T09:00:00Z", "2031-04-17T10:00:00+01:00", "2031-04-17T10:00:00Z"),
        (int | bool, 1, True, 2),
    ],
)
def test_a_set_loses_no_item(container, kind, first, same, other):
    contract = Contract.from_model(create_model("Holder", items=(container[kind], ...)))
    assert "mean the same" in contract.check(json.dumps({"items": [first, same]})).feedback
    assert len(contract.check(json.dumps({"items": [first, other]})).value.items) == 2


@pytest.mark.parametrize(
    ("kind", "rule", "bad", "good"),
    [
        (LOWER, lambda name: name != "admin", "ADMIN", "Kim"),
        (pydantic.HttpUrl, lambda url: url.startswith("https://a.io/b/"), "https://a.io/b/../c", "https://a.io/b/c"),
        (pydantic.HttpUrl, lambda url: url == "https://a.io", "https://b.io", "https://a.io"),
        (Annotated[int | str, Field(union_mode="left_to_right")], lambda code: code != 900, "900", "90"),
    ],
)
def test_rules_hold_for_a_string_as_the_type_reads_it(kind, rule, bad, good):
    contract = Contract.from_model(list[kind], rules=[outvet.Rule(rule, at="$[*]", id="allowed")])
    assert faults(contract.check(json.dumps([bad]))) == ["$[0] allowed"]
    assert contract.check(json.dumps([good])).valid


def test_no_item_is_omitted_even_without_rules():
    contract = Contract.from_model(list[pydantic.OnErrorOmit[Annotated[int, AfterValidator(positive)]]])
    assert (contract.check("[1, -1]").valid, contract.check("[1, 2]").value) == (False, [1, 2])


def test_json_inside_a_string_repeats_no_key():
    contract = Contract.from_model(pydantic.Json[list[dict[str, int]]])
    assert "repeats the key" in contract.check(json.dumps('[{"a": 1, "a": 2}]')).feedback
    assert contract.check(json.dumps('[{"a": 1}, {"a": 2}]')).value == [{"a": 1}, {"a": 2}]


def test_the_vocabulary_of_an_optional_string_lets_null_pass():
    contract = Contract.from_model(list[Annotated[str | None, CITY]], vocabularies=CITIES)
    assert contract.check('[null, "NYC"]').value == [None, "New York"]
    assert not contract.check('["Atlantis"]').valid


@pytest.mark.filterwarnings("error")
def test_a_type_that_takes_anything_gives_no_warning():
    assert Contract.from_model(Any).check("[1]").value == [1]


def test_a_secret_default_is_held_to_the_rules_and_never_quoted():
    rule = {"id": "long", "at": "$.login.token", "assert": "size(self) > 8", "message": "{{ self }} is short."}
    for kind, secret in [(pydantic.SecretStr, "hunter2"), (pydantic.SecretBytes, b"hunter2")]:
        login = create_model("Login", token=(kind, kind(secret)))
        contract = Contract.from_model(create_model("Job", login=(login, login())), rules=[rule])
        for reply in ["{}", '{"login": {}}']:
            report = contract.check(reply)
            assert [error.rule for error in report.errors] == ["long"]
            assert "hunter2" not in json.dumps(report.to_dict())
        sound = create_model("Login", token=(kind, kind(secret * 2)))
        assert Contract.from_model(create_model("Job", login=(sound, sound())), rules=[rule]).check("{}").valid


@pytest.mark.parametrize(
    ("default", "is_valid"), [(float("inf"), False), (float("-inf"), True), (float("nan"), False), (object(), False)]
)
@pytest.mark.filterwarnings("ignore::pydantic.json_schema.PydanticJsonSchemaWarning")
def test_a_default_that_json_cannot_hold_does_not_escape_the_rules(default, is_valid):
    model = create_model("Limit", most=(float, default))
    contract = Contract.from_model(model, rules=[outvet.Rule(lambda most: most <= 100, at="$.most", id="cap")])
    assert contract.check("{}").valid == is_valid
    assert contract.check('{"most": 5}').valid
    assert Contract.from_model(model).check("{}").valid


@pytest.mark.parametrize(
    ("kind", "text"),
    [(datetime.datetime, "2031-04-17T10:00:00.{}Z"), (datetime.time, "10:00:00.{}"), (datetime.timedelta, "PT1.{}S")],
)
def test_a_time_is_not_cut_short(kind, text):
    contract = Contract.from_model(list[kind])
    assert not contract.check(json.dumps([text.format("123456789")])).valid
    assert contract.check(json.dumps([text.format("123456000")])).valid


@pytest.mark.parametrize(
    ("kind", "written", "read", "other"),
    [
        (uuid.UUID, str(uuid.UUID(int=255)).upper(), str(uuid.UUID(int=255)), str(uuid.UUID(int=254)).upper()),
        (pathlib.Path, "./secrets//a", "secrets/a", "./public/a"),
        (ipaddress.IPv6Address, "2001:DB8:0:0:0:0:0:1", "2001:db8::1", "2001:DB8::2"),
        (pydantic.IPvAnyNetwork, "192.0.2.0/255.255.255.0", "192.0.2.0/24", "192.0.2.1"),
    ],
)
def test_another_spelling_does_not_get_past_a_rule(kind, written, read, other):
    contract = Contract.from_model(list[kind], rules=[{"id": "barred", "at": "$[*]", "assert": f"self != '{read}'"}])
    assert [error.rule for error in contract.check(json.dumps([written])).errors] == ["barred"]
    assert contract.check(json.dumps([other])).valid


@pytest.mark.parametrize(("default", "is_valid"), [("new york", False), ("NYC", False), ("New York", True)])
def test_a_default_has_to_be_the_official_name(default, is_valid):
    trip = create_model("Trip", stops=(list[Annotated[str, CITY]], [default]))
    contract = Contract.from_model(trip, vocabularies=CITIES)
    assert contract.check("{}").valid == is_valid
    assert contract.check('{"stops": ["NYC"]}').value.stops == ["New York"]


def test_a_vocabulary_that_a_validated_string_would_hide_is_refused_at_load():
    city = Annotated[str, CITY]
    with pytest.raises(outvet.ContractError, match="would not be checked"):
        Contract.from_model(city | Annotated[str, AfterValidator(lambda code: str(int(code)))], vocabularies=CITIES)
    for other in [Annotated[str, Field(pattern="^[0-9]+$")], Annotated[int, AfterValidator(positive)]]:
        contract = Contract.from_model(city | other, vocabularies=CITIES)
        assert contract.check('"NYC"').value == "New York"
        assert not contract.check('"Atlantis"').valid


@pytest.mark.parametrize("first", [datetime.date, datetime.timedelta, bool])
@pytest.mark.parametrize("number", [int, Decimal])
def test_a_number_is_not_read_as_another_member_of_its_union(first: Any, number: Any) -> None:
    def contract(union: Any) -> Contract[Any]:
        return Contract.from_model(list[Annotated[union, Field(union_mode="left_to_right")]])

    assert [issue.path for issue in contract(first | number).check("[0]").errors] == ["$[0]"]
    assert type(contract(number | first).check("[0]").value[0]) is number
    assert type(Contract.from_model(list[first | number]).check("[0]").value[0]) is number


@pytest.mark.parametrize(
    "reply", ['{"max_fee": 50}', '{"id": 1, "max_fee": 50}', '{"id": 1, "maxFee": 2, "max_fee": 50}']
)
def test_a_fields_own_name_is_not_dropped_where_only_its_alias_is_read(reply: str) -> None:
    class Fee(BaseModel):
        id: int
        max_fee: int = Field(1, alias="maxFee")

    assert "$.max_fee" in [issue.path for issue in Contract.from_model(Fee).check(reply).errors]
