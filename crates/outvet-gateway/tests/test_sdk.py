"""The official SDKs, changed only in their base URL."""

import json
import subprocess
from typing import Literal

import anthropic
import openai
import pydantic
import pytest
from serving import ROOT, UPSTREAM_KEY, VERTEX, environment, serving

FOLDER = ROOT / "examples/findings"
ASK = [{"role": "user", "content": "Review the secret plan."}]
GOOD, BAD = '{"severity": "high", "score": 7}', '{"severity": "high", "score": 92}'
FINDING = '{"value": [{"title": "Typo", "severity": "low", "confidence": 0.9, "blocking": %s, "tags": null}]}'
CLAUDE = {"model": "m", "max_tokens": 200, "messages": ASK}
TOOL = {"name": "look_up", "parameters": {"type": "object", "properties": {}}, "strict": True}


class Verdict(pydantic.BaseModel):
    severity: Literal["high", "low"]
    score: int = pydantic.Field(ge=0, le=10)


def chat_stream(gateway, **more):
    options = {"stream_options": {"include_usage": True}}
    with gateway.sdk.chat.completions.stream(
        model="m", messages=ASK, response_format=Verdict, **options, **more
    ) as stream:
        text = "".join(event.delta for event in stream if event.type == "content.delta")
        whole = stream.get_final_completion()
    assert Verdict.model_validate_json(text) == whole.choices[0].message.parsed
    return whole.choices[0].message.parsed, whole.usage.total_tokens


def responses_stream(gateway, **more):
    with gateway.sdk.responses.stream(model="m", input=ASK, text_format=Verdict, **more) as stream:
        text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        whole = stream.get_final_response()
    assert Verdict.model_validate_json(text) == whole.output_parsed
    return whole.output_parsed, whole.usage.total_tokens


def chat_parse(gateway, **more):
    whole = gateway.sdk.chat.completions.parse(model="m", messages=ASK, response_format=Verdict, **more)
    return whole.choices[0].message.parsed, whole.usage.total_tokens


def responses_parse(gateway, **more):
    whole = gateway.sdk.responses.parse(model="m", input="Review the secret plan.", text_format=Verdict, **more)
    return whole.output_parsed, whole.usage.total_tokens


def messages_parse(gateway, **more):
    whole = gateway.anthropic.messages.parse(**CLAUDE, output_format=Verdict, **more)
    return whole.parsed_output, whole.usage.input_tokens + whole.usage.output_tokens


def messages_stream(gateway, **more):
    with gateway.anthropic.beta.messages.stream(**CLAUDE, output_format=Verdict, **more) as stream:
        text = "".join(stream.text_stream)
        whole = stream.get_final_message()
    assert Verdict.model_validate_json(text) == whole.parsed_output
    return whole.parsed_output, whole.usage.input_tokens + whole.usage.output_tokens


WAYS = [chat_parse, chat_stream, responses_parse, responses_stream, messages_parse, messages_stream]


def refusal(way, gateway, kind):
    """The error of the gateway's that the SDK raises as its class `kind`, and the response's headers."""
    with pytest.raises((getattr(openai, kind), getattr(anthropic, kind))) as caught:
        way(gateway)
    return caught.value.response.json()["error"], caught.value.response.headers


def node_outcomes(gateway, *keys):
    """For each key, what came of each of the six ways."""
    script = ["node", str(ROOT / "crates/outvet-gateway/tests/sdk.mjs"), gateway.url, *keys]
    return json.loads(subprocess.check_output(script, env=environment()))


def node_values(gateway):
    return [Verdict.model_validate(value) for value in node_outcomes(gateway, "unused")[0]]


@pytest.mark.parametrize("model", ["openai-chat:m", "openai:m", "anthropic:m", VERTEX])
@pytest.mark.parametrize("way", WAYS)
def test_a_value_comes_after_feedback_and_a_failure_is_not_retried(way, model):
    with serving(FOLDER, BAD, f"```json\n{GOOD}\n```", BAD, model=model) as gateway:
        value, tokens = way(gateway)
        assert (value, tokens) == (Verdict(severity="high", score=7), 30)
        assert "secret plan" in gateway.upstream.requests[0]["_text"]
        assert "maximum of 10" in gateway.upstream.requests[1]["_text"]
        error, headers = refusal(way, gateway, "UnprocessableEntityError")
        assert (error["code"], error["report"]["errors"][0]["path"]) == ("exhausted", "$.score")
        assert (headers["x-outvet-attempts"], len(gateway.upstream.requests)) == ("3", 5)


@pytest.mark.parametrize("model", ["openai-chat:m", "anthropic:m"])
def test_the_node_sdks(model):
    with serving(FOLDER, *[BAD, GOOD] * 6, model=model) as gateway:
        assert node_values(gateway) == [Verdict(severity="high", score=7)] * 6


