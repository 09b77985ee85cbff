"""A server for faults. It lists one tool on each page, and answers a request with the very line that it got.

A request's `params.script` changes that: `say` is lines to write in place of the answer, `tools` a new list, and
`exit` an exit status. The method `received` gives all the calls so far.
"""

import json
import sys

ORDER = {"order_id": {"type": "string"}}
tools = [
    {"name": "get_order", "inputSchema": {"type": "object", "properties": ORDER}},
    {"name": "refund", "inputSchema": {"type": "object", "properties": ORDER | {"amount": {"type": "number"}}}},
]
calls = []

for line in sys.stdin:
    message = json.loads(line)
    method, params = message.get("method"), message.get("params", {})
    script = params.get("script", {})
    tools = script.get("tools", tools)
    result = {"content": [], "line": line.rstrip("\n")}
    if method == "tools/call":
        calls.append(params["arguments"])
    elif method == "received":
        result = {"calls": calls}
    elif method == "tools/list" and tools:
        page = int(params.get("cursor", 0))
        result = {"tools": [tools[page]]} | ({"nextCursor": str(page + 1)} if page + 1 < len(tools) else {})
    if "exit" in script:
        sys.exit(script["exit"])
    answer = [json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})] if "id" in message else []
    for text in script.get("say", answer):
        print(text, flush=True)
