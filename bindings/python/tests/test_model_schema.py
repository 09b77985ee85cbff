"""A type's schema refuses nothing that the type writes, and tells the model what it leaves to the type."""

import datetime
import enum
import json
import re
from decimal import Decimal
from typing import Annotated, Literal

import pydantic
import pytest
from pydantic import AliasPath, BaseModel, ConfigDict, Field, HttpUrl, StringConstraints, create_model
from pydantic.json_schema import SkipJsonSchema, WithJsonSchema

import outvet
from outvet import Contract


def matching(pattern):
    return Annotated[str, StringConstraints(pattern=pattern)]


def sent_for(kind, server, reply):
    """The wire schema of a field, and its value after a run."""
    server.script = [json.dumps({"v": reply})]
    value = Contract.from_model(create_model("M", v=kind)).run("?", model="openai:m").value
    return server.requests[-1]["text"]["format"]["schema"]["properties"]["v"], value.v


@pytest.mark.parametrize(
    ("kind", "good", "bad", "told"),
    [
        (matching(r"^\w+$"), "Müller", "a b", r"^\w+$"),
        (matching(r"^\d+$"), "１２", "a", r"^\d+$"),
        (matching(r"^\S\b.$"), "é!", "éa", r"\b"),
        (matching(r"^[[:alpha:]]+$"), "ab", "a]", "[:alpha:]"),
        (matching(re.compile("^[a-z]+$", re.I)), "ABC", "1", "(?i)^[a-z]+$"),
        (matching(re.compile("^a.b$", re.S)), "a\nb", "ab", "(?s)"),
        (matching(re.compile("^b$", re.M)), "b\na", "ab", "(?m)"),
        (Annotated[str, StringConstraints(strip_whitespace=True, max_length=3)], " abc ", "abcd", "At most 3"),
        (Annotated[str, StringConstraints(strip_whitespace=True, pattern="^a$")], " a ", "b", "^a$"),
        (datetime.timedelta, "PT1.5S", "soon", "ISO 8601"),
        (datetime.timedelta, "-PT5M", "PT", "ISO 8601"),
        (datetime.timedelta, "PT1H30S", "P1H", "ISO 8601"),
        (datetime.timedelta, "P1Y2D", "", "ISO 8601"),
        (HttpUrl, "https://ja.wikipedia.org/wiki/東京", "ftp://example.org", "URL"),
        (re.Pattern, "(?P<a>b)(?#c)", "(", "Python"),
    ],
)
def test_the_type_judges_what_a_schema_cannot_state(kind, good, bad, told, server):
    sent, value = sent_for((kind, Field(description="Mine.")), server, good)
    assert value == pydantic.TypeAdapter(kind).validate_python(good)
    assert sent.keys() == {"type", "description"}
    assert sent["description"].startswith("Mine.") and told in sent["description"]
    assert not Contract.from_model(kind).check(json.dumps(bad)).valid


def test_a_pattern_that_means_the_same_stays_in_the_schema(server):
    assert sent_for((matching(r"^[A-Z]{2}-(?:[0-9]+|x\.)$"), ...), server, "AB-1")[0]["pattern"].startswith("^[A-Z]{2}")
    assert sent_for((matching("^a.b$"), ...), server, "a\rb")[0]["pattern"] == r"^a[^\n]b$"


@pytest.mark.parametrize(
    "kind",
    [
        Annotated[str, Field(json_schema_extra={"format": "uri"})],
        Annotated[str, WithJsonSchema({"type": "string", "pattern": r"^\w+$"})],
        pydantic.SkipValidation[matching(r"^\w+$")],
        pydantic.SkipValidation[datetime.timedelta],
    ],
)
def test_a_constraint_that_the_type_does_not_check_stays_in_the_schema(kind):
    assert Contract.from_model(kind).check('"a b"').stage == "schema"


def test_a_rule_need_not_cope_with_what_the_type_refuses():
    contract = Contract.from_model(matching(r"^\d+$"), rules=[lambda digits: int(digits) > 0 or 1 / 0])
    assert "should match pattern" in contract.check('"a"').feedback
    with pytest.raises(outvet.RuleError):
        contract.check('"0"')


class Level(enum.IntEnum):
    LOW = 1


class Colour(enum.Enum):
    RED = "red"