def test_the_node_sdks_raise_their_own_errors():
    too_long = (400, {"error": {"message": "Too long.", "code": "context_length_exceeded"}})
    with serving(FOLDER, *[too_long] * 6, BAD, key="open-sesame") as gateway:
        assert node_outcomes(gateway, "open", "open-sesame", "open-sesame") == [
            [{"error": "AuthenticationError", "code": "invalid_api_key"}] * 6,
            [{"error": "BadRequestError", "code": "context_length_exceeded"}] * 6,
            [{"error": "UnprocessableEntityError", "code": "exhausted"}] * 6,
        ]
        assert len(gateway.upstream.requests) == 6 + 6 * 3


def test_the_sdks_on_a_real_model():
    with serving(FOLDER, model="local:HuggingFaceTB/SmolLM2-135M-Instruct") as gateway:
        values = [way(gateway)[0] for way in WAYS] + node_values(gateway)
        assert [type(value) for value in values] == [Verdict] * 12
        with pytest.raises(openai.BadRequestError, match="no schema"):
            gateway.sdk.chat.completions.create(model="m", messages=ASK)


def test_the_answers_have_the_types_of_the_sdk():
    with serving(FOLDER, FINDING % "false") as gateway:
        named = {"model": "m", "outvet": {"contract": "findings"}}
        openai.types.chat.ChatCompletion.model_validate(
            gateway.call("/v1/chat/completions", named | {"messages": ASK})[1]
        )
        events = gateway.call("/v1/responses", named | {"input": ASK, "stream": True})[1].splitlines()
        adapter = pydantic.TypeAdapter(openai.types.responses.ResponseStreamEvent)
        assert len([adapter.validate_json(line[6:]) for line in events if line.startswith("data: ")]) == 9
        anthropic.types.Message.model_validate(gateway.call("/v1/messages", named | CLAUDE)[1])
        events = gateway.call("/v1/messages", named | CLAUDE | {"stream": True})[1].splitlines()
        adapter = pydantic.TypeAdapter(anthropic.types.RawMessageStreamEvent)
        assert len([adapter.validate_json(line[6:]) for line in events if line.startswith("data: ")]) == 6


@pytest.mark.parametrize(
    "naming",
    [{"extra_headers": {"x-outvet-contract": "findings"}}, {"extra_body": {"outvet": {"contract": "findings"}}}],
)
def test_a_named_contract_gives_its_own_shape(naming):
    with serving(FOLDER, FINDING % "true", FINDING % "false", model="openai-chat:*") as gateway:
        messages = [{"role": "system", "content": "Be brief."}, *ASK]
        whole = gateway.sdk.chat.completions.create(model="chosen", messages=messages, top_p=0.5, seed=3, **naming)
        assert json.loads(whole.choices[0].message.content)[0]["blocking"] is False
        sent = gateway.upstream.requests[1]
        assert (sent["model"], sent["top_p"], "outvet" in sent) == ("chosen", 0.5, False)
        assert [turn["role"] for turn in sent["messages"]] == ["system", "user", "assistant", "user"]
        assert sent["messages"][0]["content"].startswith("Be brief.")
        assert sent["_headers"]["authorization"] == f"Bearer {UPSTREAM_KEY}"
        message = gateway.anthropic.messages.create(**CLAUDE, system="Be brief.", **naming)
        assert message.content[0].text == whole.choices[0].message.content
        assert gateway.upstream.requests[2]["messages"] == sent["messages"][:2]


@pytest.mark.parametrize("way", WAYS)
def test_a_schema_beside_a_contract_holds_too(way):
    with serving(FOLDER, BAD, GOOD) as gateway:
        loose = {"outvet": {"contract": {"type": "object", "properties": {"severity": {}, "score": {}}}}}
        assert way(gateway, extra_body=loose)[0].score == 7


def test_a_request_without_a_schema_passes_through_to_the_same_api():
    chunk = 'data: {"choices": [{"index": 0, "delta": {"content": "Hi"}}]}\n\ndata: [DONE]\n\n'
    with serving(FOLDER, "Hello", (200, chunk), (401, {"error": {"message": f"Bad {UPSTREAM_KEY}"}})) as gateway:
        create = gateway.sdk.chat.completions.create
        assert create(model="other", messages=ASK).choices[0].message.content == "Hello"
        assert (gateway.upstream.requests[0]["messages"], gateway.upstream.requests[0]["model"]) == (ASK, "m")
        assert [chunk.choices[0].delta.content for chunk in create(model="m", messages=ASK, stream=True)] == ["Hi"]
        with pytest.raises(openai.AuthenticationError, match=r"Bad \[hidden\]"):
            create(model="m", messages=ASK)
        with pytest.raises(openai.BadRequestError, match="another API"):
            gateway.sdk.responses.create(model="m", input=ASK)
        with pytest.raises(anthropic.BadRequestError, match="another API"):
            gateway.anthropic.messages.create(**CLAUDE)
        with pytest.raises(anthropic.BadRequestError, match="same API"):
            gateway.anthropic.messages.count_tokens(model="m", messages=ASK)


