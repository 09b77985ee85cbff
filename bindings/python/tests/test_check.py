import datetime
import enum
import json
import pickle
import random
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import Any

import pydantic
import pytest
from support import BAD, COMMAND, FINDING, FINDINGS, GOOD, ROOT, faults

import outvet
from outvet import Contract


def shared_cases() -> list[Any]:
    def read(name: str) -> list[Any]:
        return [json.loads(line) for line in (ROOT / "cases" / name).read_text("utf-8").split("\n") if line]

    cases = [
        pytest.param(case["schema"], case["reply"], repairs, id=f"{case['id']}-{repairs}")
        for case in read("replies.jsonl")
        for repairs in ("safe", "lenient")
    ]
    for case in read("prose.jsonl"):
        currency = {"ja": "JPY", "ko": "KRW", "en": "USD"}[case["language"]]
        contract = {
            "outvet": 1,
            "language": case["language"],
            "vocabularies": {"names": {"entries": case["names"]}},
            "schema": {"type": "object"},
            "prose": [{"id": "p", "text": "$.text", "amounts": "$.amounts", "names": "names", "currency": currency}],
        }
        reply = json.dumps({"amounts": case["amounts"], "text": case["text"]}, ensure_ascii=False)
        cases.append(pytest.param(contract, reply, "safe", id=case["id"]))
    return cases


@pytest.mark.parametrize(("contract", "reply", "repairs"), shared_cases())
def test_reports_are_those_of_the_command_line(contract: Any, reply: str, repairs: str, tmp_path: Path) -> None:
    file = tmp_path / "contract.json"
    file.write_text(json.dumps(contract, ensure_ascii=False), "utf-8")
    command = [str(COMMAND), "check", str(file), "--json", "--repairs", repairs]
    printed = subprocess.run(command, input=reply.encode(), capture_output=True).stdout
    expected = json.loads(printed, parse_float=Decimal)
    plain, with_rule = (Contract.from_dict(contract, repairs=repairs, rules=rules) for rules in ([], [lambda _: None]))
    for report in (plain.check(reply), plain.check_many([reply])[0], with_rule.check(reply)):
        assert exact(report.to_dict()) == exact(expected)


def exact(value: Any) -> Any:
    """Compares the order of keys too, and a float by its digits."""
    if isinstance(value, dict):
        return [(key, exact(member)) for key, member in value.items()]
    if isinstance(value, list):
        return tuple(map(exact, value))
    return Decimal(repr(value)) if isinstance(value, float) else repr(value) if isinstance(value, int) else value


def test_a_valid_report(findings: Contract[Any]) -> None:
    report = findings.check(f"```json\n{GOOD}\n```")
    assert report and (report.valid, report.stage, report.feedback, report.errors) == (True, "completed", None, [])
    assert report.value == report.json == [FINDING]
    assert [(repair.type, repair.path) for repair in report.repairs] == [("code_fence", "$")]
    assert repr(report) == f"Report(valid=True, value={[FINDING]})"


def test_an_invalid_report_survives_pickling(findings: Contract[Any]) -> None:
    made = findings.check(BAD)
    for report in (made, pickle.loads(pickle.dumps(made))):
        assert not report and (report.stage, report.value, report.json) == ("semantic", None, None)
        assert faults(report) == ["$[0].blocking low_cannot_block"]
        assert report.errors[0].suggestions[0] in (report.feedback or "")
        assert "'No owner' is low but blocking." in repr(report)


@pytest.mark.parametrize(
    ("digits", "expected"),
    [
        ("-7", -7),
        ("73100000000000000000019", 73100000000000000000019),
        pytest.param("1" + "0" * 5000, 10**5000, id="5001 digits"),
        ("0.1", 0.1),
        ("0.0", 0.0),
        ("1e2", 100.0),
        ("0.30000000000000004", 0.1 + 0.2),
        ("0.10000000000000001", 0.1),
        ("1.500000000000000000000", 1.5),
        ("0.99999999999999999", Decimal("0.99999999999999999")),
        ("1e400", Decimal("1e400")),
        ("1e-400", Decimal("1e-400")),
    ],
)
def test_no_number_is_rounded(digits: str, expected: Any) -> None:
    contract = Contract.from_dict({"type": "number"})
    for value in (contract.check(digits).value, contract.run("?", client=lambda _: digits).value):
        assert value == expected and type(value) is type(expected)


def test_strings_that_share_a_slot_of_the_cache_stay_apart() -> None:
    value = [{f"a{n:03}-000z": f"a000-{n:03}z", "": "日本語🌱"} for n in range(999)]
    assert Contract.from_dict({"type": "array"}).check(json.dumps(value)).value == value


def test_check_many_keeps_the_order() -> None:
    reports = Contract.from_dict({"multipleOf": 2}).check_many(str(n) for n in range(5000))
    assert [report.value for report in reports] == [None if n % 2 else n for n in range(5000)]


def test_params_are_required_everywhere() -> None:
    rule = {"id": "cap", "assert": "self <= params.most", "hint": "At most {{ params.most }}."}
    contract = Contract.from_dict({"outvet": 1, "params": {"most": {}}, "schema": {"type": "number"}, "rules": [rule]})
    params = {"most": Decimal("0.3000000000000000000001")}
    assert "At most 0.3000000000000000000001." in contract.prompt(params=params)
    assert [bool(report) for report in contract.check_many(["0.3", "0.31"], params=params)] == [True, False]
    assert contract.run("?", client=lambda _: "0.3", params=params).value == 0.3
    calls: list[Any] = [contract.prompt, lambda: contract.check("1"), lambda: contract.check_many(["1"])]
    for call in [*calls, lambda: contract.run("?", model="openai:m")]:
        with pytest.raises(outvet.ParamsError, match="`most` is missing"):
            call()


