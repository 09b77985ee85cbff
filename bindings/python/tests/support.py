"""A scripted model server, and what the tests share."""

import json
import os
import re
import select
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal

import pydantic

import outvet

ROOT = Path(__file__).parents[3]
FINDINGS = ROOT / "examples/findings/findings.yaml"
COMMAND = ROOT / "target" / os.environ.get("PROFILE", "debug") / "outvet"

FINDING = {"title": "No owner", "severity": "high", "confidence": 0.9, "blocking": True}
GOOD = json.dumps([FINDING])
BAD = json.dumps([FINDING | {"severity": "low"}])
KEY = "sk-not-a-real-key"


class Finding(pydantic.BaseModel):
    title: str
    severity: Literal["critical", "high", "medium", "low"]
    confidence: float = pydantic.Field(ge=0, le=1)
    blocking: bool

    @pydantic.model_validator(mode="after")
    def low_cannot_block(self) -> "Finding":
        if self.severity == "low" and self.blocking:
            raise ValueError("A low finding cannot block.")
        return self


def faults(report: outvet.Report[Any]) -> list[str]:
    return [f"{issue.path} {issue.rule or issue.type}" for issue in report.errors]


def python(*arguments: str | Path, **options: Any) -> subprocess.Popen[str]:
    """Another interpreter, with this same package."""
    environment = os.environ | {"PYTHONPATH": str(Path(outvet.__file__).parents[1])}
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, *arguments], env=environment, text=True, **pipes, **options)


@dataclass
class Say:
    text: str
    finish: Literal["stop", "length", "content_filter", "refusal"] = "stop"


@dataclass
class Fail:
    status: int
    message: str


@dataclass
class Hang:
    """Sends `start`, if the reply is streamed, and then waits for the client to hang up."""

    start: str = ""


class Server(ThreadingHTTPServer):
    """Answers Responses, Chat and Anthropic requests from `script`. Its last entry repeats, and may be a function."""

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Any] = [GOOD]
        self.more_usage: dict[str, Any] = {}
        self.requests: list[dict[str, Any]] = []
        self.hanging, self.hung_up = threading.Event(), threading.Event()


class Handler(BaseHTTPRequestHandler):
    server: Server

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        requests, script = self.server.requests, self.server.script
        requests.append(request | {"path": self.path, "headers": {k.lower(): v for k, v in self.headers.items()}})
        step = script.pop(0) if len(script) > 1 else script[0]
        step = step(request) if callable(step) else step
        if isinstance(step, Fail):
            return self.send(step.status, {"error": {"message": step.message}})
        if isinstance(step, dict):
            return self.send(200, step)
        if isinstance(step, Hang):
            return self.hang(request, step.start)
        say = Say(step) if isinstance(step, str) else step
        text = wrap(request, say.text)
        body = reply(self.path, request, text, say.finish, f"resp_{len(requests)}")
        body |= {"model": "served", "usage": body["usage"] | self.server.more_usage}
        if not request.get("stream"):
            return self.send(200, body)
        self.stream(text)
        if self.path.endswith("/messages"):
            self.event({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": body["usage"]})
            self.event({"type": "message_stop"})
        elif self.path.endswith("/chat/completions"):
            self.event(body | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
        else:
            self.event({"type": "response.completed", "response": body})

    def send(self, status: int, body: Any) -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def stream(self, text: str) -> None:
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        if self.path.endswith("/messages"):
            self.event({"type": "message_start", "message": {"model": "served", "content": [], "usage": {}}})
            self.event({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}})
        for piece in (text[at : at + 16] for at in range(0, len(text), 16)):
            if self.path.endswith("/messages"):
                self.event({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}})
            elif self.path.endswith("/chat/completions"):
                self.event({"choices": [{"index": 0, "delta": {"content": piece}}]})
            else:
                self.event({"type": "response.output_text.delta", "delta": piece})

    def event(self, event: Any) -> None:
        try:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        except ConnectionError:
            pass  # The client drops a reply that can no longer become valid.

    def hang(self, request: dict[str, Any], start: str) -> None:
        if request.get("stream"):
            self.stream(wrap(request, start).removesuffix("}"))
        self.server.hanging.set()
        if select.select([self.connection], [], [], 30)[0]:
            self.server.hung_up.set()


def wrap(request: dict[str, Any], text: str) -> str:
    """Puts a list in the object that the wire schema asks for."""
    holder = request.get("text") or request.get("output_config") or {}
    format = holder.get("format") or request.get("response_format", {}).get("json_schema") or {}
    names = list(format.get("schema", {}).get("properties", ()))
    return f'{{"{names[0]}": {text}}}' if text.startswith("[") and len(names) == 1 else text


def reply(path: str, request: dict[str, Any], text: str, finish: str, id: str) -> dict[str, Any]:
    usage = {"input_tokens": 10, "output_tokens": 5}
    if path.endswith("/messages"):
        content = [{"type": "text", "text": text}]
        return {"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage}
    if path.endswith("/chat/completions"):
        message = {"role": "assistant", "refusal" if finish == "refusal" else "content": text}
        choice = {"index": 0, "message": message, "finish_reason": finish.replace("refusal", "stop")}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        return {"id": id, "object": "chat.completion", "created": 0, "choices": [choice], "usage": usage}
    output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]
    previous = request.get("previous_response_id")
    return {"id": id, "status": "completed", "output": output, "usage": usage, "previous_response_id": previous}


RECEIPT = {
    "type": "object",
    "properties": {"shop": {"type": "string"}, "total": {"type": "number"}},
    "required": ["shop", "total"],
}


def receipt(total: object) -> str:
    return f"Shop: Kiosk\nTotal: {total}\n"


def read_receipt(request: dict[str, Any]) -> str:
    """A model that copies the total. The one named `careless` gives another."""
    total = re.search(r"Total: ([\d.]+)", json.dumps(request))[1]
    return f'{{"shop": "Kiosk", "total": {"1" if request["model"] == "careless" else total}}}'


LINES = {"type": "array", "items": {"type": "string"}}


def read_lines(request: dict[str, Any]) -> str:
    """A model that lists the articles in what it is shown."""
    return json.dumps(re.findall(r"article-\d{4}", json.dumps(request)))


REFUND_RULES = [
    {
        "id": "looked_up",
        "tool": "refund",
        "assert": "calls.exists(c, c.name == 'get_order' && c.result.?id.orValue('') == self.order_id"
        " && self.amount <= c.result.paid)",
        "message": "No order that was looked up covers {{ self.amount }}.",
    },
    {
        "id": "total",
        "tool": "refund",
        "assert": "sum(calls.filter(c, c.name == 'refund' && !c.error).map(c, c.args.amount)) + self.amount <= 1000",
        "message": "The refunds add up to more than was paid.",
    },
    {"id": "large", "tool": "refund", "assert": "self.amount <= 500", "level": "review", "message": "It is large."},
]
REFUNDS = {
    "outvet": 1,
    "tools": "from_request",
    "rules": REFUND_RULES,
    "evidence": [{"tool": "get_order", "at": "$.order_id", "in": ["user"]}],
}
