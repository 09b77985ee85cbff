"""`vertex:` beside google-genai and Anthropic's SDK, on a recording server."""

import base64
import json

import anthropic
import google.oauth2.credentials
import pytest
from aws import BAD, GOOD, json_response
from cloud_fixtures import CLAUDE, CONTRACT, GEMINI, VALUE, cloud, command, gateway  # noqa: F401
from clouds import claude, error, events, gemini, say
from google import genai

import outvet

# ruff: noqa: F811

REGION = "us-east5"
SDK_VERSION = "2026-10-21"
BYTES = b"\x89PNG\xff\xfe"
DATA = base64.b64encode(BYTES).decode()
PICTURE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{DATA}"}}
TURNS = [
    {"role": "user", "content": "Hello."},
    {"role": "assistant", "content": "Yes?"},
    {"role": "user", "content": [PICTURE, {"type": "text", "text": "Go."}]},
]
both_ways = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(autouse=True)
def token(cloud):
    cloud.token = cloud.issue()


def run(cloud, model, stream=False, turns="Go.", **options):
    options = {"model": model, "region": REGION, "bearer_token": cloud.token, "retries": 0} | options
    return list(CONTRACT.stream(turns, **options))[-1].result if stream else CONTRACT.run(turns, **options)


def ask_gemini(cloud, stream, contents="Go.", **config):
    """The text, the reason for its end and the tokens, as the SDK reads them."""
    credentials = google.oauth2.credentials.Credentials(cloud.token)
    http = {"base_url": cloud.url, "api_version": "v1"}
    with genai.Client(
        vertexai=True, project="my-project", location=REGION, credentials=credentials, http_options=http
    ) as sdk:
        call = {"model": GEMINI.partition(":")[2], "contents": contents, "config": config}
        chunks = list(sdk.models.generate_content_stream(**call)) if stream else [sdk.models.generate_content(**call)]
    last = chunks[-1]
    stop = last.candidates[0].finish_reason if last.candidates else last.prompt_feedback.block_reason
    usage = last.usage_metadata
    return "".join(chunk.text or "" for chunk in chunks), stop, (usage.prompt_token_count, usage.candidates_token_count)


def claude_sdk(cloud):
    return anthropic.AnthropicVertex(region=REGION, project_id="my-project", access_token=cloud.token, max_retries=0)


def ask_claude(cloud, stream, **call):
    call = {
        "model": CLAUDE.partition(":")[2],
        "max_tokens": 99,
        "messages": [{"role": "user", "content": "Go."}],
    } | call
    if stream:
        with claude_sdk(cloud).messages.stream(**call) as reading:
            message = reading.get_final_message()
    else:
        message = claude_sdk(cloud).messages.create(**call)
    return message.content[0].text, message.stop_reason, (message.usage.input_tokens, message.usage.output_tokens)


ASK = {GEMINI: ask_gemini, CLAUDE: ask_claude}


def assert_agree(ours, theirs):
    assert ours.path == theirs.path
    for name in ("authorization", "content-type", "anthropic-version", "x-api-key", "x-goog-api-key"):
        assert ours.headers.get(name) == theirs.headers.get(name)


def as_google_reads(value, name=""):
    """Google takes names in either case, bytes in either alphabet, and any role on the system's turn."""
    if name == "responseJsonSchema":
        return value
    if isinstance(value, dict):
        members = {"mimeType" if key == "mime_type" else key: as_google_reads(each, key) for key, each in value.items()}
        return {"parts": members["parts"]} if name == "systemInstruction" else members
    if isinstance(value, list):
        return [as_google_reads(each) for each in value]
    return base64.urlsafe_b64decode(value) if name == "data" else value


