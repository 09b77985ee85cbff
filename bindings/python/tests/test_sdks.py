"""Messages, streams and responses, with the real SDKs."""

import asyncio
import contextlib
import json

import anthropic
import openai
import pytest
from support import BAD, FINDING, GOOD, Finding, Hang

import outvet

CONTRACT = outvet.Contract.from_model(list[Finding])
CLIENTS = [
    (openai.OpenAI, "m"),
    (openai.AsyncOpenAI, "m"),
    (openai.OpenAI, "openai-chat:m"),
    (openai.AsyncOpenAI, "openai-chat:m"),
    (anthropic.Anthropic, "m"),
    (anthropic.AsyncAnthropic, "m"),
]
PICTURE = "data:image/png;base64,iVBORw0KGgo="


def events_of(is_async, until="done", **options):
    events = []

    async def follow():
        async with contextlib.aclosing(CONTRACT.astream("Go.", **options)) as stream:
            async for event in stream:
                events.append(event)
                if event.type == until:
                    break

    if is_async:
        asyncio.run(follow())
        return events
    with contextlib.closing(CONTRACT.stream("Go.", **options)) as stream:
        for event in stream:
            events.append(event)
            if event.type == until:
                return events


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("kind", "model"), CLIENTS)
def test_an_sdk_streams_typed_items(server, kind, model, is_async):
    server.script = [BAD, GOOD]
    *events, done = events_of(is_async, client=kind(), model=model)
    shown = [(event.type, event.item) for event in events if event.type != "partial"]
    assert shown == [("item", None), ("reset", None), ("item", Finding(**FINDING))]
    assert (done.result.model, done.result.usage.output_tokens) == ("served", 10)
    assert all(attempt.response for attempt in done.result.attempts)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("kind", "model"), CLIENTS)
def test_leaving_an_sdks_stream_closes_its_request(server, kind, model, is_async):
    server.script = [Hang(GOOD[:-1] + ', {"title": "More of the same, and so on')]
    client = kind()
    assert events_of(is_async, "item", client=client, model=model)[-1].item == Finding(**FINDING)
    assert server.hung_up.wait(10)


def test_chat_messages_and_their_objects_are_passed_on(server):
    call = {"id": "c1", "type": "function", "function": {"name": "fetch", "arguments": "{}"}}
    parts = [{"type": "text", "text": "Review."}, {"type": "image_url", "image_url": {"url": PICTURE}}]
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": parts},
        openai.types.chat.ChatCompletionMessage(role="assistant", content=None, tool_calls=[call]),
        {"role": "tool", "tool_call_id": "c1", "content": "The plan."},
    ]
    CONTRACT.run(messages, client=openai.OpenAI(), model="openai-chat:m")
    *opening, user, assistant, tool = server.requests[0]["messages"]
    assert "Be brief." in json.dumps(opening)
    assert (user["content"], assistant["tool_calls"], tool) == (parts, [call], messages[-1])


def test_anthropics_blocks_and_cache_marks_are_passed_on(server):
    marked = {"type": "text", "text": "Review.", "cache_control": {"type": "ephemeral"}}
    call = {"type": "tool_use", "id": "c1", "name": "fetch", "input": {"page": None}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": "The plan."}
    messages = [
        {"role": "user", "content": [marked]},
        {"role": "assistant", "content": [anthropic.types.ToolUseBlock(**call)]},
        {"role": "user", "content": [result]},
    ]
    server.more_usage = {"cache_read_input_tokens": 7}
    usage = CONTRACT.run(messages, client=anthropic.Anthropic(), model="m").usage
    assert [turn["content"] for turn in server.requests[0]["messages"]] == [[marked], [call], [result]]
    assert (usage.input_tokens, usage.cached_tokens) == (17, 7)


def test_the_output_of_a_response_continues_a_conversation(server):
    client = openai.OpenAI()
    earlier = client.responses.create(model="m", input="Review.").output
    messages = [{"role": "user", "content": "Review."}, *earlier, {"role": "user", "content": "Again."}]
    CONTRACT.run(messages, client=client, model="m")
    assert "No owner" in json.dumps(server.requests[1]["input"][-2])


@pytest.mark.parametrize("has_client", [False, True])
def test_a_result_has_the_responses_the_model_and_every_kind_of_token(server, has_client):
    server.script = [BAD, GOOD]
    server.more_usage = {"input_tokens_details": {"cached_tokens": 4}, "output_tokens_details": {"reasoning_tokens": 2}}
    seen = []
    result = CONTRACT.run(
        "Go.", client=openai.OpenAI() if has_client else None, model="openai:m", on_attempt=seen.append
    )
    assert [attempt.response["id"] for attempt in result.attempts + seen] == ["resp_1", "resp_2"] * 2
    assert (result.model, result.usage.cached_tokens, result.usage.reasoning_tokens) == ("served", 8, 4)


def test_a_message_that_cannot_be_read_is_named():
    with pytest.raises(outvet.UsageError, match=r"messages\[1\]"):
        CONTRACT.run([{"role": "user", "content": "a"}, {"role": "wizard", "content": "b"}], model="openai:m")
