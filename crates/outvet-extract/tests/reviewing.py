"""A folder that the real `outvet extract` wrote, and the real `outvet review` on it."""

import contextlib
import http.client
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[3]
COMMAND = str(ROOT / "target" / os.environ.get("PROFILE", "debug") / "outvet")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "OUTVET_"))}
ENVIRONMENT |= {"OPENAI_API_KEY": "sk-test", "NO_PROXY": "127.0.0.1"}
CONTRACT = """
outvet: 1
schema:
  type: object
  properties:
    shop: {type: string}
    serial: {type: [integer, "null"]}
    memo: {type: [string, "null"]}
    items: {type: array, items: {type: number}}
    total: {type: number, minimum: 0}
  required: [shop, serial, memo, items, total]
  additionalProperties: false
evidence:
  - at: $.total
rules:
  - {id: sum, field: total, assert: self.items.sum() == self.total, message: The items do not add up to the total.}
  - {id: large, field: total, assert: self.total < 100, level: review, message: A large total needs a look.}
"""
SERIAL = 12345678901234567890123


def receipt(number, shop=None):
    """A text and its right value. Those from 10 on fire the `review` rule."""
    shop = shop or f"Shop {chr(65 + number % 26)}"
    first = 10 * number + 1
    text = (
        f"🧾🧾 receipt-{number}\n{shop}\nNo. {SERIAL}\nTea {first}.25\nCake 3.50\nTotal {first + 3}.75\nCash 999.00\n"
    )
    return text, {"shop": shop, "serial": SERIAL, "memo": None, "items": [first + 0.25, 3.5], "total": first + 3.75}


class Model(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        asked = next(message["content"] for message in messages if message["role"] == "user")
        reply = json.dumps(self.server.values.get(asked) if isinstance(asked, str) else None)
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]}).encode())


class Pile:
    """`documents` maps each id to a text, and to the value that the model gives for it."""

    def __init__(self, folder, documents):
        self.folder, self.out, self.documents, self.contract = folder, folder / "out", documents, CONTRACT

    def extract(self, *more, model="m"):
        rows = (json.dumps({"id": name, "text": text}) for name, (text, _) in self.documents.items())
        (self.folder / "rows.jsonl").write_text("\n".join(rows))
        (self.folder / "contract.yaml").write_text(self.contract)
        with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
            server.values = dict(self.documents.values())
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            command = [COMMAND, "extract", "contract.yaml", "rows.jsonl", *more, "--out", "out"]
            command += ["--model", f"openai-chat:{model}", "--base-url", f"http://127.0.0.1:{server.server_port}/v1"]
            finished = subprocess.run(command, cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True)
            server.shutdown()
        assert finished.returncode in (0, 1), finished.stderr
        return self.results()

    def results(self):
        lines = map(json.loads, (self.out / "results.jsonl").read_bytes().splitlines())
        return {line["id"]: line for line in lines}

    @contextlib.contextmanager
    def review(self, *flags, **variables):
        command = [COMMAND, "review", self.out, "--json", "--listen", "0", *flags]
        with subprocess.Popen(command, env=ENVIRONMENT | variables, stdout=subprocess.PIPE) as process:
            try:
                yield Desk(process)
            finally:
                process.terminate()


class Desk:
    def __init__(self, process):
        self.process = process
        self.started = json.loads(process.stdout.readline())

    def call(self, path, body=None, headers=None):
        address = self.started["url"].removeprefix("http://")
        with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers or {})
            response = connection.getresponse()
            text = response.read().decode()
        return response.status, json.loads(text) if "json" in response.headers["content-type"] else text

    def queue(self):
        documents = (self.call(f"/api/documents/{place}")[1] for place in range(self.started["documents"]))
        return {document["id"]: document for document in documents}

    def decide(self, document, value):
        """`None` rejects it."""
        body = {"version": document["version"], "json": value and json.dumps(value)}
        return self.call(f"/api/documents/{document['place']}/decision", body)
