"""`bedrock:` beside boto3, on a recording server. Every source of credentials is that server, or is off."""

import base64
import json
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import anthropic
import boto3
import botocore.config
import botocore.eventstream
import botocore.exceptions
import openai
import pytest
from aws import (
    BAD,
    GOOD,
    REGION,
    SECRET,
    USAGE,
    Aws,
    Raw,
    error,
    event,
    frame,
    frames,
    json_response,
    say,
    sign_again,
    whole,
)
from support import COMMAND
from test_traces import CONTENT, Collector

import outvet

SCHEMA = {
    "type": "object",
    "properties": {"size": {"type": "integer", "maximum": 9}, "note": {"type": "string"}},
    "required": ["size", "note"],
    "additionalProperties": False,
}
CONTRACT = outvet.Contract.from_dict(SCHEMA)
MODEL = "eu.anthropic.claude-haiku-4-5-20251001-v1:0"
ARN = f"arn:aws:bedrock:{REGION}:123456789012:inference-profile/{MODEL}"
TOKEN = "a/session+token="
BYTES = b"\x89PNG\xff\xfe"
DATA = base64.b64encode(BYTES).decode()
ASK = [{"role": "user", "content": [{"text": "Go."}]}]
NAMED = {"x-outvet-contract": "size"}
both_ways = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(autouse=True)
def aws(monkeypatch, tmp_path):
    with Aws() as aws:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        variables = {
            "HOME": str(tmp_path),
            "AWS_CONFIG_FILE": str(tmp_path / "config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": aws.url,
            "AWS_ENDPOINT_URL_STS": f"{aws.url}/sts",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": aws.url,
            # If an endpoint were missed, the request would still go no further than the scripted server.
            "HTTPS_PROXY": aws.url,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": "AKIATEST",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=aws.serve_forever, args=(0.005,), daemon=True).start()
        yield aws
        aws.shutdown()


@pytest.fixture
def no_keys(aws, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


@pytest.fixture
def container(aws, no_keys, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{aws.url}/credentials")


@pytest.fixture
def contract_file(tmp_path):
    path = tmp_path / "contracts" / "size.json"
    path.parent.mkdir()
    path.write_text(json.dumps(SCHEMA))
    return path


@pytest.fixture
def gateway(contract_file):
    """Starts one when it is called, so that a test can first set the environment."""
    started = []

    def start():
        command = [
            COMMAND,
            "serve",
            contract_file.parent,
            "--listen",
            "0",
            "--model",
            f"bedrock:{ARN}",
            "--retries",
            "0",
        ]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE))
        log = started[0].stderr
        url = next(line["url"] for line in map(json.loads, log) if line["event"] == "listening")
        threading.Thread(target=log.read, daemon=True).start()
        return url

    yield start
    for process in started:
        process.kill()
        process.wait()


SESSION = boto3.Session()


def boto(stream, **call):
    """boto3's response, or its list of events."""
    config = botocore.config.Config(retries={"total_max_attempts": 1})
    keys = {"aws_access_key_id": "AKIATEST", "aws_secret_access_key": SECRET}
    keys["aws_session_token"] = os.environ.get("AWS_SESSION_TOKEN")
    url = os.environ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]
    client = SESSION.client("bedrock-runtime", REGION, endpoint_url=url, config=config, **keys)
    call = {"modelId": MODEL, "messages": ASK} | call
    return list(client.converse_stream(**call)["stream"]) if stream else client.converse(**call)


def run(stream=False, messages="Go.", model=MODEL, **options):
    options = {"model": f"bedrock:{model}", "retries": 0} | options
    if stream:
        return list(CONTRACT.stream(messages, **options))[-1].result
    return CONTRACT.run(messages, **options)


def failure(*arguments, **options):
    with pytest.raises(outvet.ProviderError) as raised:
        run(*arguments, **options)
    return str(raised.value)


def outcome(*arguments, **options):
    try:
        assert run(*arguments, **options).value == json.loads(GOOD)
    except outvet.RunError as error:
        return error.outcome
    return "completed"


def command(*arguments, stdin="Go."):
    return subprocess.run([COMMAND, *arguments], input=stdin, capture_output=True, text=True, timeout=60)


@both_ways
@pytest.mark.parametrize(("model", "token"), [(MODEL, None), (ARN, TOKEN)])
def test_a_request_agrees_with_boto3s_and_botocore_computes_its_signature(aws, monkeypatch, stream, model, token):
    if token:
        monkeypatch.setenv("AWS_SESSION_TOKEN", token)
    pdf = {"type": "file", "file": {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{DATA}"}}
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{DATA}"}}
    calls = [{"id": id, "type": "function", "function": {"name": "look", "arguments": '{"at": 1}'}} for id in "ab"]
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [picture, pdf, pdf, {"type": "text", "text": "Measure 円."}]},
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "2"},
        {"role": "tool", "tool_call_id": "b", "content": "No.", "is_error": True},
        {"role": "user", "content": "Go."},
    ]
    extra = {"inferenceConfig": {"topP": 0.5}, "additionalModelRequestFields": {"top_k": 3}}
    headers = {"x-team": "two  words"}
    result = run(stream, messages, model, temperature=0.5, max_output_tokens=99, extra=extra, headers=headers)
    assert result.value == json.loads(GOOD)

    ours = aws.requests[0]
    prompt = ours.body["system"][0]["text"]
    format = ours.body["outputConfig"]["textFormat"]["structure"]["jsonSchema"]
    assert prompt.startswith("Be brief.") and '"size"' in prompt
    assert json.loads(format["schema"])["required"] == ["size", "note"] and '"maximum"' not in format["schema"]
    source = {"bytes": BYTES}
    documents = [{"document": {"format": "pdf", "name": f"document-{n}", "source": source}} for n in (1, 2)]
    results = [
        {"toolResult": {"toolUseId": "a", "content": [{"text": "2"}]}},
        {"toolResult": {"toolUseId": "b", "content": [{"text": "No."}], "status": "error"}},
    ]
    boto(
        stream,
        modelId=model,
        system=[{"text": prompt}],
        messages=[
            {
                "role": "user",
                "content": [{"image": {"format": "png", "source": source}}, *documents, {"text": "Measure 円."}],
            },
            {
                "role": "assistant",
                "content": [{"toolUse": {"toolUseId": id, "name": "look", "input": {"at": 1}}} for id in "ab"],
            },
            {"role": "user", "content": [*results, {"text": "Go."}]},
        ],
        toolConfig={"tools": [{"toolSpec": {"name": "look", "inputSchema": {"json": {"type": "object"}}}}]},
        inferenceConfig={"temperature": 0.5, "maxTokens": 99, "topP": 0.5},
        additionalModelRequestFields={"top_k": 3},
        outputConfig={"textFormat": {"type": "json_schema", "structure": {"jsonSchema": format}}},
    )
    theirs = aws.requests[1]
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for name in ("content-type", "host", "x-amz-security-token"):
        assert ours.headers.get(name) == theirs.headers.get(name)
    signed = f"content-type;host;x-amz-date;{'x-amz-security-token;' if token else ''}x-team"
    scope = f"AKIATEST/{ours.headers['x-amz-date'][:8]}/{REGION}/bedrock/aws4_request"
    expected = f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders={signed}, Signature={sign_again(ours)[1]}"
    assert ours.headers["authorization"] == expected


