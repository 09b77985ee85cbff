"""The cases of `cases/own-clients.jsonl`, which the Node package passes too."""

import json
from types import SimpleNamespace

import anthropic
import openai
import pytest
from support import ROOT, Fail

import outvet

CASES = [json.loads(line) for line in (ROOT / "cases/own-clients.jsonl").read_text("utf-8").splitlines()]
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer", "minimum": 1}}, "required": ["count"]}


def make_client(described, script, server):
    if not described["sdk"]:

        def function(request):
            step = script[request.attempt - 1]
            if isinstance(step, Fail):
                raise RuntimeError(step.message)
            return step

        return function
    options = {"api_key": "own-key-0123456789", "max_retries": 0, "default_headers": described.get("headers")}
    if described["sdk"] == "anthropic":
        sdk = anthropic.Anthropic(base_url=server.url, **options)
    elif described["sdk"] == "azure":
        sdk = openai.AzureOpenAI(base_url=f"{server.url}/v1", api_version="preview", **options)
    else:
        sdk = openai.OpenAI(base_url=f"{server.url}/v1", **options)
    if "only" in described:
        return SimpleNamespace(chat=sdk.chat)
    if "claims_address" in described:
        # The requests still go to the scripted server.
        resources = {name: getattr(sdk, name) for name in ("responses", "chat", "messages") if hasattr(sdk, name)}
        return SimpleNamespace(base_url=sdk.copy(base_url=described["claims_address"]).base_url, **resources)
    return sdk


def member(request, path):
    for name in path.split("."):
        if name not in request:
            return None
        request = request[name]
    assert request is not None, f"{path} was sent as null"
    return request


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_an_own_client(case, server, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "environment-key")
    steps = case.get("script", ['{"count": 1}'])
    server.script = [Fail(**step) if isinstance(step, dict) and "status" in step else step for step in steps]
    contract = outvet.Contract.from_dict(SCHEMA)
    options = {"client": make_client(case["client"], server.script, server), **case.get("options", {})}
    if "error" in case:
        with pytest.raises(getattr(outvet, case["error"]["class"])) as caught:
            contract.run("Count.", **options)
        assert case["error"]["says"] in str(caught.value)
    else:
        result = contract.run("Count.", **options)
        assert result.value == {"count": 1}
        assert case.get("warning", "") in "".join(result.warnings)
        assert result.response_id == case.get("response_id", result.response_id)
    if "sent" in case:
        for wanted, request in zip(case["sent"], server.requests, strict=True):
            assert {path: member(request, path) for path in wanted} == wanted
    if "schema_in_prompt" in case:
        system = server.requests[0].get("instructions") or server.requests[0]["system"]
        assert ("count" in json.dumps(system)) == case["schema_in_prompt"]


def test_an_unknown_key_in_a_reply_is_a_type_error_and_a_provider_error():
    contract = outvet.Contract.from_dict(SCHEMA)
    with pytest.raises(TypeError, match="finnish") as caught:
        contract.run("Count.", client=lambda request: {"text": '{"count": 1}', "finnish": "truncated"})
    assert isinstance(caught.value, outvet.ProviderError)
    with pytest.raises(outvet.ProviderError) as caught:
        contract.run("Count.", client=lambda request: {"error": {"message": "Down."}})
    assert not isinstance(caught.value, TypeError)


@pytest.mark.parametrize("seed", [-1, -7])
def test_a_negative_seed_is_passed_on(seed, server):
    server.script = ['{"count": 1}']
    client = make_client({"sdk": "openai"}, server.script, server)
    outvet.Contract.from_dict(SCHEMA).run("Count.", client=client, model="openai-chat:m", seed=seed)
    assert server.requests[0]["seed"] == seed
