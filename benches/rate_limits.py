"""How near 1,000 runs, 64 at once, come to what a server allows, and how many of their requests it answers 429.

Needs the outvet package. Each server allows 600 requests a minute in its own way, and takes 0.1 to 0.5 s to reply.
The cases mostly wait, so they run side by side, each in a process of its own. It takes about three minutes.
"""

import asyncio
import json
import math
import multiprocessing
import random
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

import outvet

LIMIT = 600
RUNS = 1000
CONCURRENCY = 64
MINUTE = 60.0
REPLY = {
    "choices": [{"message": {"role": "assistant", "content": '{"total": 5}'}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 100, "completion_tokens": 10},
}

# Takes the time of a request. It gives 0 and counts the request, or gives the seconds until one would be allowed.
Policy = Callable[[float], float]


def token_bucket(size: int) -> Policy:
    tokens, filled = float(size), 0.0

    def admit(now: float) -> float:
        nonlocal tokens, filled
        tokens, filled = min(size, tokens + (now - filled) * LIMIT / MINUTE), now
        if tokens < 1:
            return (1 - tokens) * MINUTE / LIMIT
        tokens -= 1
        return 0

    return admit


def sliding_window(seconds: float) -> Policy:
    admitted: deque[float] = deque()

    def admit(now: float) -> float:
        while admitted and admitted[0] <= now - seconds:
            admitted.popleft()
        if len(admitted) >= LIMIT * seconds / MINUTE:
            return admitted[0] + seconds - now
        admitted.append(now)
        return 0

    return admit


def fixed_window(seconds: float) -> Policy:
    end, count = 0.0, 0

    def admit(now: float) -> float:
        nonlocal end, count
        if now >= end:
            end, count = (now // seconds + 1) * seconds, 0
        if count >= LIMIT * seconds / MINUTE:
            return end - now
        count += 1
        return 0

    return admit


POLICIES: dict[str, Callable[[], Policy]] = {
    "Token bucket of 10": lambda: token_bucket(10),
    "Token bucket of 600": lambda: token_bucket(600),
    "Sliding window of 60 s": lambda: sliding_window(MINUTE),
    "Fixed window of 60 s": lambda: fixed_window(MINUTE),
    "Fixed window of 1 s": lambda: fixed_window(1),
}


class Server(ThreadingHTTPServer):
    request_queue_size = 2 * CONCURRENCY

    def __init__(self, admit: Policy) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.admit = admit
        self.lock = threading.Lock()
        self.started = time.monotonic()
        self.random = random.Random(1)
        self.requests = self.refusals = 0


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        server = self.server
        self.rfile.read(int(self.headers["content-length"]))
        with server.lock:
            wait = server.admit(time.monotonic() - server.started)
            server.requests += 1
            server.refusals += wait > 0
        if wait > 0:
            self.send_response(429)
            self.send_header("retry-after", str(math.ceil(wait)))
        else:
            time.sleep(server.random.uniform(0.1, 0.5))
            self.send_response(200)
        body = json.dumps({"error": {"message": "Rate limit reached"}} if wait > 0 else REPLY).encode()
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Measured(NamedTuple):
    valid: int
    seconds: float
    requests: int
    refusals: int

    @property
    def share_of_limit(self) -> float:
        return self.valid / self.seconds * MINUTE / LIMIT

    @property
    def share_refused(self) -> float:
        return self.refusals / self.requests


async def count_valid_runs(url: str, limit: int | None) -> int:
    contract = outvet.Contract.from_dict({"type": "object", "properties": {"total": {"type": "integer"}}})
    slots = asyncio.Semaphore(CONCURRENCY)

    async def is_valid() -> bool:
        async with slots:
            try:
                await contract.arun("Go.", model="openai-chat:m", base_url=url, api_key="-", requests_per_minute=limit)
            except outvet.RunError:
                return False
            return True

    return sum(await asyncio.gather(*(is_valid() for _ in range(RUNS))))


def measure(policy: str, limit: int | None) -> Measured:
    server = Server(POLICIES[policy]())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    valid = asyncio.run(count_valid_runs(f"http://127.0.0.1:{server.server_port}/v1", limit))
    return Measured(valid, time.monotonic() - server.started, server.requests, server.refusals)


def main() -> int:
    cases = [(policy, limit) for limit in (LIMIT, None) for policy in POLICIES]
    with multiprocessing.get_context("spawn").Pool(len(cases)) as pool:
        results = pool.starmap(measure, cases, chunksize=1)
    print("| Server | Limit given | Valid runs | Seconds | Share of 600 a minute | Answered 429 |")
    print("|---|---|---|---|---|---|")
    has_missed = False
    for (policy, limit), result in zip(cases, results, strict=True):
        print(
            f"| {policy} | {limit or 'none'} | {result.valid:,} | {result.seconds:.0f} | {result.share_of_limit:.1%} "
            f"| {result.refusals} ({result.share_refused:.1%}) |"
        )
        has_missed |= result.valid < RUNS
        has_missed |= limit is not None and (result.share_of_limit < 0.9 or result.share_refused >= 0.01)
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
