"""Runs a batch on the scripted server with a vendor's own SDK, which validates every answer."""

import json
import sys
from pathlib import Path

import anthropic
import openai


def run_openai(url, endpoint, bodies):
    client = openai.OpenAI(base_url=f"{url}/v1", _strict_response_validation=True)
    assert client.batches.list(limit=1).data == []
    lines = [{"custom_id": f"r{n}", "method": "POST", "url": endpoint, "body": body} for n, body in enumerate(bodies)]
    content = "".join(json.dumps(line) + "\n" for line in lines).encode()
    file = client.files.create(file=("in.jsonl", content), purpose="batch")
    batch = client.batches.create(input_file_id=file.id, endpoint=endpoint, completion_window="24h")
    while batch.status != "completed":
        batch = client.batches.retrieve(batch.id)
    results = map(json.loads, client.files.content(batch.output_file_id).text.splitlines())
    return {line["custom_id"] for line in results if line["response"]["status_code"] == 200}


def run_anthropic(url, bodies):
    batches = anthropic.Anthropic(base_url=url, _strict_response_validation=True).messages.batches
    assert batches.list(limit=1).data == []
    batch = batches.create(requests=[{"custom_id": f"r{n}", "params": body} for n, body in enumerate(bodies)])
    while batch.processing_status != "ended":
        batch = batches.retrieve(batch.id)
    return {line.custom_id for line in batches.results(batch.id) if line.result.type == "succeeded"}


provider, url, path = sys.argv[1:]
bodies = json.loads(Path(path).read_text())
if provider == "anthropic":
    answered = run_anthropic(url, bodies)
else:
    answered = run_openai(url, "/v1/responses" if provider == "openai" else "/v1/chat/completions", bodies)
assert answered == {f"r{n}" for n in range(len(bodies))}
