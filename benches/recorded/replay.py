"""Runs `outvet extract` on recorded documents, with a loopback server that gives each model's recorded reply."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def serve(documents: Sequence[Json]) -> ThreadingHTTPServer:
    """A document's replies are under `/ID/v1`."""
    replies = {document["id"]: document["replies"] for document in documents}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = replies[self.path.split("/")[1]][request["model"]]
            # A reply that was not JSON is recorded as its text.
            message = {"role": "assistant", "content": reply if isinstance(reply, str) else json.dumps(reply)}
            body = json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def extract(outvet: str, port: int, document: Json, models: Sequence[str]) -> Json:
    """Each document has a schema of its own, so each is a run of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "contract.json").write_text(json.dumps({"outvet": 1, "schema": document["schema"]}))
        (folder / "rows.jsonl").write_text(json.dumps({"id": document["id"], "text": document["context"]}))
        command = [outvet, "extract", str(folder / "contract.json"), str(folder / "rows.jsonl")]
        command += ["--out", str(folder / "out"), "--base-url", f"http://127.0.0.1:{port}/{document['id']}/v1"]
        command += ["--model", f"openai-chat:{models[0]}"]
        command += [f"--second-model=openai-chat:{model}" for model in models[1:]]
        environment = os.environ | {"NO_PROXY": "127.0.0.1", "OPENAI_API_KEY": "none"}
        finished = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        if finished.returncode > 1:
            raise RuntimeError(finished.stderr)
        result: Json = json.loads((folder / "out/results.jsonl").read_text())
        return result


def calibrate(outvet: str, results: Sequence[Json], documents: Sequence[Json], max_error: float) -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        labels = [{"id": document["id"], "expected": document["gold"]} for document in documents]
        (folder / "results.jsonl").write_text("".join(json.dumps(result) + "\n" for result in results))
        (folder / "labels.jsonl").write_text("".join(json.dumps(label) + "\n" for label in labels))
        command = [outvet, "calibrate", scratch, "--labels", str(folder / "labels.jsonl"), "--json"]
        printed = subprocess.run([*command, f"--max-error={max_error}"], capture_output=True, text=True, check=True)
        calibration: Json = json.loads(printed.stdout)
        return calibration
