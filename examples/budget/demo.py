#!/usr/bin/env python3
"""Runs chain.sh against a scripted model, whose first allocation is wrong in three ways. Usage: demo.py FOLDER"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

IDS = ["1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "12", "15"]


def allocation(category: str, amounts: dict[str, int], text: str) -> dict[str, object]:
    return {
        "weighted_categories": [{"name": category, "weight": 0.9}],
        "budget_allocation": {"targets": dict.fromkeys(IDS, 0) | amounts},
        "budget_and_strategy": text,
    }


REPLIES: list[object] = [
    {
        "product": "勤怠・給与のクラウドサービス",
        "goal": "見込み客の獲得",
        "start_date": "2026-04-01",
        "end_date": "2026-05-01",
        "budget_limit": 1_500_000,
    },
    # An unknown category, a target below its minimum, and a text that says 60万円 for 50万円.
    allocation("勤怠ツール", {"1": 500_000, "6": 150_000}, "検索広告に60万円、ウェビナーに15万円を配分します。"),
    allocation("労務", {"1": 500_000, "6": 200_000}, "検索広告に50万円、ウェビナーに20万円を配分します。"),
    {
        "概要": "4月1日から5月1日まで、中小企業の人事部から見込み客を集めます。",
        "検索広告": "勤怠管理と給与計算の検索語に出稿します。",
        "ウェビナー": "4月下旬に、労務の法改正を題材に開きます。",
    },
]


class ScriptedModel(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        message = {"role": "assistant", "content": json.dumps(REPLIES.pop(0), ensure_ascii=False, indent=1)}
        body = json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        """Requests are not shown, so that outvet's own output stands alone."""


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    server = HTTPServer(("127.0.0.1", 0), ScriptedModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    model = ["--model", "openai-chat:scripted", "--base-url", f"http://127.0.0.1:{server.server_port}/v1"]
    return subprocess.call([Path(__file__).with_name("chain.sh"), sys.argv[1], *model])


if __name__ == "__main__":
    sys.exit(main())