@pytest.mark.parametrize(("name", "value"), [("AWS_SECRET_ACCESS_KEY", "wrong"), ("AWS_REGION", "us-east-1")])
def test_a_changed_variable_holds_from_the_next_call(monkeypatch, name, value):
    assert outcome() == "completed"
    monkeypatch.setenv(name, value)
    assert "InvalidSignatureException" in failure()


@both_ways
def test_feedback_is_signed_afresh_and_no_turn_is_blank(aws, stream):
    cached = USAGE | {"cacheReadInputTokens": 100, "cacheWriteInputTokens": 20}
    aws.script = [say(" "), say(BAD), say(GOOD, "end_turn", cached)]
    result = run(stream, early_abort=False)
    assert (result.value, len(aws.requests), aws.refused) == (json.loads(GOOD), 3, 0)
    assert (result.usage.input_tokens, result.usage.cached_tokens, result.usage.output_tokens) == (150, 100, 15)
    for turns in (request.body["messages"] for request in aws.requests):
        assert [turn["role"] for turn in turns] == ["user", "assistant"] * (len(turns) // 2) + ["user"]
        assert all(turn["content"] and all(block["text"].strip() for block in turn["content"]) for turn in turns)


@both_ways
def test_cached_tokens_have_their_own_prices(aws, stream):
    aws.script = [say(GOOD, "end_turn", USAGE | {"cacheReadInputTokens": 100, "cacheWriteInputTokens": 20})]
    prices = {f"bedrock:{MODEL}": {"input": 1, "output": 10, "cached": 0.1, "cache_write": 2}}
    assert float(run(stream, prices=prices).cost) == pytest.approx((10 + 50 + 10 + 40) / 1e6)


@both_ways
def test_only_end_turn_is_an_answer(aws, stream):
    outcomes = {
        "end_turn": "completed",
        **dict.fromkeys(["max_tokens", "stop_sequence", "model_context_window_exceeded"], "truncated"),
        **dict.fromkeys(["guardrail_intervened", "content_filtered"], "filtered"),
        **dict.fromkeys(["tool_use", "malformed_model_output", "malformed_tool_use"], "provider_error"),
    }
    service = SESSION._session.get_service_model("bedrock-runtime")
    assert set(outcomes) == set(service.shape_for("StopReason").enum)
    for reason, expected in (outcomes | dict.fromkeys(["stop", "new", "", None], "provider_error")).items():
        aws.script = [say(GOOD, reason)]
        read = boto(stream)
        assert (read[-2]["messageStop"] if stream else read).get("stopReason") == reason
        assert outcome(stream) == expected, reason


def test_text_in_several_blocks_and_in_citations_is_joined(aws):
    body = whole(GOOD[:5])
    cited = {"citationsContent": {"content": [{"text": GOOD[5:12]}], "citations": [{"title": "a"}]}}
    body["output"]["message"]["content"] += [
        cited,
        {"reasoningContent": {"redactedContent": DATA}},
        {"text": GOOD[12:]},
    ]
    aws.script = [json_response(body)]
    assert run().attempts[0].reply == GOOD
    assert CONTRACT.run("Go.", client=lambda request: whole(GOOD)).value == json.loads(GOOD)


def test_frames_may_be_split_anywhere_and_new_events_are_skipped(aws):
    *start, stop, metadata = frames(GOOD)
    data = b"".join([*start[:5], event("somethingNew", {"text": "9"}), *start[5:], metadata, stop])
    for size in (1, 2, 3, 7, 11, 12, 13, 100, 257, len(data)):
        aws.script = [Raw([data[at : at + size] for at in range(0, len(data), size)])]
        result = run(stream=True)
        assert (result.value, result.usage.output_tokens) == (json.loads(GOOD), 5), size
    deltas = [read["contentBlockDelta"]["delta"] for read in boto(True) if "contentBlockDelta" in read]
    assert "".join(delta.get("text", "") for delta in deltas) == GOOD


def test_a_damaged_or_unfinished_stream_gives_no_value(aws):
    good = frames(GOOD)
    for at in [*range(16), *range(16, len(good[4]), 9), len(good[4]) - 1]:
        damaged = bytearray(good[4])
        damaged[at] ^= 1
        aws.script = [Raw([*good[:4], bytes(damaged), *good[5:]])]
        assert "the stream is malformed" in failure(stream=True), at
    with pytest.raises(botocore.eventstream.ChecksumMismatch):
        boto(True)
    for pieces in [*(good[:count] for count in range(len(good))), [*good[:-1], good[-1][:-1]], [*good[:-2], good[-1]]]:
        aws.script = [Raw(pieces)]
        assert "ended before the reply did" in failure(stream=True)
    not_json = frame({":message-type": "event", ":event-type": "contentBlockDelta"}, b'{"delta": {"text": "1')
    for odd in (not_json, frame({}, b"{}"), event("contentBlockDelta", {"delta": {"text": 1}})):
        aws.script = [Raw([*good[:5], odd, *good[5:]])]
        assert outcome(stream=True) == "provider_error"


@pytest.mark.parametrize(
    ("name", "is_retried"),
    [("throttlingException", True), ("modelStreamErrorException", True), ("validationException", False)],
)
def test_an_exception_after_a_200_voids_the_reply(aws, name, is_retried):
    broken = Raw([*frames(GOOD)[:-1], event(name, {"message": "It broke."}, "exception")])
    aws.script = [broken]
    with pytest.raises(botocore.exceptions.EventStreamError, match=name):
        boto(True)
    assert f"({name}): It broke." in failure(stream=True)
    aws.script = [broken, say(GOOD)]
    assert outcome(stream=True, retries=1) == ("completed" if is_retried else "provider_error")


def test_an_error_frame_is_reported(aws):
    aws.script = [Raw([frame({":message-type": "error", ":error-code": "Lost", ":error-message": "It broke."}, b"")])]
    assert "(Lost): It broke." in failure(stream=True)


ERROR_SHAPES = SESSION._session.get_service_model("bedrock-runtime").operation_model("Converse").error_shapes
ERRORS = [(shape.metadata["error"]["httpStatusCode"], shape.name) for shape in ERROR_SHAPES]


@pytest.mark.parametrize(("status", "name"), [*ERRORS, (400, "ThrottlingException")])
def test_errors_are_known_by_their_type(aws, status, name):
    retried = {"ThrottlingException", "ModelNotReadyException", "ModelTimeoutException"}
    retried |= {"InternalServerException", "ServiceUnavailableException"}
    refusal = error(status, name, "Not now")
    aws.script = [refusal]
    with pytest.raises(botocore.exceptions.ClientError, match=name):
        boto(False)
    assert f"HTTP {status} ({name}): Not now" in failure()
    aws.script = [refusal, say(GOOD)]
    assert outcome(stream=True, retries=1) == ("completed" if name in retried else "provider_error")


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("outputConfig", "This model doesn't support the outputConfig field. Remove outputConfig and try again."),
        ("outputConfig", "The model returned the following errors: output_config.format.schema: too complex"),
        ("inferenceConfig", "This model doesn't support the temperature field. Remove temperature and try again."),
    ],
)
def test_a_refused_schema_or_temperature_is_left_out(aws, field, message):
    refusal = error(400, "ValidationException", message)
    aws.script = [lambda request: refusal if field in request.body else say(GOOD)(request)]
    result = run(temperature=0.5)
    assert len(result.attempts) == 1
    assert message in result.warnings[-1] and '"size"' in aws.requests[-1].body["system"][0]["text"]