@both_ways
def test_a_request_agrees_with_google_genais(cloud, stream):
    run(cloud, GEMINI, stream, TURNS, temperature=0.5, seed=7, max_output_tokens=99)
    [ours] = cloud.requests
    picture = genai.types.Part.from_bytes(data=BYTES, mime_type="image/png")
    contents = [
        genai.types.UserContent("Hello."),
        genai.types.ModelContent("Yes?"),
        genai.types.UserContent([picture, "Go."]),
    ]
    system = ours.body["systemInstruction"]["parts"][0]["text"]
    schema = ours.body["generationConfig"]["responseJsonSchema"]
    format = {"response_mime_type": "application/json", "response_json_schema": schema}
    ask_gemini(
        cloud, stream, contents, system_instruction=system, temperature=0.5, seed=7, max_output_tokens=99, **format
    )
    assert_agree(ours, cloud.requests[1])
    assert as_google_reads(ours.body) == as_google_reads(cloud.requests[1].body)
    assert schema["properties"]["size"]["maximum"] == 9


@both_ways
def test_a_request_agrees_with_anthropics_at_the_same_version(cloud, stream):
    run(cloud, CLAUDE, stream, TURNS, max_output_tokens=99, api_version=SDK_VERSION)
    [ours] = cloud.requests
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": DATA}}
    messages = [*TURNS[:2], {"role": "user", "content": [picture, {"type": "text", "text": "Go."}]}]
    schema = ours.body["output_config"]["format"]["schema"]
    format = {"format": {"type": "json_schema", "schema": schema}}
    ask_claude(cloud, stream, messages=messages, system=ours.body["system"], output_config=format)
    assert_agree(ours, cloud.requests[1])
    assert ours.body == cloud.requests[1].body
    assert "maximum" not in schema["properties"]["size"]
    run(cloud, CLAUDE, stream)
    assert cloud.requests[2].body["anthropic_version"] == "vertex-2023-10-16"


@both_ways
@pytest.mark.parametrize(
    ("model", "stop", "failure"),
    [
        (GEMINI, "STOP", None),
        (GEMINI, "MAX_TOKENS", outvet.TruncatedError),
        (GEMINI, "SAFETY", outvet.FilteredError),
        (GEMINI, "PROHIBITED_CONTENT", outvet.FilteredError),
        (GEMINI, "MALFORMED_FUNCTION_CALL", outvet.RunError),
        (CLAUDE, "end_turn", None),
        (CLAUDE, "max_tokens", outvet.TruncatedError),
        (CLAUDE, "refusal", outvet.RefusedError),
    ],
)
def test_a_reply_that_the_sdk_reads_gives_its_outcome(cloud, stream, model, stop, failure):
    cloud.script = [say(GOOD, stop)]
    assert ASK[model](cloud, stream) == (GOOD, stop, (10, 5))
    if failure:
        with pytest.raises(failure):
            run(cloud, model, stream, max_output_tokens=99)
        return
    cloud.script = [say(BAD), say(GOOD)]
    result = run(cloud, model, stream, early_abort=False)
    assert (result.value, result.usage.input_tokens, result.usage.output_tokens) == (VALUE, 20, 10)


@both_ways
def test_a_blocked_prompt_is_filtered(cloud, stream):
    body = {"promptFeedback": {"blockReason": "MODEL_ARMOR"}, "usageMetadata": {"promptTokenCount": 10}}
    cloud.script = [events(body) if stream else json_response(body)]
    assert ask_gemini(cloud, stream)[1] == "MODEL_ARMOR"
    with pytest.raises(outvet.FilteredError):
        run(cloud, GEMINI, stream)


