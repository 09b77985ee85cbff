"""What the Python package costs: its import, a check, and a run beside the bare openai SDK's call.

Needs the outvet wheel, openai and pydantic. The server answers at once, from another process, over kept connections.
"""

import json
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from typing import Any, Literal

import openai
import pydantic

import outvet


class Finding(pydantic.BaseModel):
    title: str
    severity: Literal["critical", "high", "medium", "low"]
    confidence: float = pydantic.Field(ge=0, le=1)
    blocking: bool
    tags: list[str]


class Review(pydantic.BaseModel):
    findings: list[Finding]


TITLE = "The retention period of the invoices in section {} is not stated, and nobody is named to decide it"
FINDING = {"severity": "high", "confidence": 0.85, "blocking": True, "tags": ["legal", "records"]}
REPLY = json.dumps({"findings": [{"title": TITLE.format(number), **FINDING} for number in range(20)]})
MESSAGE = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
BODY = json.dumps({"id": "resp_1", "object": "response", "status": "completed", "output": [MESSAGE]}).encode()
HEAD = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(BODY)}\r\n\r\n".encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(HEAD + BODY)


def serve(port: Connection) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    port.send(server.server_port)
    server.serve_forever()


def import_time(name: str) -> float:
    code = f"import time; start = time.perf_counter(); import {name}; print(time.perf_counter() - start)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9))


def compare(jobs: dict[str, Callable[[], object]], rounds: int) -> None:
    """The jobs take turns, so that a busy machine slows them alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            for _ in range(10):
                start = time.perf_counter()
                value = job()
                times[name].append(time.perf_counter() - start)
                assert value, name
    for name, taken in times.items():
        print(f"{name:<48}{statistics.median(taken) * 1e6:>8,.1f} µs")


def main() -> None:
    for name in ("outvet", "openai"):
        print(f"{'import ' + name:<48}{import_time(name) * 1e3:>8.1f} ms")

    schema = Review.model_json_schema()
    plain, typed = outvet.Contract.from_dict(schema), outvet.Contract.from_model(Review)
    print(f"The reply has {len(REPLY):,} bytes.")
    checks = {
        "check, to dicts": lambda: plain.check(REPLY).value,
        "check, to a Pydantic model": lambda: typed.check(REPLY).value,
        "Pydantic's model_validate_json": lambda: Review.model_validate_json(REPLY),
    }
    compare(checks, 500)

    heard, told = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(told,), daemon=True).start()
    host: Any = {"base_url": f"http://127.0.0.1:{heard.recv()}/v1", "api_key": "unused"}
    sdk = openai.OpenAI(**host)
    text: Any = {"format": {"type": "json_schema", "name": "Review", "strict": True, "schema": schema}}
    runs = {
        "run, to dicts": lambda: plain.run("Review.", model="openai:m", **host).value,
        "run, to a Pydantic model": lambda: typed.run("Review.", model="openai:m", **host).value,
        "The SDK's responses.create, which checks nothing": lambda: (
            sdk.responses.create(model="m", input="Review.", text=text).output_text
        ),
        "run, to a Pydantic model, with the SDK as client": lambda: typed.run("Review.", model="m", client=sdk).value,
    }
    compare(runs, 50)


if __name__ == "__main__":
    main()