def test_what_bedrock_cannot_be_sent_is_a_usage_error(aws, monkeypatch):
    def picture(url):
        return [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}]

    with pytest.raises(outvet.UsageError, match="Bedrock takes no attachment"):
        run(messages=picture(f"{aws.url}/a.png"))
    with pytest.raises(outvet.UsageError, match=r"outputConfig\.textFormat"):
        run(extra={"outputConfig": {"textFormat": None}})
    monkeypatch.setenv("AWS_REGION", "eu west")
    with pytest.raises(outvet.UsageError, match="is not an AWS region"):
        run()
    monkeypatch.delenv("AWS_REGION")
    with pytest.raises(outvet.UsageError, match="set AWS_REGION"):
        run()
    assert not aws.requests


def test_a_key_wins_over_credentials(aws, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "from-the-variable")
    run()
    run(api_key="from-the-options")
    run(token_source=lambda: "from-the-callback")
    sent = [request.headers["authorization"] for request in aws.requests]
    assert sent == [f"Bearer from-the-{source}" for source in ("variable", "options", "callback")]


def test_the_profile_gives_the_region_the_endpoint_and_the_keys(aws, no_keys, monkeypatch, tmp_path):
    (tmp_path / "config").write_text(f"[profile work]\nregion = {REGION}\nendpoint_url = {aws.url}\n")
    (tmp_path / "credentials").write_text(f"[work]\naws_access_key_id = AKIAWORK\naws_secret_access_key = {SECRET}\n")
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
    assert outcome() == "completed"
    assert "AKIAWORK" in aws.requests[0].headers["authorization"]


