"""Measures the peak memory and the time of `outvet extract` on many short documents, against a scripted server.

Usage: python benches/extract/memory.py PATH_OF_OUTVET [DOCUMENTS]
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CONTRACT = Path(__file__).parents[2] / "examples/receipts/receipt.yaml"
# The unit of `ru_maxrss`.
BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


class ReceiptReader(BaseHTTPRequestHandler):
    """Answers Chat Completions with the right value for a text from `receipt`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        company, date, _, total = request["messages"][1]["content"].splitlines()
        value = {"company": company, "date": date, "total": float(total.split()[1])}
        choice = {"message": {"role": "assistant", "content": json.dumps(value)}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def receipt(number: int) -> str:
    return f"Corner Shop {number}\n2026-03-{number % 28 + 1:02}\nThank you for coming\nTOTAL {number % 900 + 1}.50"


def measure(label: str, command: list[str]) -> None:
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        summary = json.load(process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    if summary.get("failed") != 0:
        sys.exit(f"the run failed: {summary}")
    megabytes = usage.ru_maxrss * BYTES_PER_UNIT / 1e6
    print(
        f"{label}: {summary['documents']} documents, {summary['replies']} new replies, {megabytes:.0f} MB at the peak, "
        f"{time.monotonic() - started:.0f} s, of which {usage.ru_utime + usage.ru_stime:.0f} s on the CPU",
        flush=True,
    )


def main(outvet: str, documents: str = "100000") -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), ReceiptReader)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        rows = Path(scratch) / "rows.jsonl"
        with rows.open("w") as file:
            for number in range(int(documents)):
                print(json.dumps({"id": f"receipt-{number}", "text": receipt(number)}), file=file)
        command = [outvet, "extract", str(CONTRACT), str(rows), "--out", f"{scratch}/out", "--json"]
        command += ["--model", "openai-chat:scripted", "--base-url", f"http://127.0.0.1:{server.server_port}"]
        measure("First run", command)
        measure("Second run", command)


if __name__ == "__main__":
    main(*sys.argv[1:])
