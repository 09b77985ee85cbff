"""Traces from both packages, the command and the gateway. Each reads its variables once, so each is a process."""

import contextlib
import gzip
import json
import os
import socket
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from support import COMMAND, KEY, ROOT, Fail, Say, Server, python, reply

CONTRACT = """
outvet: 1
name: refund
attempts: 3
schema:
  type: object
  properties: {amount: {type: integer}, reason: {type: string}}
  required: [amount, reason]
  additionalProperties: false
rules: [{id: small, assert: self.amount <= 100, message: "{{ self.reason }} is no reason for so much."}]
"""
TOOLS = "{outvet: 1, name: shop, tools: from_request, rules: [{id: small, tool: refund, assert: self.amount <= 100}]}"
PROMPT = "private-prompt"
GOOD = '{"amount": 5, "reason": "private-value"}'
THREE = ['{"amount": 5, "reason": "private-value", "private-key": 1}', GOOD.replace("5", "500"), GOOD]
MODEL = "openai-chat:m"
CALLER = {"trace": "0af7651916cd43dd8448eb211c80319c", "id": "b7ad6b7169203331"}
TRACEPARENT = f"00-{CALLER['trace']}-{CALLER['id']}-01"
CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

# Makes one call under a span of the caller's, and prints the spans that its own SDK got.
PROGRAM = """
import asyncio, json, sys, outvet
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

memory, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(memory))
trace.set_tracer_provider(provider)
contract, prompt, model = outvet.Contract.load(sys.argv[1]), sys.argv[2], "openai-chat:m"
with trace.get_tracer("app").start_as_current_span("caller"):
    exec(sys.argv[3])
print(json.dumps([
    {"name": span.name, "trace": f"{span.context.trace_id:032x}", "id": f"{span.context.span_id:016x}",
     "parent": span.parent and f"{span.parent.span_id:016x}", **span.attributes}
    for span in memory.get_finished_spans()
]))
"""
CALLS = {
    "run": "contract.run(prompt, model=model, temperature=0.7)",
    "arun": "asyncio.run(contract.arun(prompt, model=model))",
    "extract": "contract.extract({'a': prompt}, model=model, out=sys.argv[1] + '.out')",
}