@pytest.mark.parametrize("source", ["web identity", "assumed role", "instance"])
def test_a_role_gives_the_credentials(aws, no_keys, monkeypatch, tmp_path, source):
    role = "arn:aws:iam::123456789012:role/reader"
    if source == "web identity":
        (tmp_path / "identity").write_text("a.b.c")
        monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "identity"))
        monkeypatch.setenv("AWS_ROLE_ARN", role)
    elif source == "assumed role":
        (tmp_path / "config").write_text(f"[default]\nrole_arn = {role}\nsource_profile = own\n")
        (tmp_path / "credentials").write_text("[own]\naws_access_key_id = AKIAOWN\naws_secret_access_key = own\n")
    else:
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
    run()
    assert [request.headers["x-amz-security-token"] for request in aws.requests] == list(aws.expiries)


def test_missing_credentials_name_the_sources(aws, no_keys, monkeypatch, tmp_path):
    def says(words):
        said = failure()
        assert all(part in said for part in (words, "AWS_BEARER_TOKEN_BEDROCK", "AWS_PROFILE", "aws sso login")), said
        assert SECRET not in said and not aws.requests

    says("there are no AWS credentials")
    aws.lifetime = -5
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{aws.url}/credentials")
    says("expired")
    (tmp_path / "config").write_text(f"[default]\ncredential_process = echo {SECRET} >&2 && exit 3\n")
    says("external process exited")
    (tmp_path / "config").write_text(f"[default]\naws_secret_access_key {SECRET}\n")
    says("cannot get AWS credentials")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIA\nTEST")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    says("a character that HTTP does not allow")


