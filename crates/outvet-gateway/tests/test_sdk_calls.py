"""An agent on each official SDK, under a contract that checks its calls."""

import json
import subprocess
from pathlib import Path

import anthropic
import openai
import pytest
from serving import VERTEX, environment, serving

CONTRACT = """
outvet: 1
name: shop
tools: from_request
rules: [{id: small, tool: refund, assert: self.amount <= 100}]
"""
PARAMETERS = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
REFUND = {"name": "refund", "parameters": PARAMETERS | {"additionalProperties": False}, "strict": True}
CLAUDE = {"max_tokens": 200, "tools": [{"name": "refund", "input_schema": REFUND["parameters"]}]}
ASKED = {"model": "m", "extra_headers": {"x-outvet-contract": "shop"}}


def chat_turn(**amounts):
    functions = {id: {"name": "refund", "arguments": json.dumps({"amount": value})} for id, value in amounts.items()}
    calls = [{"id": id, "type": "function", "function": function} for id, function in functions.items()]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    return 200, {"id": "x", "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}


def responses_turn(**amounts):
    call = {"type": "function_call", "name": "refund"}
    calls = [
        call | {"id": f"fc_{id}", "call_id": id, "arguments": json.dumps({"amount": value})}
        for id, value in amounts.items()
    ]
    return 200, {"id": "resp_1", "status": "completed", "output": calls}


def messages_turn(**amounts):
    thinking = {"type": "thinking", "thinking": "A refund.", "signature": "c2lnbmVk"}
    calls = [
        {"type": "tool_use", "id": id, "name": "refund", "input": {"amount": value}} for id, value in amounts.items()
    ]
    return 200, {"type": "message", "role": "assistant", "content": [thinking, *calls], "stop_reason": "tool_use"}


def chat_agent(gateway, stream):
    history, ran = [{"role": "user", "content": "Refund me."}], []
    while True:
        asked = ASKED | {"messages": history, "tools": [{"type": "function", "function": REFUND}]}
        if stream:
            with gateway.sdk.chat.completions.stream(**asked) as events:
                message = events.get_final_completion().choices[0].message
        else:
            message = gateway.sdk.chat.completions.create(**asked).choices[0].message
        if not message.tool_calls:
            return ran, message.content
        history.append(message)
        for call in message.tool_calls:
            ran.append((call.id, json.loads(call.function.arguments)["amount"]))
            history.append({"role": "tool", "tool_call_id": call.id, "content": "done"})


def responses_agent(gateway, stream):
    history, ran = [{"role": "user", "content": "Refund me."}], []
    while True:
        asked = ASKED | {"input": history, "tools": [{"type": "function", **REFUND}]}
        if stream:
            with gateway.sdk.responses.stream(**asked) as events:
                response = events.get_final_response()
        else:
            response = gateway.sdk.responses.create(**asked)
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return ran, response.output_text
        history += response.output
        for call in calls:
            ran.append((call.call_id, json.loads(call.arguments)["amount"]))
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": "done"})


def messages_agent(gateway, stream):
    history, ran = [{"role": "user", "content": "Refund me."}], []
    while True:
        asked = ASKED | CLAUDE | {"messages": history}
        if stream:
            with gateway.anthropic.messages.stream(**asked) as events:
                content = events.get_final_message().content
        else:
            content = gateway.anthropic.messages.create(**asked).content
        calls = [block for block in content if block.type == "tool_use"]
        if not calls:
            return ran, content[0].text
        ran += [(call.id, call.input["amount"]) for call in calls]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": "done"} for call in calls]
        history += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]


class NodeUnprocessableError(Exception):
    pass


def run_node_agent(gateway, api, request):
    request |= {"model": "m", "messages": [{"role": "user", "content": "Refund me."}]}
    script = ["node", Path(__file__).with_name("sdk_calls.mjs"), gateway.url, api, json.dumps(request)]
    outcome = json.loads(subprocess.check_output(script, env=environment()))
    if outcome.get("status") == 422:
        raise NodeUnprocessableError(outcome["message"])
    assert "ran" in outcome, outcome
    return [tuple(call) for call in outcome["ran"]], outcome["text"]


def node_chat_agent(gateway, stream):
    return run_node_agent(gateway, "chat", {"tools": [{"type": "function", "function": REFUND}], "stream": stream})


def node_messages_agent(gateway, stream):
    return run_node_agent(gateway, "messages", CLAUDE | {"stream": stream})


UNPROCESSABLE = (openai.UnprocessableEntityError, anthropic.UnprocessableEntityError, NodeUnprocessableError)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("model", "turn", "agent"),
    [
        ("openai-chat:m", chat_turn, chat_agent),
        ("openai:m", responses_turn, responses_agent),
        ("anthropic:m", messages_turn, messages_agent),
        (VERTEX, messages_turn, messages_agent),
        ("openai-chat:m", chat_turn, node_chat_agent),
        ("anthropic:m", messages_turn, node_messages_agent),
    ],
)
def test_an_agent_runs_only_the_calls_that_passed(tmp_path, model, turn, agent, stream):
    (tmp_path / "shop.yaml").write_text(CONTRACT)
    with serving(tmp_path, turn(a="10", b=900), turn(c=90), "Refunded.", turn(d=900), model=model) as gateway:
        assert agent(gateway, stream) == ([("a", 10), ("c", 90)], "Refunded.")
        with pytest.raises(UNPROCESSABLE, match="no valid calls after 3 attempts"):
            agent(gateway, stream)
