"""The `outvet` command, in front of a scripted model."""

import contextlib
import http.client
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[1]
FROZEN = ROOT / "compat/frozen"
COMMAND = os.environ.get("OUTVET_BINARY", ROOT / "target" / os.environ.get("PROFILE", "debug") / "outvet")


class Model(HTTPServer):
    """Plays `script`, whose last entry repeats: a reply's text, or the status of an error."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def environment(self):
        """No key or address of the developer's own is in it."""
        names = ("OPENAI", "ANTHROPIC")
        addresses = {f"{name}_BASE_URL": self.url for name in names}
        return addresses | {f"{name}_API_KEY": "unused" for name in names} | {"PATH": os.environ["PATH"]}

    def outvet(self, *arguments, stdin=""):
        options = {"env": self.environment(), "cwd": FROZEN, "encoding": "utf-8", "timeout": 120}
        return subprocess.run([COMMAND, *arguments], input=stdin, capture_output=True, **options)

    def through_gateway(self, model, path, headers, body):
        """The status, the headers and the JSON with which a gateway in front of this model answers."""
        command = [COMMAND, "serve", "contracts", "--listen", "0", "--model", model]
        with subprocess.Popen(command, env=self.environment(), cwd=FROZEN, stderr=subprocess.PIPE) as gateway:
            try:
                url = next(event["url"] for event in map(json.loads, gateway.stderr) if event["event"] == "listening")
                with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=120)) as link:
                    link.request("POST" if body else "GET", path, body and json.dumps(body), headers)
                    response = link.getresponse()
                    return response.status, response.headers, json.load(response)
            finally:
                gateway.kill()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        requests, script = self.server.requests, self.server.script
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        step = script[min(len(requests), len(script) - 1)]
        requests.append(request)
        is_error = isinstance(step, int)
        self.send_response(step if is_error else 200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        body = {"error": {"message": "No."}} if is_error else self.answer(request, step)
        self.wfile.write(json.dumps(body).encode())

    def answer(self, request, text):
        usage = {"input_tokens": 10, "output_tokens": 5}
        if self.path.endswith("/messages"):
            content = [{"type": "text", "text": text}]
            return {"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage}
        if self.path.endswith("/chat/completions"):
            choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            return {"model": "m", "choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
        content = [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}]
        output = [{"type": "message", "id": "msg_1", "status": "completed", "role": "assistant", "content": content}]
        link = {"id": f"resp_{len(self.server.requests)}", "previous_response_id": request.get("previous_response_id")}
        return link | {"object": "response", "model": "m", "status": "completed", "output": output, "usage": usage}