def test_messages_pass_through_with_their_version_and_betas_and_the_upstreams_key():
    events = 'event: message_stop\ndata: {"type": "message_stop"}\n\n'
    script = ["Hello", (200, events), (200, {"input_tokens": 12}), GOOD]
    with serving(FOLDER, *script, model="anthropic:m", key="open-sesame") as gateway:
        messages, betas = gateway.anthropic.beta.messages, {"betas": ["first-2026-01-01", "second-2026-01-01"]}
        assert messages.create(**CLAUDE, **betas).content[0].text == "Hello"
        assert [event.type for event in messages.create(**CLAUDE, **betas, stream=True)] == ["message_stop"]
        assert messages.count_tokens(model="other", messages=ASK, **betas).input_tokens == 12
        assert messages.parse(**CLAUDE, **betas, output_format=Verdict).parsed_output.score == 7
        paths = [sent["_path"].removeprefix("/v1/messages") for sent in gateway.upstream.requests]
        assert paths == ["", "", "/count_tokens", ""]
        for sent in gateway.upstream.requests:
            assert (sent["model"], sent["messages"], sent["_headers"]["x-api-key"]) == ("m", ASK, UPSTREAM_KEY)
            assert sent["_headers"]["anthropic-beta"].startswith("first-2026-01-01,second-2026-01-01")
            assert sent["_headers"]["anthropic-version"] == gateway.anthropic.default_headers["anthropic-version"]


def test_claude_on_vertex_gets_what_anthropics_own_client_for_vertex_sends():
    script = ["Hello", (200, 'event: message_stop\ndata: {"type": "message_stop"}\n\n'), (200, {"input_tokens": 12})]
    with serving(FOLDER, *script * 2, model=VERTEX) as gateway:
        place = {"project_id": "shop", "region": "us-east5", "base_url": gateway.upstream.url}
        transport = anthropic.DefaultHttpxClient(trust_env=False)
        direct = anthropic.AnthropicVertex(**place, access_token=UPSTREAM_KEY, http_client=transport)
        asked = CLAUDE | {"model": "claude-m"}
        for messages in (gateway.anthropic.messages, direct.messages):
            assert messages.create(**asked).content[0].text == "Hello"
            assert [event.type for event in messages.create(**asked, stream=True)] == ["message_stop"]
            assert messages.count_tokens(model="claude-m", messages=ASK).input_tokens == 12
        requests = gateway.upstream.requests
        sent = [(one["_path"], json.loads(one["_text"]), one["_headers"]["authorization"]) for one in requests]
        assert sent[:3] == sent[3:]


def test_each_sdk_needs_the_gateways_key_which_never_goes_upstream():
    with serving(FOLDER, GOOD, model="anthropic:m", key="open-sesame") as gateway:
        assert [way(gateway)[0].score for way in WAYS] == [7] * 6
        assert gateway.call("/v1/messages", CLAUDE, {"x-api-key": "open-sesame"})[0] == 200
        assert all("open-sesame" not in str(sent["_headers"]) for sent in gateway.upstream.requests)

        gateway.sdk, gateway.anthropic = gateway.sdk.with_options(api_key="open"), gateway.anthropic_with("open")
        errors = [refusal(way, gateway, "AuthenticationError")[0] for way in WAYS]
        assert {(error["type"], error["code"]) for error in errors} == {("authentication_error", "invalid_api_key")}
        for route in ("/v1/messages", "/v1/messages/count_tokens"):
            status, body = gateway.call(route, CLAUDE, {"x-api-key": "open"})
            assert (status, anthropic.types.ErrorResponse.model_validate(body).error.type) == (401, errors[0]["type"])
        assert len(gateway.upstream.requests) == 7


