"""The output tokens of a retry after a reply of 50 findings, one of which breaks a rule.

The first reply is given, since the model cannot be made to err just so. The retry is the model's own.
"""

import json
import sys
import urllib.request
from typing import Any

from prompts import PROBLEMS

import outvet

URL = sys.argv[1]
FINDINGS = [
    {"title": f"In part {n}, {PROBLEMS[n % len(PROBLEMS)]}", "severity": "low", "confidence": 0.9, "blocking": n == 17}
    for n in range(50)
]


def post(path: str, body: Any) -> Any:
    request = urllib.request.Request(URL.removesuffix("/v1") + path, json.dumps(body).encode())
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))


def ask(request: outvet.Request) -> Any:
    if request.attempt == 1:
        return json.dumps(FINDINGS)
    messages = [{"role": "system", "content": request.system}, *request.messages]
    form = {"type": "json_schema", "json_schema": {"schema": request.schema}}
    return post("/v1/chat/completions", {"messages": messages, "response_format": form, "seed": request.attempt})


def main() -> None:
    result = outvet.Contract.load("cases/findings.yaml", provider="llama-cpp").run("List the problems.", client=ask)
    assert result.value[:17] + result.value[18:] == FINDINGS[:17] + FINDINGS[18:]
    whole = len(post("/tokenize", {"content": json.dumps(result.value, separators=(",", ":"))})["tokens"])
    print(f"One bad item of 50: {result.usage.output_tokens} output tokens, where the whole list has {whole}.")
    print(f"It became {result.value[17]}.")


if __name__ == "__main__":
    main()
