import asyncio
import base64
import json
import pickle
import subprocess
import threading
from pathlib import Path
from typing import Any

import anthropic
import openai
import pytest
from support import BAD, COMMAND, FINDING, FINDINGS, GOOD, KEY, Fail, Finding, Hang, Say, Server

import outvet
from outvet import Contract

TYPED = Contract.from_model(list[Finding])
EXPECTED = [Finding.model_validate(FINDING)]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("model", "sdk", "path"),
    [
        ("openai:m", None, "/v1/responses"),
        ("anthropic:m", None, "/v1/messages"),
        ("m", openai.OpenAI, "/v1/responses"),
        ("openai:m", openai.AsyncOpenAI, "/v1/responses"),
        ("openai-chat:m", openai.OpenAI, "/v1/chat/completions"),
        ("m", anthropic.Anthropic, "/v1/messages"),
        ("anthropic:m", anthropic.AsyncAnthropic, "/v1/messages"),
    ],
)
def test_a_fault_is_fed_back(server: Server, model: str, sdk: Any, path: str, is_async: bool) -> None:
    server.script = [BAD, GOOD]
    seen: list[outvet.Attempt] = []
    options: Any = {"model": model, "client": sdk and sdk(), "on_attempt": seen.append, "temperature": 0.5}
    options |= {"extra": {"novel": {"a": 1}}, "headers": {"x-trace": "7"}}
    result = asyncio.run(TYPED.arun("Review.", **options)) if is_async else TYPED.run("Review.", **options)
    assert (result.value, result.json, result.usage.input_tokens) == (EXPECTED, [FINDING], 20)
    assert [attempt.report.value for attempt in seen] == [None, EXPECTED]
    assert [attempt.reply for attempt in seen] == [attempt.reply for attempt in result.attempts]
    sent = server.requests[1]
    assert (sent["path"], sent["model"], sent["temperature"], sent["novel"]) == (path, "m", 0.5, {"a": 1})
    assert sent["headers"]["x-trace"] == "7" and ("Python" in sent["headers"].get("user-agent", "")) == bool(sdk)
    assert "A low finding cannot block." in json.dumps(sent)
    assert KEY not in repr((result, result.attempts, TYPED, result.to_dict()))


def test_a_result_is_that_of_the_command_line(server: Server, findings: Contract[Any]) -> None:
    server.script = [BAD, GOOD, BAD, GOOD]
    command = [str(COMMAND), "run", str(FINDINGS), "Review.", "--model", "openai-chat:m", "--json"]
    expected = json.loads(subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout)
    result = pickle.loads(pickle.dumps(findings.run("Review.", model="openai-chat:m")))
    assert result.to_dict() == expected
    assert [attempt.report.to_dict() for attempt in result.attempts] == [a["report"] for a in expected["attempts"]]


@pytest.mark.parametrize("sdk", [None, openai.OpenAI])
@pytest.mark.parametrize(
    ("step", "error", "attempts", "message"),
    [
        (BAD, outvet.ExhaustedError, 2, "no valid value after 2 attempts"),
        (Say("I will not.", "refusal"), outvet.RefusedError, 2, "I will not."),
        (Say(GOOD, "content_filter"), outvet.FilteredError, 2, "filter"),
        (Say(GOOD, "length"), outvet.TruncatedError, 2, "cut off"),
        (Fail(401, f"Wrong key: {KEY}"), outvet.ProviderError, 1, r"Wrong key: \[hidden\]"),
    ],
)
def test_exceptions_carry_the_attempts(
    server: Server, sdk: Any, step: Any, error: type[outvet.RunError], attempts: int, message: str
) -> None:
    server.script = [BAD, step]
    with pytest.raises(error, match=message) as caught:
        TYPED.run("?", model="openai-chat:m", client=sdk and sdk(), attempts=2)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert [attempt.report.value for attempt in copy.attempts] == [None] * attempts
    assert isinstance(caught.value.__cause__, openai.AuthenticationError) == bool(sdk and attempts == 1)


def test_an_sdk_steps_down_from_a_rejected_schema(server: Server) -> None:
    server.script = [Fail(400, "Invalid schema for response_format"), GOOD]
    result = TYPED.run("?", model="llama3:8b", client=openai.OpenAI())
    assert (result.value, len(result.attempts), server.requests[1]["model"]) == (EXPECTED, 1, "llama3:8b")
    assert result.warnings