def test_chat_tools_pass_through_without_unchecked_text():
    call = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    message = {"role": "assistant", "content": BAD, "tool_calls": [call]}
    turn = (200, {"id": "x", "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]})
    asked = {"model": "m", "response_format": Verdict, "tools": [{"type": "function", "function": TOOL}]}
    with serving(FOLDER, turn, turn, GOOD) as gateway:
        with gateway.sdk.chat.completions.stream(messages=ASK, **asked) as stream:
            streamed = stream.get_final_completion()
        for whole in (streamed, gateway.sdk.chat.completions.parse(messages=ASK, **asked)):
            assert (whole.choices[0].message.tool_calls[0].id, whole.choices[0].message.content) == ("c1", None)
        history = [*ASK, message, {"role": "tool", "tool_call_id": "c1", "content": "7"}]
        assert gateway.sdk.chat.completions.parse(messages=history, **asked).choices[0].message.parsed.score == 7
        assert gateway.upstream.requests[2]["messages"][1:] == history
    with serving(FOLDER, GOOD, model="anthropic:m") as gateway, pytest.raises(openai.BadRequestError, match="`tools`"):
        gateway.sdk.chat.completions.parse(messages=ASK, **asked)


def test_responses_tools_pass_through_and_ids_chain():
    call = {"id": "f1", "type": "function_call", "call_id": "c1", "name": "look_up", "arguments": "{}"}
    asked = {"model": "m", "text_format": Verdict, "tools": [{"type": "function", **TOOL}]}
    aside = {"id": "m1", "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": BAD}]}
    turn = (200, {"id": "resp_1", "status": "completed", "output": [aside, call]})
    with serving(FOLDER, turn, BAD, GOOD, model="openai:m") as gateway:
        with gateway.sdk.responses.stream(input=ASK, **asked) as stream:
            first = stream.get_final_response()
        assert ([item.id for item in first.output], first.output_text, first.output_parsed) == (["m1", "f1"], "", None)
        result = [{"type": "function_call_output", "call_id": first.output[1].call_id, "output": "7"}]
        second = gateway.sdk.responses.parse(input=result, previous_response_id=first.id, **asked)
        assert (second.output_parsed.score, second.id) == (7, "resp_3")
        _, answered, retried = gateway.upstream.requests
        assert (answered["input"], answered["previous_response_id"]) == (result, "resp_1")
        assert (retried["previous_response_id"], "maximum of 10" in retried["input"][0]["content"]) == ("resp_2", True)


def test_messages_tools_pass_through_without_unchecked_text():
    thinking = {"type": "thinking", "thinking": "First a look.", "signature": "c2lnbmVk"}
    call = {"type": "tool_use", "id": "c1", "name": "look_up", "input": {"page": 2}}
    content = [thinking, {"type": "text", "text": BAD}, call]
    turn = (200, {"type": "message", "role": "assistant", "content": content, "stop_reason": "tool_use"})
    asked = CLAUDE | {"output_format": Verdict, "tools": [{"name": "look_up", "input_schema": TOOL["parameters"]}]}
    with serving(FOLDER, turn, turn, GOOD, model="anthropic:m") as gateway:
        with gateway.anthropic.messages.stream(**asked) as stream:
            streamed = stream.get_final_message()
        for whole in (streamed, gateway.anthropic.messages.parse(**asked)):
            assert [block.to_dict() for block in whole.content] == [thinking, call]
        result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "7"}]}
        history = [*ASK, {"role": "assistant", "content": [thinking, call]}, result]
        assert gateway.anthropic.messages.parse(**asked | {"messages": history}).parsed_output.score == 7
        assert gateway.upstream.requests[2]["messages"] == history
    with serving(FOLDER, GOOD) as gateway, pytest.raises(anthropic.BadRequestError, match="`tools`"):
        gateway.anthropic.messages.parse(**asked)


@pytest.mark.parametrize("way", WAYS)
def test_the_sdk_raises_its_own_errors_for_the_upstreams(way):
    too_long = (400, {"error": {"message": "Too long.", "code": "context_length_exceeded"}})
    with serving(FOLDER, too_long, (429, {"error": {"message": "Slow down."}})) as gateway:
        gateway.sdk.max_retries = gateway.anthropic.max_retries = 0
        assert refusal(way, gateway, "BadRequestError")[0]["code"] == "context_length_exceeded"
        assert refusal(way, gateway, "RateLimitError")[0]["type"] == "rate_limit_error"


def test_another_api_gets_the_images_and_says_what_it_ignored():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [{"role": "user", "content": [{"type": "text", "text": "Look."}, image]}]
    with serving(FOLDER, GOOD, model="anthropic:m") as gateway:
        parse = gateway.sdk.chat.completions.with_raw_response.parse
        raw = parse(model="m", messages=messages, response_format=Verdict, top_p=0.5, max_tokens=99)
        sent = gateway.upstream.requests[0]
        assert (raw.headers["x-outvet-ignored"], sent["max_tokens"]) == ("top_p", 99)
        assert sent["messages"][0]["content"][0]["source"]["data"] == "AAAA"
    with serving(FOLDER, GOOD) as gateway:
        asked = CLAUDE | {"messages": sent["messages"], "output_config": {"effort": "low"}}
        asked["output_config"]["format"] = {"type": "json_schema", "schema": Verdict.model_json_schema()}
        raw = gateway.anthropic.messages.with_raw_response.create(**asked)
        assert raw.headers["x-outvet-ignored"] == "output_config.effort"
        assert gateway.upstream.requests[0]["messages"][1]["content"][0] == image
