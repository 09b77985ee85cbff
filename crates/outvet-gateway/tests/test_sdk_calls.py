"""An agent on the official SDK, under a contract that checks its calls."""

import json

import openai
import pytest
from serving import serving

CONTRACT = """
outvet: 1
name: shop
tools: from_request
rules: [{id: small, tool: refund, assert: self.amount <= 100}]
"""
PARAMETERS = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
REFUND = {"name": "refund", "parameters": PARAMETERS | {"additionalProperties": False}, "strict": True}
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


def chat_agent(sdk, stream):
    history, ran = [{"role": "user", "content": "Refund me."}], []
    while True:
        asked = ASKED | {"messages": history, "tools": [{"type": "function", "function": REFUND}]}
        if stream:
            with sdk.chat.completions.stream(**asked) as events:
                message = events.get_final_completion().choices[0].message
        else:
            message = sdk.chat.completions.create(**asked).choices[0].message
        if not message.tool_calls:
            return ran, message.content
        history.append(message)
        for call in message.tool_calls:
            ran.append((call.id, json.loads(call.function.arguments)["amount"]))
            history.append({"role": "tool", "tool_call_id": call.id, "content": "done"})


def responses_agent(sdk, stream):
    history, ran = [{"role": "user", "content": "Refund me."}], []
    while True:
        asked = ASKED | {"input": history, "tools": [{"type": "function", **REFUND}]}
        if stream:
            with sdk.responses.stream(**asked) as events:
                response = events.get_final_response()
        else:
            response = sdk.responses.create(**asked)
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return ran, response.output_text
        history += response.output
        for call in calls:
            ran.append((call.call_id, json.loads(call.arguments)["amount"]))
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": "done"})


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("model", "turn", "agent"),
    [("openai-chat:m", chat_turn, chat_agent), ("openai:m", responses_turn, responses_agent)],
)
def test_an_agent_runs_only_the_calls_that_passed(tmp_path, model, turn, agent, stream):
    (tmp_path / "shop.yaml").write_text(CONTRACT)
    with serving(tmp_path, turn(a="10", b=900), turn(c=90), "Refunded.", turn(d=900), model=model) as gateway:
        assert agent(gateway.sdk, stream) == ([("a", 10), ("c", 90)], "Refunded.")
        with pytest.raises(openai.UnprocessableEntityError, match="no valid calls after 3 attempts"):
            agent(gateway.sdk, stream)