class Receiver(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.bodies.append(gzip.decompress(body) if self.headers["content-encoding"] else body)
        self.server.last = self
        self.server.before_answer()
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.url, self.bodies = f"http://127.0.0.1:{self.server_port}", []
        self.before_answer = lambda: None

    def spans(self):
        batches = [batch for body in self.bodies for batch in ExportTraceServiceRequest.FromString(body).resource_spans]
        return [
            {"name": span.name, "trace": span.trace_id.hex(), "id": span.span_id.hex(), "kind": span.kind}
            | {"parent": span.parent_span_id.hex(), "failed": span.status.code == Status.STATUS_CODE_ERROR}
            | {pair.key: plain(pair.value) for pair in [*batch.resource.attributes, *span.attributes]}
            for batch in batches
            for scope in batch.scope_spans
            for span in scope.spans
        ]


def plain(value):
    kind = value.WhichOneof("value")
    return list(map(plain, value.array_value.values)) if kind == "array_value" else getattr(value, kind)


@pytest.fixture
def collector(monkeypatch):
    with Collector() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        threading.Thread(target=collector.serve_forever, args=(0.005,), daemon=True).start()
        yield collector
        collector.shutdown()


@pytest.fixture
def contract(tmp_path, server: Server):
    server.script = list(THREE)
    (tmp_path / "shop.yaml").write_text(TOOLS)
    (tmp_path / "refund.yaml").write_text(CONTRACT)
    return tmp_path / "refund.yaml"


def in_python(contract, call):
    with python("-c", PROGRAM, contract, PROMPT, call) as process:
        printed, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    return json.loads(printed)


def in_package(package, call, contract):
    if package == "python":
        return in_python(contract, CALLS[call])
    script = ROOT / "bindings/python/tests/traced.mjs"
    out = [f"{contract}.out"] if call == "extract" else []
    return json.loads(subprocess.check_output(["node", script, contract, PROMPT, *out]))


def command(*arguments, **variables):
    environment = os.environ | {"TRACEPARENT": TRACEPARENT} | variables
    return subprocess.run([COMMAND, *arguments, "--model", MODEL], env=environment, capture_output=True, text=True)


def prices(folder, model="m"):
    """A reply of the scripted server costs 0.02. The gateway would take a file in `folder` for a contract."""
    path = folder.with_name(f"{folder.name}-prices.json")
    path.write_text(json.dumps({model: {"input": 1000, "output": 2000}}))
    return path


@contextlib.contextmanager
def gateway(folder):
    """Gives a function that posts under the caller's span. The gateway has stopped in good order afterwards."""
    arguments = [COMMAND, "serve", folder, "--listen", "0", "--model", MODEL, "--prices", prices(folder)]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(json.loads(line)["url"] for line in process.stderr if '"listening"' in line)

            def post(path, body, headers=None):
                headers = {"content-type": "application/json", "traceparent": TRACEPARENT} | (headers or {})
                with urllib.request.urlopen(
                    urllib.request.Request(url + path, json.dumps(body).encode(), headers)
                ) as got:
                    return got.read()

            yield post
        finally:
            process.terminate()


def run_under(caller, spans):
    """The one run under the caller's span, and its attempts."""
    [run] = [span for span in spans if span["parent"] == caller["id"]]
    attempts = sorted((span for span in spans if span["parent"] == run["id"]), key=lambda span: span["outvet.attempt"])
    assert {span["trace"] for span in spans} == {caller["trace"]}
    assert KEY not in json.dumps(spans)
    return run, attempts


def assert_three_attempts(caller, spans):
    run, attempts = run_under(caller, spans)
    assert (run["name"], run["outvet.outcome"], run["outvet.attempts"]) == ("invoke_workflow refund", "completed", 3)
    assert [span["outvet.valid"] for span in attempts] == [False, False, True]
    assert [span.get("outvet.failed_rules") for span in attempts] == [None, ["small"], None]
    assert [span.get("outvet.error_types") for span in attempts] == [["extra_forbidden"], ["rule"], None]
    assert "private" not in json.dumps(spans)
    return run, attempts


PACKAGES = [("python", "run"), ("python", "arun"), ("python", "extract"), ("node", "run"), ("node", "extract")]


@pytest.mark.parametrize(("package", "call"), PACKAGES)
def test_a_package_sends_its_run_under_the_current_span(package, call, contract, collector):
    [caller] = in_package(package, call, contract)
    assert_three_attempts(caller, collector.spans())
    assert b"private" not in b"".join(collector.bodies)


@pytest.mark.parametrize(("package", "call"), PACKAGES)
def test_without_a_collector_the_callers_sdk_gets_the_spans(package, call, contract):
    spans = in_package(package, call, contract)
    assert_three_attempts(next(span for span in spans if span["name"] == "caller"), spans)


def test_the_callers_sdk_also_stands_in_for_grpc(contract, collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    assert len(in_python(contract, CALLS["run"])) == 5
    assert collector.bodies == []


@pytest.mark.parametrize(
    ("call", "provider"),
    [
        (f"replies = iter({THREE!r}); contract.run(prompt, client=lambda request: next(replies))", "custom"),
        ("import openai; contract.run(prompt, model=model, client=openai.OpenAI())", "openai"),
    ],
    ids=["function", "sdk"],
)
def test_a_run_on_the_callers_own_client_is_traced(call, provider, contract, collector):
    [caller] = in_python(contract, call)
    _, attempts = assert_three_attempts(caller, collector.spans())
    assert {span["gen_ai.provider.name"] for span in attempts} == {provider}


def test_a_forked_child_sends_its_own_spans_once(contract, collector, server):
    server.script = [GOOD]
    child = f"import os, warnings; warnings.simplefilter('ignore')\nif not os.fork(): {CALLS['run']}; os._exit(0)"
    in_python(contract, f"{CALLS['run']}\n{child}\nos.wait()")
    assert len({span["id"] for span in collector.spans()}) == len(collector.spans()) == 4


def test_a_workers_event_loop_does_not_wait_for_the_collector(contract, collector, server):
    """The collector answers only once the loop has made its next request. A wait would time out, with a warning."""
    asked_again = threading.Event()
    server.script = [GOOD, lambda _: asked_again.set() or GOOD]
    collector.before_answer = lambda: asked_again.wait(10)
    call = """
import os, warnings
warnings.simplefilter("ignore")
async def twice():
    for _ in range(2):
        await contract.arun(prompt, model=model)
if not os.fork():
    asyncio.run(twice())
    os._exit(0)
os.wait()"""
    in_python(contract, call)
    assert len(collector.spans()) == 4


def test_the_command_follows_the_conventions(contract, collector, server):
    variables = {"OTEL_EXPORTER_OTLP_HEADERS": "x-team=a", "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}
    address = f"{server.url}/private-path/v1"
    assert command("run", contract, PROMPT, "--seed", "7", "--base-url", address, **variables).returncode == 0
    run, attempts = assert_three_attempts(CALLER, collector.spans())
    assert (collector.last.path, collector.last.headers["x-team"]) == ("/v1/traces", "a")
    assert (run["kind"], run["failed"], run["outvet.usage.input_tokens"]) == (Span.SPAN_KIND_INTERNAL, False, 30)
    expected = {
        "name": "chat m",
        "kind": Span.SPAN_KIND_CLIENT,
        "service.name": "outvet",
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "m",
        "gen_ai.request.seed": 7,
        "gen_ai.response.model": "served",
        "gen_ai.response.finish_reasons": ["stop"],
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
        "server.address": "127.0.0.1",
        "server.port": server.server_port,
    }
    assert {name: attempts[0].get(name) for name in expected} == expected
    sent = [request["headers"]["traceparent"] for request in server.requests]
    assert sent == [f"00-{CALLER['trace']}-{span['id']}-01" for span in attempts]


def test_providers_are_not_told_of_the_trace_without_that_propagator(contract, collector, server):
    command("run", contract, PROMPT, OTEL_PROPAGATORS="none")
    assert_three_attempts(CALLER, collector.spans())
    assert not any("traceparent" in request["headers"] for request in server.requests)


@pytest.mark.parametrize(("priced", "costs"), [("m", [0.06, 0.02, 0.02, 0.02]), ("another", [None] * 4)])
def test_a_cost_is_recorded_if_it_is_known(priced, costs, contract, collector):
    command("run", contract, PROMPT, "--prices", prices(contract.parent, priced))
    run, attempts = run_under(CALLER, collector.spans())
    assert [span.get("outvet.cost") for span in (run, *attempts)] == costs


@pytest.mark.parametrize(
    ("model", "operation", "provider"),
    [
        ("anthropic:m", "chat", "anthropic"),
        ("gemini:m", "generate_content", "gcp.gemini"),
        ("vertex:gemini-m", "generate_content", "gcp.vertex_ai"),
        ("vertex:claude-m", "chat", "gcp.vertex_ai"),
        ("azure:m", "chat", "azure.ai.openai"),
    ],
)
def test_providers_have_the_conventions_names(model, operation, provider, contract, collector, server, monkeypatch):
    server.script = [Fail(403, f"{KEY} may not")]
    monkeypatch.setenv(CONTENT, "true")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop")
    run = f"contract.run(prompt, model={model!r}, base_url={server.url!r}, api_key={KEY!r})"
    in_python(contract, f"import contextlib\nwith contextlib.suppress(outvet.ProviderError): {run}")
    [attempt, _] = collector.spans()
    names = ["gen_ai.operation.name", "gen_ai.provider.name", "error.type"]
    assert [attempt[name] for name in names] == [operation, provider, "403"]
    assert KEY.encode() not in b"".join(collector.bodies)


def test_a_key_that_a_server_echoes_is_hidden(contract, collector, monkeypatch):
    monkeypatch.setattr("support.reply", lambda *given: reply(*given) | {"id": f"resp_{KEY}"})
    in_python(contract, "contract.run(prompt, model='openai:m')")
    assert collector.spans()[0]["gen_ai.response.id"] == "resp_[hidden]"


def test_a_reply_that_was_cut_off_is_an_attempt(contract, collector, server):
    server.script = [Say('{"amo', "length"), GOOD]
    command("run", contract, PROMPT, "--max-output-tokens", "5", "--output-token-bound", "50")
    _, attempts = run_under(CALLER, collector.spans())
    endings = [(span["gen_ai.request.max_tokens"], span["gen_ai.response.finish_reasons"]) for span in attempts]
    assert endings == [(5, ["length"]), (10, ["stop"])]


def test_eval_and_extract_trace_only_what_they_ask(contract, collector, server, tmp_path):
    server.script = [GOOD]
    (tmp_path / "a.txt").write_text(PROMPT)
    for _ in range(2):
        assert command("extract", contract, tmp_path / "a.txt", "--out", tmp_path / "out").returncode == 0
    (tmp_path / "prompts.jsonl").write_text(json.dumps({"prompt": PROMPT}))
    assert command("eval", contract, tmp_path / "prompts.jsonl", "--out", tmp_path / "eval").returncode == 0
    runs = [span for span in collector.spans() if span["parent"] == CALLER["id"]]
    assert len(runs) == len(server.requests) > 1


@pytest.mark.parametrize("captures", [False, True])
def test_content_is_recorded_only_on_request_and_a_key_never(captures, contract, collector, server):
    server.script = [THREE[1], Fail(401, f"{KEY} may not ask {PROMPT}")]
    assert command("run", contract, PROMPT, **{CONTENT: str(captures)}).returncode == 3
    run, [first, second] = run_under(CALLER, collector.spans())
    assert [span.get("error.type") for span in (run, first, second)] == ["provider_error", None, "401"]
    assert [span["failed"] for span in (run, first, second)] == [True, False, True]
    assert (b"private" in b"".join(collector.bodies)) == captures
    if captures:
        assert json.loads(first["gen_ai.input.messages"])[0]["parts"] == [{"type": "text", "content": PROMPT}]
        assert json.loads(first["gen_ai.output.messages"])[0]["parts"][0]["content"] == THREE[1]
        assert "private-value" in first["outvet.errors"][0]
        assert PROMPT in run["outvet.error_message"]


@pytest.mark.parametrize(
    ("name", "value", "warning"),
    [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "", None),
        ("OTEL_SDK_DISABLED", "TRUE", None),
        ("OTEL_TRACES_EXPORTER", "none", None),
        ("OTEL_TRACES_SAMPLER", "always_off", None),
        ("TRACEPARENT", TRACEPARENT[:-1] + "0", None),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "gRPC is not supported"),
        ("OTEL_TRACES_EXPORTER", "zipkin", "`otlp` or `none`"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "private-secret", "http://"),
    ],
)
def test_these_settings_send_nothing(name, value, warning, contract, collector):
    ended = command("run", contract, PROMPT, **{name: value})
    assert (ended.returncode, collector.bodies) == (0, [])
    warnings = [line for line in ended.stderr.splitlines() if "traces" in line]
    assert [warning in line and "private" not in line for line in warnings] == ([True] if warning else [])


def test_json_is_sent_on_request_and_a_bad_parent_starts_a_trace(contract, collector):
    command("run", contract, PROMPT, OTEL_EXPORTER_OTLP_PROTOCOL="http/json", TRACEPARENT="00-nonsense")
    spans = json.loads(collector.bodies[0])["resourceSpans"][0]["scopeSpans"][0]["spans"]
    assert [bool(span["parentSpanId"]) for span in spans] == [True, True, True, False]


@pytest.mark.parametrize("hangs", [False, True])
def test_a_collector_that_is_down_fails_no_run(hangs, contract):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if hangs:
            dead.listen()
        address = f"http://127.0.0.1:{dead.getsockname()[1]}/private-secret"
        ended = command("run", contract, PROMPT, OTEL_EXPORTER_OTLP_ENDPOINT=address)
    assert (ended.returncode, json.loads(ended.stdout)["amount"]) == (0, 5)
    assert ended.stderr.count("the collector cannot be reached") == 1
    assert "private-secret" not in ended.stderr


TURNS = [{"role": "user", "content": PROMPT}]
NAMED = {"x-outvet-contract": "refund"}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"model": "m", "messages": TURNS}),
        ("/v1/responses", {"model": "m", "input": PROMPT, "stream": True}),
        ("/v1/messages", {"model": "m", "max_tokens": 100, "messages": TURNS}),
        ("/v1/messages", {"model": "m", "max_tokens": 100, "messages": TURNS, "stream": True}),
        ("/playground/run", {"contract": CONTRACT, "prompt": PROMPT}),
    ],
)
def test_the_gateway_sends_its_run_under_the_requests_span(path, body, contract, collector, server):
    with gateway(contract.parent) as post:
        post(path, body, NAMED | {"tracestate": "vendor=1"})
    assert_three_attempts(CALLER, collector.spans())
    assert server.requests[0]["headers"]["tracestate"] == "vendor=1"


