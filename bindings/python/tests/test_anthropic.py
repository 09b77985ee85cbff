"""What `anthropic:` sends, beside what Anthropic's own SDK sends for the same call."""

import anthropic
import pydantic
import pytest
from support import KEY

import outvet

ASK = [{"role": "user", "content": "Name a city."}]
MEANINGFUL = ("content-type", "authorization", "x-api-key", "anthropic-version", "anthropic-beta")


class City(pydantic.BaseModel):
    name: str
    is_capital: bool


def both_requests(server, is_streamed, **options):
    """Ours and the SDK's, each as its path with its body, and its headers."""
    server.script = ['{"name": "Seoul", "is_capital": true}']
    contract = outvet.Contract.from_model(City)
    options |= {"model": "anthropic:m", "max_output_tokens": 500}
    result = list(contract.stream(ASK, **options))[-1].result if is_streamed else contract.run(ASK, **options)
    call = {"model": "m", "max_tokens": 500, "messages": ASK, "output_format": City}
    call |= {"system": server.requests[0]["system"], "cache_control": {"type": "ephemeral"}}
    messages = anthropic.Anthropic(api_key=KEY).messages
    if is_streamed:
        with messages.stream(**call) as stream:
            message = stream.get_final_message()
    else:
        message = messages.parse(**call)
    assert result.value == City.model_validate_json(message.content[0].text) == City(name="Seoul", is_capital=True)
    # The SDK keeps the titles that pydantic makes of the names, which say nothing new.
    schema = server.requests[1]["output_config"]["format"]["schema"]
    for part in (schema, *schema["properties"].values()):
        del part["title"]
    headers = [request.pop("headers") for request in server.requests]
    return server.requests, [{name: sent[name] for name in MEANINGFUL if name in sent} for sent in headers]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_only_the_keys_header_and_the_version_differ(server, is_streamed):
    (ours, theirs), headers = both_requests(server, is_streamed)
    assert ours == theirs
    assert headers == [
        {"content-type": "application/json", "x-api-key": KEY, "anthropic-version": "2023-06-01"},
        {"content-type": "application/json", "authorization": f"Bearer {KEY}", "anthropic-version": "2026-10-21"},
    ]


def test_a_token_and_a_version_remove_those_differences(server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    (ours, theirs), (our_headers, their_headers) = both_requests(server, False, api_version="2026-10-21")
    assert (ours, our_headers) == (theirs, their_headers)