def test_an_earlier_value_serves_as_params() -> None:
    class Tier(enum.Enum):
        GOLD = "gold"

    class Earlier(pydantic.BaseModel):
        start: datetime.date = pydantic.Field(alias="from")
        price: Decimal
        tier: Tier

    shown = "{{ params.from }} {{ params.price * 2 }} {{ params.tier }}"
    params = {"from": {"type": "string", "format": "date"}, "price": {}, "tier": {}}
    contract = Contract.from_dict({"outvet": 1, "instructions": shown, "params": params, "schema": {"type": "null"}})
    earlier = Earlier.model_validate({"from": "2026-04-01", "price": "1.25", "tier": "gold"})
    assert contract.prompt(params=earlier).startswith("2026-04-01 2.5 gold")


def test_vocabularies_and_written_rules_can_be_added() -> None:
    cities: list[Any] = [{"name": "New York", "aliases": ["NYC"]}, "Seoul"]
    rule = {"id": "far", "assert": "self != 'Seoul'"}
    schema = {"type": "string", "x-vocabulary": "cities"}
    contract = Contract.from_dict(schema, vocabularies={"cities": cities}, rules=[rule])
    assert contract.check('"nyc"').value == "New York"
    assert faults(contract.check('"seoul"')) == ["$ far"]
    loaded = Contract.load(FINDINGS, rules=[{"id": "two", "assert": "size(self) == 2"}])
    assert faults(loaded.check(BAD)) == ["$ two", "$[0].blocking low_cannot_block"]


def test_settings() -> None:
    schema = {"type": "array"}
    assert faults(Contract.from_dict(schema, max_depth=2).check("[[[]]]")) == ["$ limit_exceeded"]
    assert Contract.from_dict(schema, repairs=["trailing_comma"]).check("[1,]").value == [1]
    assert not Contract.from_dict(schema, repairs=[]).check("```\n[1]\n```")


def test_mistakes_in_a_contract() -> None:
    with pytest.raises(outvet.ContractError, match="minimun") as caught:
        Contract.from_dict({"outvet": 1, "schema": {"minimun": 1}})
    assert pickle.loads(pickle.dumps(caught.value)).problems[0]["suggestion"] == "did you mean `minimum`?"
    with pytest.warns(UserWarning, match="minimun"):
        Contract.from_dict({"type": "number", "minimun": 1})
    with pytest.raises(outvet.ContractError, match="nowhere.yaml"):
        Contract.load("nowhere.yaml")


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda c: c.check(None), TypeError),
        (lambda c: c.check(b"[]"), TypeError),
        (lambda c: c.check('["\ud800"]'), UnicodeEncodeError),
        (lambda c: c.check_many("[]"), TypeError),
        (lambda c: c.check_many(["[]", 1]), TypeError),
        (lambda c: c.check_many(["\ud800"]), UnicodeEncodeError),
        (lambda c: c.check("[]", params=[1]), outvet.ParamsError),
        (lambda c: c.check("[]", params={"a": object()}), TypeError),
        (lambda c: c.check("[]", params={"a": float("nan")}), ValueError),
        (lambda c: c.check("[]", params={"a": "\ud800"}), UnicodeEncodeError),
        (lambda c: c.run("\ud800", model="openai:m"), UnicodeEncodeError),
        (lambda c: c.run(7, model="openai:m"), TypeError),
        (lambda c: c.run("?"), outvet.UsageError),
        (lambda c: c.run("?", modle="openai:m"), TypeError),
        (lambda c: c.run("?", model="openai:m", attempts=0), outvet.UsageError),
        (lambda c: c.run("?", model="openai:m", temperature="hot"), outvet.UsageError),
        (lambda c: c.run("?", model="openai:m", headers="secret"), TypeError),
        (lambda c: c.run("?", client=7), TypeError),
        (lambda c: c.run("?", client=lambda _: None), TypeError),
        (lambda c: c.run("?", client=lambda _: {"text": GOOD, "finish_reason": "length"}), outvet.ProviderError),
        (lambda c: c.run("?", client=lambda _: GOOD, base_url="unused"), outvet.UsageError),
        (lambda c: c.from_dict("type: object"), TypeError),
        (lambda c: c.from_dict({}, rules=["self > 1"]), TypeError),
        (lambda c: c.from_dict({}, vocabularies={"a": "names.csv"}), TypeError),
        (lambda c: c.load(7), TypeError),
        (lambda c: type(c)(), TypeError),
    ],
)
def test_bad_input_is_an_ordinary_exception(findings: Contract[Any], call: Any, error: type[Exception]) -> None:
    with pytest.raises(error):
        call(findings)


def test_cached_strings_are_the_strings_that_were_written() -> None:
    chance, contract = random.Random(1), outvet.Contract.from_dict({"type": "array"})
    for _ in range(20):
        texts = ["".join(chance.choices("aab日", k=chance.randrange(20))) for _ in range(600)]
        value = [texts, dict.fromkeys(texts, 1)]
        assert contract.check(json.dumps(value)).value == value
