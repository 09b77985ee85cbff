"""Costs in the metrics and the log, the budget in money, and limits across requests."""

import json

import pytest
from serving import serving

CHAT = "/v1/chat/completions"
ASK = {"model": "m", "messages": [{"role": "user", "content": "Go."}]}
NUMBER = ASK | {"outvet": {"contract": "number"}}
TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}]
CALLING = ASK | {"tools": TOOLS, "outvet": {"contract": "shop"}}


@pytest.fixture
def folder(tmp_path):
    # A reply has 5 tokens out, and costs 0.1.
    (tmp_path / "prices.yaml").write_text("m: {input: 0, output: 20000}")
    served = tmp_path / "served"
    served.mkdir()
    (served / "number.yaml").write_text("outvet: 1\nschema: {type: integer}")
    (served / "shop.yaml").write_text("outvet: 1\ntools: from_request\nrules: [{id: no, tool: refund, assert: 1 > 2}]")
    return served


def priced(folder, *script, flags=()):
    return serving(folder, *script, model="openai-chat:*", flags=["--prices", folder.parent / "prices.yaml", *flags])


def test_the_metrics_keep_known_and_unknown_costs_apart(folder):
    with priced(folder, "many", "1") as gateway:
        for request in (NUMBER, NUMBER, NUMBER | {"model": "other"}, ASK):
            assert gateway.call(CHAT, request)[0] == 200
        assert [line for line in gateway.call("/metrics")[1].splitlines() if "cost" in line and line[0] != "#"] == [
            'outvet_known_cost_total{contract="number"} 0.3',
            'outvet_unknown_cost_requests_total{contract=""} 1',
            'outvet_unknown_cost_requests_total{contract="number"} 1',
        ]
        assert gateway.event("request", attempts=2)["cost"] == 0.2


def test_the_budget_holds_for_answers_and_for_calls(folder):
    call = {"id": "a", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    choice = {"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
    turn = 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
    with priced(folder, "many", turn, flags=["--cost-budget", "0.4"]) as gateway:
        for sent, request in enumerate((NUMBER, CALLING), 1):
            status, body = gateway.call(CHAT, request)
            assert (status, len(gateway.upstream.requests)) == (422, sent)
            assert "the cost budget of 0.4 does not cover another attempt" in json.dumps(body)
        status, body = gateway.call(CHAT, NUMBER | {"model": "other"})
        assert status == 400 and "needs the prices of `openai-chat:other`" in body["error"]["message"]


def test_requests_of_every_kind_and_model_share_a_limit(folder):
    with priced(folder, "1", flags=["--requests-per-minute", "1", "--time-budget", "1"]) as gateway:
        assert gateway.call(CHAT, NUMBER)[0] == 200
        for request in (NUMBER | {"model": "other"}, CALLING, ASK):
            assert "the budget of 1 s is spent" in gateway.call(CHAT, request)[1]["error"]["message"]
        assert len(gateway.upstream.requests) == 1
