"""The routes, the guards and the life of the process."""

import json
import socket
import subprocess

import jsonschema
import pytest
from serving import COMMAND, HANG, ROOT, UPSTREAM_KEY, environment, serving, until

CHAT = "/v1/chat/completions"
ASK = {"messages": [{"role": "user", "content": "A secret prompt."}], "outvet": {"contract": "city"}}
CITY = """outvet: 1
params: {most: {type: integer, default: 9}}
vocabularies: {cities: {file: ../cities.csv}}
schema: {type: string, x-vocabulary: cities}
rules: [{id: short, assert: size(self) <= params.most}]
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "cities.csv").write_text("name\nSeoul\n")
    (tmp_path / "served").mkdir()
    (tmp_path / "served/city.yaml").write_text(CITY)
    return tmp_path / "served"


def is_valid(gateway, reply, **more):
    return gateway.call("/v1/check", {"contract": "city", "reply": json.dumps(reply), **more})[1].get("valid")


def test_the_routes_follow_their_document(folder):
    with serving(folder, '"Oslo"') as gateway:
        document = gateway.call("/openapi.json")[1]
        for path, body, status in [
            ("/v1/check", {"contract": "city", "reply": '"seoul"'}, 200),
            ("/v1/check", {"contract": "city", "reply": '"Seoul"', "params": {"most": 1}}, 200),
            ("/v1/check", {"contract": "city", "reply": "1", "params": {"mots": 1}}, 400),
            ("/v1/check", {"contract": "city", "reply": "1", "param": {}}, 400),
            ("/v1/check", {"contract": "../cities", "reply": "1"}, 404),
            ("/v1/check", b'{"reply": ', 400),
            ("/v1/contracts", None, 200),
            ("/healthz", None, 200),
            (CHAT, ASK, 422),
            (CHAT, ASK | {"n": 2}, 400),
            (CHAT, ASK | {"outvet": {"contrcat": "city"}}, 400),
            (CHAT, ASK | {"response_format": {"type": "json_schema", "json_schema": {}}}, 400),
            ("/v1/responses", ASK, 400),
            ("/v1/messages", ASK, 422),
            ("/v1/messages/count_tokens", ASK, 400),
        ]:
            got, answer = gateway.call(path, body)
            assert got == status, (body, answer)
            described = document["paths"][path]["get" if body is None else "post"]["responses"]["200"]
            schema = (
                described["content"]["application/json"]["schema"]
                if got == 200
                else {"$ref": "#/components/schemas/Error"}
            )
            jsonschema.validate(answer, schema | {"components": document["components"]})
        assert (is_valid(gateway, "Seoul"), is_valid(gateway, "Seoul", params={"most": 1})) == (True, False)


def test_a_misplaced_schema_or_contract_never_passes_through(folder):
    schema, plain = {"type": "object", "required": ["a"]}, {"messages": ASK["messages"]}
    with serving(folder, "{}") as gateway:
        for mistake in [
            {"response_format": schema},
            {"response_format": json.dumps(schema)},
            {"response_format": {"json_schema": schema}},
            {"guided_json": schema},
            {"output_config": {"format": {"type": "json_schema", "schema": schema}}},
            {"outvet": {}},
            {"outvet": {"contract": None}},
            {"outvet": {"contract": {"name": "city"}}},
        ]:
            assert gateway.call(CHAT, plain | mistake)[0] == 400, mistake
        assert gateway.call(CHAT, plain, {"x-outvet-contracts": "city"})[0] == 400
        assert gateway.call(CHAT, plain | {"response_format": {"type": "json_object"}})[0] == 200


def test_only_contracts_are_served(folder):
    (folder / "order.yaml").write_text("{outvet: 1, schema: order.json}")
    (folder / "order.json").write_text('{"type": "object"}')
    (folder / "params.json").write_text('{"most": 3}')
    with serving(folder) as gateway:
        assert gateway.event("listening")["contracts"] == ["city", "order"]
        (folder / "city.yaml").write_text("name: city")
        assert gateway.event("contract_broken")["old_one_kept"]


def test_chat_is_not_stored_by_a_responses_upstream(folder):
    with serving(folder, '"Seoul"', model="openai:m") as gateway:
        assert (gateway.call(CHAT, ASK)[0], gateway.upstream.requests[0]["store"]) == (200, False)


def test_numbers_keep_their_digits(folder):
    digits = "12345678901234567890.123456789"
    with serving(folder, f'{{"value": {digits}}}') as gateway:
        answer = gateway.call(CHAT, ASK | {"outvet": {"contract": {"type": "number"}}})[1]
        assert answer["choices"][0]["message"]["content"] == digits


def test_a_contract_over_http_reads_no_file(folder):
    (folder.parent / "schema.json").write_text('{"type": "string"}')
    schema, cities = str(folder.parent / "schema.json"), str(folder.parent / "cities.csv")
    with serving(folder) as gateway:
        for contract in (
            {"outvet": 1, "schema": schema},
            {"$ref": f"file://{schema}"},
            CITY.replace("../cities.csv", cities),
        ):
            status, answer = gateway.call("/v1/check", {"contract": contract, "reply": '"Seoul"'})
            assert (status, answer["error"]["code"]) == (400, "invalid_contract")


def test_contracts_reload_and_a_broken_edit_keeps_the_old_one(folder):
    with serving(folder) as gateway:
        (folder.parent / "cities.csv").write_text("name\nSeoul\nOslo\n")
        until(lambda: is_valid(gateway, "Oslo"))
        (folder / "city.yaml").write_text(CITY.replace("params.most", "params.mots"))
        assert gateway.event("contract_broken")["old_one_kept"]
        assert is_valid(gateway, "Oslo")
        assert "did you mean `most`" in gateway.call("/v1/contracts")[1]["data"][0]["error"]
        (folder / "city.yaml").write_text(CITY.replace("9", "4"))
        until(lambda: is_valid(gateway, "Seoul") is False)
        (folder / "city.yaml").rename(folder / "town.yaml")
        until(lambda: is_valid(gateway, "Oslo", contract="town") and is_valid(gateway, "Oslo") is None)


def test_logs_and_metrics_hold_no_text_and_replies_are_kept_for_audits(folder, tmp_path):
    flags = ["--log-replies", str(tmp_path / "replies")]
    with serving(folder, '{"value": "Secretville"}', '{"value": "Seoul"}', flags=flags) as gateway:
        assert gateway.call(CHAT, ASK, {"x-outvet-params": '{"most": 5}'})[0] == 200
        gateway.call("/secret-path")
        assert gateway.event("request", route=CHAT)["attempts"] == 2
        metrics = gateway.call("/metrics")[1]
        assert 'outvet_runs_total{contract="city",outcome="completed"} 1' in metrics
        assert 'outvet_tokens_total{contract="city",kind="input"} 20' in metrics
        assert all(word not in (metrics + "".join(gateway.lines)).lower() for word in ("secret", "seoul", UPSTREAM_KEY))
    audit = [COMMAND, "audit", folder / "city.yaml", tmp_path / "replies/city.jsonl", "--json"]
    summary = json.loads(subprocess.check_output(audit))
    assert (summary["valid"], summary["invalid"], summary["unreadable"]) == (1, 1, 0)


def test_kept_replies_have_the_sources_that_an_audit_needs(folder, tmp_path):
    (folder / "said.yaml").write_text("{type: string, x-evidence: true}")
    flags = ["--log-replies", str(tmp_path / "replies")]
    with serving(folder, '{"value": "Oslo"}', '{"value": "Seoul"}', flags=flags) as gateway:
        ask = {"messages": [{"role": "user", "content": "To Seoul."}]}
        assert gateway.call(CHAT, ask, {"x-outvet-contract": "said"})[0] == 200
    audit = [COMMAND, "audit", folder / "said.yaml", tmp_path / "replies/said.jsonl", "--json"]
    summary = json.loads(subprocess.check_output(audit))
    assert (summary["valid"], summary["invalid"], summary["unreadable"]) == (1, 1, 0)


def test_a_key_is_required_if_it_is_set(folder):
    with serving(folder, key="open-sesame") as gateway:
        for path, body in [("/v1/contracts", None), ("/metrics", None), (CHAT, ASK), ("/playground/run", {})]:
            assert gateway.call(path, body)[0] == gateway.call(path, body, {"authorization": "Bearer open"})[0] == 401
        assert (
            gateway.call("/v1/contracts", None, {"authorization": "Bearer open-sesame", "host": "api.example"})[0]
            == 200
        )
        assert gateway.call("/healthz")[0] == 200


def test_it_refuses_to_start_unsafe_or_broken(folder):
    def start(*flags, **variables):
        command = [COMMAND, "serve", folder, *flags]
        ended = subprocess.run(command, env=environment(**variables), capture_output=True, text=True, timeout=30)
        return ended.returncode == 2 and ended.stderr

    assert "OUTVET_API_KEY" in start("--listen", "0.0.0.0:0")
    assert "is empty" in start("--listen", "0", OUTVET_API_KEY="")
    (folder / "other.yaml").write_text(CITY + "name: city\n")
    assert "both named" in start("--listen", "0")


def test_other_sites_are_refused(folder):
    with serving(folder, '"Seoul"') as gateway:
        for headers in ({"origin": "https://site.example"}, {"origin": "null"}, {"origin": "http://127.0.0.1:1"}):
            assert gateway.call(CHAT, ASK, headers)[0] == 403
        assert gateway.call("/v1/contracts", None, {"host": "site.example"})[0] == 403
        assert gateway.upstream.requests == []
        assert gateway.call(CHAT, ASK, {"origin": gateway.url})[0] == 200


def test_limits_and_a_client_that_hangs_up(folder):
    with serving(folder, HANG, '"Seoul"', flags=["--max-concurrent", "1", "--max-body-bytes", "1000"]) as gateway:
        assert gateway.call(CHAT, b" " * (8 << 20))[0] == gateway.call(CHAT, iter([b" " * 600] * 2))[0] == 413
        waiting = gateway.connect(CHAT, ASK)
        until(lambda: gateway.upstream.requests)
        assert (gateway.call(CHAT, ASK)[0], gateway.call("/healthz")[0]) == (429, 200)
        waiting.close()
        until(lambda: gateway.upstream.hung_up)
        gateway.event("request", status=499)
        assert gateway.call(CHAT, ASK)[0] == 200


def test_sigterm_drains():
    with serving(ROOT / "examples/findings", HANG) as gateway:
        waiting = gateway.connect(CHAT, ASK | {"outvet": {"contract": "findings"}})
        stalled = socket.create_connection(waiting.sock.getpeername())
        stalled.sendall(b"POST /v1/check HTTP/1.1\r\n")
        until(lambda: gateway.upstream.requests)
        gateway.process.terminate()
        gateway.event("draining")
        gateway.upstream.release = '[{"title": "Typo", "severity": "low", "confidence": 1, "blocking": false}]'
        assert (waiting.getresponse().status, gateway.process.wait(30)) == (200, 0)