def test_the_gateway_passes_the_parent_on_with_a_request_that_it_does_not_check(contract, collector, server):
    with gateway(contract.parent) as post:
        post("/v1/chat/completions", {"model": "m", "messages": TURNS})
    assert server.requests[0]["headers"]["traceparent"] == TRACEPARENT


@pytest.fixture
def tools(monkeypatch):
    """The server calls this tool with too large an amount, and then with a good one."""
    amounts = iter([500, 5])

    def calling(*_):
        function = {"name": "refund", "arguments": json.dumps({"amount": next(amounts), "why": "private-value"})}
        message = {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": function}]}
        usage = {"prompt_tokens": 10, "completion_tokens": 5}
        return {"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}], "usage": usage}

    monkeypatch.setattr("support.reply", calling)
    parameters = {"type": "object", "properties": {"amount": {"type": "integer"}, "why": {"type": "string"}}}
    return [{"type": "function", "function": {"name": "refund", "parameters": parameters}}]


def test_a_turn_whose_calls_go_unchecked_has_its_tokens(tools, contract, collector):
    with gateway(contract.parent) as post:
        post("/v1/chat/completions", {"model": "m", "messages": TURNS, "tools": tools}, NAMED)
    run, [attempt] = run_under(CALLER, collector.spans())
    assert (run["outvet.outcome"], run["outvet.cost"], run["failed"]) == ("tool_calls", 0.02, False)
    assert (attempt["gen_ai.usage.input_tokens"], attempt.get("outvet.valid"), attempt["failed"]) == (10, None, False)


@pytest.mark.parametrize("has_answer", [False, True])
def test_the_gateways_loop_for_tool_calls_is_one_run(has_answer, tools, contract, collector):
    if has_answer:
        (contract.parent / "shop.yaml").write_text(TOOLS.replace("tools:", "schema: {type: object}, tools:"))
    with gateway(contract.parent) as post:
        post("/v1/chat/completions", {"model": "m", "messages": TURNS, "tools": tools}, {"x-outvet-contract": "shop"})
    run, attempts = run_under(CALLER, collector.spans())
    assert (run["name"], run["outvet.outcome"], run["failed"]) == ("invoke_workflow shop", "tool_calls", False)
    checks = [(span["outvet.valid"], span.get("outvet.failed_rules"), span["failed"]) for span in attempts]
    assert checks == [(False, ["small"], False), (True, None, False)]
    assert run["outvet.usage.input_tokens"] == 20
    assert [span["outvet.cost"] for span in (run, *attempts)] == [0.04, 0.02, 0.02]
    assert b"private" not in b"".join(collector.bodies)
