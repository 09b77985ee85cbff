import asyncio
import json
from typing import Any

import pytest
from support import FINDING, FINDINGS, GOOD, faults

import outvet
from outvet import Contract, Rule, Violation


def with_rule(function: Any) -> Contract[Any]:
    return Contract.load(FINDINGS, rules=[Rule(function, at="$[*]", id="mine")])


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (None, []),
        (True, []),
        ([], []),
        (Violation("Odd.", warning=True), []),
        (False, ["$[0] mine"]),
        ("", ["$[0] mine"]),
        ("No.", ["$[0] mine"]),
        (["No.", Violation("Nor this.", field="title")], ["$[0] mine", "$[0].title mine"]),
    ],
)
def test_what_a_rule_may_return(returned: Any, expected: list[str]) -> None:
    report = with_rule(lambda _: returned).check(GOOD)
    assert (report.valid, faults(report)) == (not expected, expected)
    assert len(report.warnings) == isinstance(returned, Violation)


def test_a_rule_reports_in_the_same_round_but_sees_only_sound_values() -> None:
    seen = []

    @outvet.rule(at="$[*]")
    def owned(finding: Any, params: Any) -> Violation:
        seen.append(finding)
        return Violation("Nobody owns it.", [f"Name {params['owner']}."], "title")

    reply = json.dumps([FINDING | {"confidence": "0.9"}, FINDING | {"confidence": 92}])
    report = Contract.load(FINDINGS, rules=[owned]).check(reply, params={"owner": "Ada"})
    assert faults(report) == ["$[1].confidence less_than_equal", "$[0].title owned"]
    assert "Name Ada." in (report.feedback or "")
    assert seen == [FINDING]


def test_a_rule_cannot_change_the_value() -> None:
    assert with_rule(lambda finding: finding.clear()).check(GOOD).value == [FINDING]


def test_async_rules() -> None:
    async def look_up(finding: Any) -> str:
        await asyncio.sleep(0.001)
        return f"{finding['title']} is known."

    async def blocking_inside_a_loop() -> None:
        contract.check(GOOD)

    contract = with_rule(look_up)
    for report in (asyncio.run(contract.acheck(GOOD)), contract.check(GOOD), *contract.check_many([GOOD, GOOD])):
        assert report.errors[0].message == "No owner is known."
    with pytest.raises(outvet.UsageError, match="acheck"):
        asyncio.run(blocking_inside_a_loop())


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda f: f["absent"], KeyError), (lambda _: next(iter(())), StopIteration), (lambda _: 0, TypeError)],
)
def test_a_rule_that_goes_wrong_raises_with_its_cause(function: Any, cause: type) -> None:
    contract = with_rule(function)
    calls: list[Any] = [lambda: contract.check(GOOD), lambda: contract.run("?", model="openai:m")]
    for call in [*calls, lambda: asyncio.run(contract.arun("?", model="openai:m"))]:
        with pytest.raises(outvet.RuleError, match="mine") as caught:
            call()
        assert isinstance(caught.value.__cause__, cause)


def test_a_path_that_the_schema_rules_out_fails_at_load() -> None:
    with pytest.raises(outvet.ContractError, match="title"):
        Contract.load(FINDINGS, rules=[Rule(bool, at="$[*].titel")])