def test_a_token_that_bedrock_finds_expired_is_replaced_or_explained(aws, container):
    expired = error(403, "ExpiredTokenException", "The security token included in the request is expired")
    aws.script = [expired, say(GOOD)]
    assert outcome() == "completed"
    assert len({request.headers["x-amz-security-token"] for request in aws.requests}) == 2
    for refusal in (expired, error(403, "UnrecognizedClientException", "The security token is invalid.")):
        aws.script = [refusal]
        assert "aws sso login" in failure()


@both_ways
def test_no_secret_reaches_an_error_or_a_stored_response(aws, monkeypatch, stream):
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)

    def quoted(request):
        return f"Got {request.headers['authorization']} and {request.headers['x-amz-security-token']}."

    def mismatch(request):
        message = f"No match.\n\nThe Canonical String for this request should have been\n'{sign_again(request)[0]}'"
        return error(403, "InvalidSignatureException", message)

    def incomplete(request):
        return error(400, "IncompleteSignatureException", quoted(request))

    def echo(request):
        return json_response(whole(GOOD) | {"trace": quoted(request)})

    for step, words in [(mismatch, "No match"), (incomplete, "[hidden]"), (echo, "[hidden]")]:
        aws.script = [step]
        shown = str(run(stream).attempts[0].response) if step is echo else failure(stream)
        assert words in shown and "x-amz-date:" not in shown
        assert not any(secret in shown for secret in (SECRET, TOKEN, sign_again(aws.requests[-1])[1])), shown


def test_a_gateway_renews_short_credentials_one_at_a_time_with_no_failed_request(aws, container, gateway):
    aws.lifetime = 2
    client = openai.OpenAI(base_url=f"{gateway()}/v1", default_headers=NAMED, max_retries=0)
    end = time.monotonic() + float(os.environ.get("OUTVET_TEST_SECONDS", "4.5"))

    def ask_until_the_end(_):
        while time.monotonic() < end:
            answer = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Go."}])
            assert json.loads(answer.choices[0].message.content) == json.loads(GOOD)
            time.sleep(0.05)

    started = time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask_until_the_end, range(8)))
    assert (aws.refused, aws.overlaps) == (0, 0)
    assert 2 <= len(aws.expiries) <= 2 + 2 * (time.monotonic() - started)