@pytest.mark.parametrize(
    ("kind", "good", "key", "bad"),
    [
        (Level, "1", Level.LOW, "2"),
        (Colour, "red", Colour.RED, "blue"),
        (int, "-1", -1, "01"),
        (bool, "true", True, "yes"),
        (matching(r"^\w+$"), "José", "José", "a b"),
    ],
)
def test_the_keys_of_a_dict(kind, good, key, bad, server):
    sent, value = sent_for((dict[kind, float], ...), server, [{"key": good, "value": 0.5}])
    assert value == {key: 0.5}
    assert "propertyNames" in sent["description"] and "$ref" not in sent["description"]
    assert not Contract.from_model(dict[kind, float]).check(json.dumps({bad: 0.5})).valid


def test_an_alias_path_is_shown_where_it_is_read():
    class Row(BaseModel):
        c: int = Field(validation_alias=AliasPath("x", 0))
        d: str = Field(validation_alias=AliasPath("x", 1))
        e: int = Field(500, validation_alias=AliasPath("y", "z"))

    contract = Contract.from_model(Row, rules=[{"id": "cap", "at": "$.y.z", "assert": "self <= 100"}])
    assert contract.check('{"x": [1, "a"], "y": {"z": 2}}').value.model_dump() == {"c": 1, "d": "a", "e": 2}
    assert [issue.path for issue in contract.check('{"c": 1}').errors] == ["$.x"]
    assert [issue.rule for issue in contract.check('{"x": [1, "a"]}').errors] == ["cap"]


def test_a_tag_with_a_default_is_required(server):
    cat, dog = (create_model(name, kind=(Literal[name], name), n=(int, ...)) for name in ("cat", "dog"))
    pet = Annotated[cat | dog, Field(discriminator="kind")]
    sent, _ = sent_for((pet, ...), server, {"kind": "dog", "n": 1})
    assert [member["properties"]["kind"]["enum"] for member in sent["anyOf"]] == [["cat"], ["dog"]]
    [error] = Contract.from_model(pet).check('{"n": 1}').errors
    assert error.path == "$.kind" and '"cat"' in error.suggestions[0] and '"dog"' in error.suggestions[0]
    assert Contract.from_model(cat).check('{"n": 1}').valid
    for tag in ("bird", 1, None):
        [error] = Contract.from_model(list[pet]).check(json.dumps([{"kind": tag, "n": 1}])).errors
        assert error.path == "$[0].kind"


@pytest.mark.parametrize("kind", [int, int | str, list[int], Level])
def test_a_hidden_none_is_accepted(kind):
    nullable = kind | SkipJsonSchema[None]
    model = create_model("M", optional=(nullable, None), items=(list[nullable], ...))
    value = model(items=[None])
    assert Contract.from_model(model).check(value.model_dump_json()).value == value
    assert not Contract.from_model(model).check('{"items": [{}]}').valid


def test_only_a_plain_or_aware_datetime_needs_an_offset():
    moment = datetime.datetime(2026, 4, 1, 9, 0, 0, 500)
    for kind, value in [(pydantic.NaiveDatetime, moment), (datetime.time, moment.time())]:
        assert Contract.from_model(kind).check(json.dumps(value.isoformat())).value == value
    assert not Contract.from_model(pydantic.NaiveDatetime).check('"2026-04-01T09:00:00Z"').valid
    for kind in (datetime.datetime, pydantic.AwareDatetime):
        assert "UTC offset" in Contract.from_model(kind).check(json.dumps(moment.isoformat())).feedback


@pytest.mark.parametrize("kind", [str, int, list[str]])
def test_none_by_default_is_a_plain_nullable_field(kind, server):
    sent, value = sent_for((kind | None, None), server, None)
    assert value is None and len(sent["anyOf"]) == 2 and "description" not in sent


def test_decimal_places_are_sent(server):
    sent, value = sent_for((Decimal, Field(decimal_places=2, max_digits=5)), server, 1.25)
    assert (sent["multipleOf"], sent["description"], value) == (0.01, "At most 5 digits.", Decimal("1.25"))


def test_a_config_that_strips_every_string():
    code = create_model("Code", __config__=ConfigDict(str_strip_whitespace=True), v=(str, Field(max_length=3)))
    assert Contract.from_model(code).check('{"v": " abc "}').value.v == "abc"
