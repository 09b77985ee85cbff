import json
import pickle

import pydantic
import pytest
from openai.types.chat import ChatCompletionMessage
from support import REFUNDS

import outvet

ORDER_ID = {"order_id": {"type": "string"}}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": properties}}}
    for name, properties in [("get_order", ORDER_ID), ("refund", ORDER_ID | {"amount": {"type": "number"}})]
]
OPEN = outvet.Contract.from_dict(REFUNDS)
CONTRACT = OPEN.with_tools(TOOLS)


def turn(*calls):
    written = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for id, name, arguments in calls
    ]
    return {"role": "assistant", "content": None, "tool_calls": written}


def refund(amount):
    return {"order_id": "A1", "amount": amount}


HISTORY = [
    {"role": "user", "content": "Refund order A1."},
    turn(("1", "get_order", {"order_id": "A1"})),
    {"role": "tool", "tool_call_id": "1", "content": '{"id": "A1", "paid": 1000}'},
]


@pytest.mark.parametrize(
    "messages",
    [
        HISTORY,
        tuple(HISTORY),
        json.dumps(HISTORY),
        {"model": "any", "messages": HISTORY},
        [HISTORY[0], ChatCompletionMessage(**HISTORY[1]), HISTORY[2]],
    ],
)
def test_a_call_is_checked_against_a_conversation_in_any_form(messages):
    assert CONTRACT.check_call("refund", refund("40"), messages).value == refund(40)
    report = CONTRACT.check_call("refund", json.dumps({"order_id": "B2", "amount": 1}), messages)
    assert not report and report.value is None and report.errors[0].rule == "looked_up"
    assert report.to_dict()["feedback"] == report.feedback


def test_definitions_come_from_the_keyword_or_the_body():
    body = {"messages": HISTORY, "tools": TOOLS}
    assert OPEN.check_call("refund", refund(1), HISTORY, tools=TOOLS)
    assert OPEN.check_call("refund", refund(1), body)
    assert OPEN.check_call("refund", refund(1), json.dumps(body))
    with pytest.raises(outvet.UsageError, match="tools"):
        OPEN.check_call("refund", refund(1), HISTORY)


def test_a_body_does_not_replace_the_contracts_own_definitions():
    body = {"messages": HISTORY, "tools": [*TOOLS, {"name": "wipe", "input_schema": {"type": "object"}}]}
    for contract in (CONTRACT, outvet.Contract.from_dict(REFUNDS | {"tools": TOOLS})):
        assert contract.check_call("wipe", {}, body).errors[0].type == "unknown_tool"


def test_review_holds_the_value_back_until_approval():
    for report in (held := CONTRACT.check_call("refund", refund(600), HISTORY), pickle.loads(pickle.dumps(held))):
        assert report.needs_review and not report and report.value is None
        assert [issue.rule for issue in report.review] == ["large"]
    approved = CONTRACT.check_call("refund", refund(600), HISTORY, approved=True)
    assert approved.value == refund(600) and not approved.needs_review
    assert not CONTRACT.check_call("refund", refund(6000), HISTORY, approved=True)
    assert not CONTRACT.check_call("refund", refund(6000), HISTORY).needs_review
    with pytest.raises(TypeError, match="approved"):
        CONTRACT.check_call("refund", refund(600), HISTORY, approved="no")


def test_the_calls_of_a_conversation():
    messages = [*HISTORY, turn(*[(id, "refund", refund(400)) for id in "abc"])]
    found = [(call.message, call.id, call.name, bool(call)) for call in CONTRACT.check_calls(messages)]
    assert found == [(3, "a", "refund", True), (3, "b", "refund", True), (3, "c", "refund", False)]
    assert [call.id for call in CONTRACT.check_calls(messages, all=True)] == ["1", "a", "b", "c"]


def test_bad_input_never_lets_a_call_run():
    assert CONTRACT.check_call("refund", '{"amount": ', HISTORY).stage == "syntax"
    assert CONTRACT.check_call("refund", refund(1), [HISTORY[0], HISTORY[2]]).errors[0].type == "conversation"
    for messages in (None, [{"content": "Hello."}], "Hello.", 3):
        with pytest.raises((outvet.UsageError, TypeError)):
            CONTRACT.check_call("refund", refund(1), messages)


def test_a_contract_keeps_its_tools_when_pickled_or_saved(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    (tmp_path / "contract.json").write_text(json.dumps(REFUNDS | {"tools": "tools.json"}))
    pickles = [pickle.dumps(outvet.Contract.load(tmp_path / "contract.json")), pickle.dumps(CONTRACT)]
    (tmp_path / "tools.json").unlink()
    CONTRACT.save(tmp_path / "saved.json")
    for contract in [*map(pickle.loads, pickles), outvet.Contract.load(tmp_path / "saved.json")]:
        assert contract.check_call("refund", refund(1), HISTORY)
        assert not contract.check_call("refund", refund(1), HISTORY[:1])


class Answer(pydantic.BaseModel):
    lookups: int
    credit: int = 900


def test_an_answers_rules_read_the_conversation_with_defaults_filled_in_too():
    contract = outvet.Contract.from_model(Answer, rules=[{"id": "count", "assert": "self.lookups == size(calls)"}])
    assert contract.check('{"lookups": 1}', messages=HISTORY).value == Answer(lookups=1)
    assert contract.check('{"lookups": 2}', messages=HISTORY).errors[0].rule == "count"
    assert contract.run(HISTORY, client=lambda request: '{"lookups": 1}').value == Answer(lookups=1)


def test_a_run_that_needs_review_ends_at_once_and_a_default_cannot_avoid_it():
    rule = {"id": "large", "at": "$.credit", "assert": "self <= 500", "level": "review"}
    contract = outvet.Contract.from_model(Answer, rules=[rule])
    with pytest.raises(outvet.ReviewError) as raised:
        contract.run("Go.", client=lambda request: '{"lookups": 1, "credit": 600}')
    [attempt] = raised.value.attempts
    assert attempt.report.needs_review
    assert contract.check(attempt.reply, approved=True).value.credit == 600
    assert not contract.check('{"lookups": 1}')
