"""The real `outvet mcp`, and the servers that it stands in front of."""

import contextlib
import json
import os
import queue
import re
import subprocess
import sys
import threading
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
COMMAND = str(ROOT / "target" / os.environ.get("PROFILE", "debug") / "outvet")

EVERYTHING = ["node", str(ROOT / "node_modules/@modelcontextprotocol/server-everything/dist/index.js"), "stdio"]
EVERYTHING_OVER_HTTP = ["node", str(HERE / "everything-over-http.mjs")]
TIME = [sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC"]
SHOP = [sys.executable, str(HERE / "shop_server.py")]
SCRIPTED = [sys.executable, str(HERE / "scripted_server.py")]


def proxy(contract, *rest):
    return [COMMAND, "mcp", str(HERE / "contracts" / f"{contract}.yaml"), *rest]


class Process:
    """Reads and writes JSON lines, and keeps standard error."""

    def __init__(self, command, **environment):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(command, encoding="utf-8", env=os.environ | environment, **pipes)
        self.lines, self.logs, self.log = queue.Queue(), queue.Queue(), ""
        for pipe, lines in [(self.process.stdout, self.lines), (self.process.stderr, self.logs)]:
            threading.Thread(target=self.collect, args=(pipe, lines), daemon=True).start()

    @staticmethod
    def collect(pipe, lines):
        for line in pipe:
            lines.put(line)
        lines.put(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()

    def logged(self, pattern):
        while not (found := re.search(pattern, self.log)):
            line = self.logs.get(timeout=30)
            assert line is not None, self.log
            self.log += line
        return found[0]

    @property
    def url(self):
        return self.logged(r"http://127\.0\.0\.1:\d+/mcp")

    def send(self, message):
        text = message if isinstance(message, str) else json.dumps({"jsonrpc": "2.0"} | message)
        self.process.stdin.write(text + "\n")
        self.process.stdin.flush()

    def receive_text(self):
        return self.lines.get(timeout=30).rstrip("\n")

    def receive(self):
        return json.loads(self.receive_text())

    def ask(self, message):
        self.send(message)
        return self.receive()

    def ending(self):
        status = self.process.wait(30)
        self.log += "".join(iter(lambda: self.logs.get(timeout=30), None))
        return status, self.log


def call(id, name, arguments, **params):
    return {"id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments} | params}


def stateless(**capabilities):
    return {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    }
