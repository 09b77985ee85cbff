"""The real `outvet serve`, in front of a scripted upstream."""

import contextlib
import http.client
import json
import os
import select
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anthropic
import openai

ROOT = Path(__file__).parents[3]
COMMAND = str(ROOT / "target" / os.environ.get("PROFILE", "debug") / "outvet")
UPSTREAM_KEY = "sk-upstream-0123456789"
HANG = object()
VERTEX = "vertex:claude-m"


def until(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Upstream(ThreadingHTTPServer):
    """Plays `script`, whose last entry repeats: a reply's text, a status with a body, or `HANG` until `release`."""

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.hung_up, self.release = list(script), [], False, None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server, text = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        request = json.loads(text)
        server.requests.append(request | {"_text": text, "_headers": self.headers, "_path": self.path})
        step = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        while step is HANG:
            if select.select([self.connection], [], [], 0.02)[0]:
                server.hung_up = True
                return
            step = server.release or HANG
        status, body = (200, self.answer(request, step)) if isinstance(step, str) else step
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if isinstance(body, str) else "application/json")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def answer(self, request, text):
        usage = {"input_tokens": 10, "output_tokens": 5, "prompt_tokens": 10, "completion_tokens": 5}
        if self.path.endswith(("/messages", ":rawPredict")):
            content = [{"type": "text", "text": text}]
            return {
                "type": "message",
                "role": "assistant",
                "content": content,
                "stop_reason": "end_turn",
                "usage": usage,
            }
        if self.path.endswith("/completions"):
            return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage}
        output = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
        link = {"id": f"resp_{len(self.server.requests)}", "previous_response_id": request.get("previous_response_id")}
        return link | {"status": "completed", "output": output, "usage": usage}


def environment(**more):
    own = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "ANTHROPIC_"))}
    own = {name: value for name, value in own.items() if name not in ("OUTVET_MODEL", "OUTVET_API_KEY")}
    own |= {"ANTHROPIC_VERTEX_PROJECT_ID": "shop", "CLOUD_ML_REGION": "us-east5"}
    return own | {"OPENAI_API_KEY": UPSTREAM_KEY, "ANTHROPIC_API_KEY": UPSTREAM_KEY, "NO_PROXY": "127.0.0.1"} | more


class Gateway:
    def __init__(self, folder, flags, key):
        self.lines = []
        command = [COMMAND, "serve", str(folder), "--listen", "0", *flags]
        variables = environment(**({"OUTVET_API_KEY": key} if key else {}))
        self.process = subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True)
        threading.Thread(target=lambda: [self.lines.append(line) for line in self.process.stderr], daemon=True).start()
        self.url = self.event("listening")["url"]
        transport = openai.DefaultHttpxClient(trust_env=False)
        self.sdk = openai.OpenAI(base_url=f"{self.url}/v1", api_key=key or "unused", http_client=transport)
        self.anthropic = self.anthropic_with(key or "unused")

    def anthropic_with(self, key):
        transport = anthropic.DefaultHttpxClient(trust_env=False)
        return anthropic.Anthropic(base_url=self.url, api_key=key, http_client=transport)

    def event(self, name, **fields):
        def find():
            events = (json.loads(line) for line in self.lines if line.startswith("{"))
            return next((one for one in events if one.items() >= (fields | {"event": name}).items()), None)

        return until(find)

    def connect(self, path, body=None, headers=None):
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers or {})
        return connection

    def call(self, path, body=None, headers=None):
        with contextlib.closing(self.connect(path, body, headers)) as connection:
            response = connection.getresponse()
            text = response.read().decode()
        return response.status, json.loads(text) if "json" in response.headers["content-type"] else text


@contextlib.contextmanager
def serving(folder, *script, model="openai-chat:m", flags=(), key=None, retries=0):
    """The gateway, whose `upstream` plays the script."""
    upstream = Upstream(*script)
    address = [] if model.startswith("local") else ["--base-url", upstream.url, "--retries", str(retries)]
    # With a token, it does not look for the machine's own credentials.
    token = ["--header", f"authorization: Bearer {UPSTREAM_KEY}"] if model == VERTEX else []
    gateway = Gateway(folder, ["--model", model, *address, *token, *flags], key)
    gateway.upstream = upstream
    try:
        yield gateway
    finally:
        gateway.process.kill()
        gateway.process.wait()
        upstream.shutdown()
        upstream.server_close()