def test_a_function_as_the_client() -> None:
    asked: list[outvet.Request] = []

    def ask(request: outvet.Request) -> Any:
        asked.append(request)
        return BAD if request.attempt == 1 else {"text": GOOD, "usage": {"output_tokens": 3}}

    async def ask_later(request: outvet.Request) -> str:
        await asyncio.sleep(0.001)
        return GOOD

    assert TYPED.run("Review.", client=ask, instructions="Be brief.").usage.output_tokens == 3
    assert [turn["role"] for turn in asked[1].messages] == ["user", "assistant", "user"]
    assert asked[0].system.startswith("Be brief.") and asked[0].schema["type"] == "array"
    assert TYPED.run("?", client=ask_later).value == asyncio.run(TYPED.arun("?", client=ask_later)).value == EXPECTED
    with pytest.raises(outvet.TruncatedError):
        TYPED.run("?", client=lambda _: {"text": GOOD, "finish": "truncated"})
    with pytest.raises(outvet.ProviderError) as caught:
        TYPED.run("?", client=lambda _: 1 / 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("written", "meant"), [("max_retries", "attempts"), ("validation_context", "context"), ("retrys", "retries")]
)
def test_an_unknown_option_leads_to_the_one_that_was_meant(written: str, meant: str) -> None:
    with pytest.raises(TypeError, match=f"did you mean '{meant}'"):
        TYPED.run("?", **{written: 3})


def test_a_blocking_client_leaves_the_event_loop_free() -> None:
    released = threading.Event()

    async def main() -> Any:
        asyncio.get_running_loop().call_later(0.05, released.set)
        return await TYPED.arun("?", client=lambda _: GOOD if released.wait(2) else BAD, attempts=1)

    assert asyncio.run(main()).value == EXPECTED


def test_on_attempt_may_be_async_and_may_stop_the_run() -> None:
    async def stop(attempt: outvet.Attempt) -> None:
        raise LookupError(attempt.report.stage)

    with pytest.raises(LookupError, match="completed"):
        asyncio.run(TYPED.arun("?", model="openai:m", on_attempt=stop))


def test_a_conversation_continues(server: Server) -> None:
    first = TYPED.run([{"role": "user", "content": "One."}], model="openai-chat:m")
    TYPED.run("Two.", model="openai-chat:m", conversation=first.conversation)
    assert [turn["content"] for turn in server.requests[1]["messages"][1:]] == ["One.", first.attempts[0].reply, "Two."]
    TYPED.run("Four.", model="openai:m", previous_response_id=TYPED.run("Three.", model="openai:m").response_id)
    assert server.requests[3]["previous_response_id"] == "resp_3"


def test_attachments(server: Server, tmp_path: Path) -> None:
    notes = tmp_path / "notes.md"
    notes.write_text("Nobody checks invoices.")
    image, url = outvet.Attachment(b"\x89PNG", "image/png"), f"{server.url}/plan.pdf?signature=1"
    TYPED.run("?", model="openai:m", attachments=[notes, image, url])
    sent = json.dumps(server.requests[0])
    assert "Nobody checks invoices." in sent and url in sent
    assert "data:image/png;base64," + base64.b64encode(b"\x89PNG").decode() in sent
    with pytest.raises(outvet.UsageError, match="media_type"):
        outvet.Attachment(b"?")


@pytest.mark.parametrize("is_async", [False, True])
def test_streaming(server: Server, is_async: bool) -> None:
    async def collect() -> list[Any]:
        return [event async for event in TYPED.astream("?", model="openai:m")]

    server.script = [BAD, GOOD]
    events = asyncio.run(collect()) if is_async else list(TYPED.stream("?", model="openai:m"))
    assert [event.type for event in events if event.type != "partial"] == ["item", "reset", "item", "done"]
    assert [(event.path, event.value) for event in events if event.type == "item"][1] == ("$[0]", FINDING)
    assert any(event.type == "partial" for event in events)
    assert events[-1].result and events[-1].result.value == EXPECTED


def test_closing_a_stream_stops_its_request(server: Server) -> None:
    server.script = [Hang(GOOD[:-1] + ", ")]
    events = TYPED.stream("?", model="openai:m")
    next(events)
    assert server.hanging.wait(5) and not server.hung_up.is_set()
    events.close()
    assert server.hung_up.wait(5)


@pytest.mark.parametrize("sdk", [None, openai.AsyncOpenAI])
def test_cancelling_a_task_stops_its_request(server: Server, sdk: Any) -> None:
    async def main() -> None:
        task = asyncio.create_task(TYPED.arun("?", model="openai:m", client=sdk and sdk()))
        assert await asyncio.to_thread(server.hanging.wait, 10)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await asyncio.to_thread(server.hung_up.wait, 5)

    server.script = [Hang()]
    asyncio.run(main())