@both_ways
@pytest.mark.parametrize("model", [GEMINI, CLAUDE])
@pytest.mark.parametrize(
    ("code", "status", "passes"),
    [
        (403, "PERMISSION_DENIED", False),
        (404, "NOT_FOUND", False),
        (429, "RESOURCE_EXHAUSTED", True),
        (503, "UNAVAILABLE", True),
    ],
)
def test_an_error_that_the_sdk_reads_is_retried_or_told(cloud, stream, model, code, status, passes):
    cloud.script = [error(code, status, "As it says.")] * 2 + [say()]
    with pytest.raises((genai.errors.APIError, anthropic.APIStatusError), match=f"{code}.*As it says"):
        ASK[model](cloud, stream)
    if passes:
        assert run(cloud, model, stream, retries=1).value == VALUE
    else:
        with pytest.raises(outvet.ProviderError, match=rf"HTTP {code} \({status}\): As it says"):
            run(cloud, model, stream, retries=1)


@pytest.mark.parametrize(
    ("model", "stream", "failure"),
    [
        (
            GEMINI,
            gemini(GOOD, "STOP", True),
            {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}},
        ),
        (
            CLAUDE,
            claude(GOOD, "end_turn", True),
            {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
        ),
    ],
)
def test_a_stream_that_fails_or_stops_after_a_whole_value_gives_none(cloud, model, stream, failure):
    start = stream.pieces[: -1 if model == GEMINI else -2]
    cloud.script = [type(stream)(start + events(failure).pieces, headers=stream.headers)]
    with pytest.raises((genai.errors.APIError, anthropic.APIError), match="Overloaded"):
        ASK[model](cloud, True)
    with pytest.raises(outvet.ProviderError, match="Overloaded"):
        run(cloud, model, True)
    cloud.script = [type(stream)(start, headers=stream.headers)]
    with pytest.raises(outvet.ProviderError):
        run(cloud, model, True)


def test_the_gateway_passes_on_anthropics_calls_as_its_vertex_sdk_sends_them(cloud, gateway):
    sdk = claude_sdk(cloud)
    version = ["--api-version", SDK_VERSION]
    url = gateway("--model", "vertex:*", "--region", REGION, "--token-command", f"echo {cloud.token}", *version)
    call = {"model": CLAUDE.partition(":")[2], "messages": [{"role": "user", "content": "Go."}]}
    for client in (anthropic.Anthropic(base_url=url, max_retries=0), sdk):
        assert client.messages.count_tokens(**call).input_tokens == 10
        with client.messages.stream(**call, max_tokens=9) as reading:
            assert reading.get_final_text() == GOOD
    for ours, theirs in zip(cloud.requests[:2], cloud.requests[2:], strict=True):
        assert_agree(ours, theirs)
        assert ours.body == theirs.body


def test_the_place_comes_from_options_or_variables(cloud, monkeypatch):
    run(cloud, GEMINI, project="other", region="eu")
    flags = ["--model", CLAUDE, "--token-command", f"echo {cloud.token}"]
    assert (
        json.loads(command("run", "contracts/size.json", *flags, "--project", "123", "--region", "us").stdout) == VALUE
    )
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "theirs")
    monkeypatch.setenv("CLOUD_ML_REGION", "europe-west1")
    run(cloud, CLAUDE, region=None)
    places = [request.path.split("/")[3:6:2] for request in cloud.requests]
    assert places == [["other", "eu"], ["123", "us"], ["theirs", "europe-west1"]]
    with pytest.raises(outvet.UsageError, match="the location must be a name"):
        run(cloud, GEMINI, region="example.test/")
    monkeypatch.delenv("ANTHROPIC_VERTEX_PROJECT_ID")
    monkeypatch.delenv("GOOGLE_CLOUD_PROJECT")
    with pytest.raises(outvet.UsageError, match="set GOOGLE_CLOUD_PROJECT"):
        run(cloud, GEMINI)


def test_claude_takes_over_from_gemini_in_its_own_api(cloud):
    cloud.script = [say(BAD), say(GOOD)]
    assert run(cloud, GEMINI, fallback_model=CLAUDE, attempts=2, extra={"labels": {"team": "a"}}).value == VALUE
    first, second = cloud.requests
    assert "labels" in first.body and "labels" not in second.body
    assert f"/{REGION}/publishers/anthropic/" in second.path