@pytest.mark.parametrize("message", ["Input is too long for requested model.", "Too many input tokens. Max: 8192"])
def test_the_gateway_passes_on_a_prompt_that_is_too_long(aws, gateway, message):
    aws.script = [error(400, "ValidationException", message)]
    client = openai.OpenAI(base_url=f"{gateway()}/v1", default_headers=NAMED, max_retries=0)
    with pytest.raises(openai.BadRequestError) as raised:
        client.responses.create(model="m", input="Go.")
    assert (raised.value.code, len(aws.requests)) == ("context_length_exceeded", 1)


def test_anthropics_sdk_reaches_bedrock_through_the_gateway(aws, gateway):
    aws.script = [say(BAD), say(GOOD), error(400, "ThrottlingException", "Not now.")]
    client = anthropic.Anthropic(base_url=gateway(), default_headers=NAMED, max_retries=0)
    call = {"model": "m", "max_tokens": 99, "messages": [{"role": "user", "content": "Go."}]}
    assert json.loads(client.messages.create(**call).content[0].text) == json.loads(GOOD)
    assert aws.requests[0].body["inferenceConfig"] == {"maxTokens": 99}
    with pytest.raises(anthropic.BadRequestError):
        client.messages.create(**call, tools=[{"name": "look", "input_schema": {"type": "object"}}])
    with pytest.raises(anthropic.RateLimitError):
        client.messages.create(**call)


@pytest.mark.parametrize("status", [429, 400])
def test_an_extraction_waits_out_throttling(aws, tmp_path, status):
    aws.script = [*[error(status, "ThrottlingException", "Too many requests.")] * 2, say(GOOD)]
    [record] = CONTRACT.extract({"a": "Size 2 円"}, model=f"bedrock:{ARN}", out=tmp_path / "out", retries=0)
    assert (record.value, len(aws.requests)) == (json.loads(GOOD), 3)


def test_a_trace_names_bedrock_and_holds_no_secret(aws, monkeypatch, contract_file):
    aws.script = [error(500, "InternalServerException", f"{SECRET} {TOKEN}")]
    with Collector() as collector:
        threading.Thread(target=collector.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv(CONTENT, "true")
        monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)
        ran = command("run", contract_file, "--model", f"bedrock:{MODEL}", "--retries", "0")
        collector.shutdown()
    assert [span["gen_ai.provider.name"] for span in collector.spans() if span["name"] == f"chat {MODEL}"] == [
        "aws.bedrock"
    ]
    shown = ran.stdout.encode() + ran.stderr.encode() + b"".join(collector.bodies)
    assert b"[hidden]" in shown and SECRET.encode() not in shown and TOKEN.encode() not in shown
    sent = aws.requests[0].headers
    assert "traceparent" in sent and "traceparent" not in sent["authorization"]


def test_the_command_runs_and_audits(contract_file, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    ran = command("run", contract_file, "--model", f"bedrock:{MODEL}", "--region", REGION, "--stream")
    assert json.loads(ran.stdout) == json.loads(GOOD), ran.stderr
    lines = [whole(GOOD), whole(BAD), whole(GOOD, "max_tokens"), whole(GOOD, "guardrail_intervened")]
    log = "".join(json.dumps(line) + "\n" for line in lines)
    out = contract_file.parent.parent / "reports.jsonl"
    for flags in ([], ["--field", "output.message.content[1].text"]):
        audited = command("audit", contract_file, "-", "--out", out, *flags, stdin=log)
        reports = map(json.loads, out.read_text().splitlines())
        kinds = [report["errors"][0]["type"] if report["errors"] else "ok" for report in reports]
        assert kinds == ["ok", "less_than_equal", "truncated", "filtered"], audited.stderr
