"""A scripted Bedrock that checks signatures with botocore, and the services that issue AWS credentials."""

import json
import re
import struct
import threading
import time
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

REGION = "eu-west-3"
SECRET = "not/a+real/secret"
USAGE = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
GOOD = '{"size": 2, "note": "円"}'
BAD = '{"size": 200, "note": "円"}'


@dataclass
class Raw:
    """A response, whose body is sent one piece at a time."""

    pieces: list[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=lambda: {"content-type": "application/vnd.amazon.eventstream"})


@dataclass
class Received:
    path: str
    headers: dict[str, str]
    data: bytes

    @property
    def body(self):
        return json.loads(self.data)


def frame(headers, payload):
    packed = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in headers.items()
    )
    prelude = struct.pack(">II", len(packed) + len(payload) + 16, len(packed))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + packed + payload
    return message + struct.pack(">I", zlib.crc32(message))


def event(kind, payload, message_type="event"):
    headers = {":message-type": message_type, f":{message_type}-type": kind, ":content-type": "application/json"}
    return frame(headers, json.dumps(payload | {"p": "abcdef"}, ensure_ascii=False).encode())


def frames(text, stop="end_turn", usage=USAGE):
    def delta(index, content):
        return event("contentBlockDelta", {"contentBlockIndex": index, "delta": content})

    return [
        event("messageStart", {"role": "assistant"}),
        delta(0, {"reasoningContent": {"text": BAD}}),
        delta(0, {"reasoningContent": {"signature": "c2ln"}}),
        event("contentBlockStop", {"contentBlockIndex": 0}),
        *(delta(1, {"text": text[at : at + 9]}) for at in range(0, len(text), 9)),
        event("contentBlockStop", {"contentBlockIndex": 1}),
        event("messageStop", {"stopReason": stop}),
        event("metadata", {"usage": usage, "metrics": {"latencyMs": 1}}),
    ]


def whole(text, stop="end_turn", usage=USAGE):
    content = [{"reasoningContent": {"reasoningText": {"text": BAD, "signature": "c2ln"}}}, {"text": text}]
    message = {"role": "assistant", "content": content}
    return {"output": {"message": message}, "stopReason": stop, "usage": usage, "metrics": {"latencyMs": 1}}


def json_response(body, status=200, headers=()):
    return Raw([json.dumps(body).encode()], status, {"content-type": "application/json", **dict(headers)})


def say(*reply):
    return lambda request: Raw(frames(*reply)) if request.path.endswith("-stream") else json_response(whole(*reply))


def error(status, name, message):
    headers = {"x-amzn-errortype": f"{name}:http://example.com/coral/", "retry-after": "0"}
    return json_response({"message": message}, status, headers)


def sign_again(request):
    """botocore's canonical request and signature, for the headers that the request says it signed."""
    key, names = re.search(r"Credential=(\w+)/.*SignedHeaders=([^,]+)", request.headers["authorization"]).groups()
    headers = {name: request.headers[name] for name in names.split(";")}
    copy = AWSRequest("POST", f"http://{request.headers['host']}{request.path}", headers, request.data)
    copy.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key, SECRET), "bedrock", REGION)
    canonical = signer.canonical_request(copy)
    return canonical, signer.signature(signer.string_to_sign(copy, canonical), copy)


class Aws(ThreadingHTTPServer):
    """Answers from `script`, whose last entry repeats. It refuses a wrong signature and a token that has expired."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = [say(GOOD)]
        self.requests = []
        self.refused = 0
        self.lifetime = 3600
        self.expiries = {}
        self.issuing = threading.Lock()
        self.overlaps = 0

    def answer(self, request):
        self.requests.append(request)
        authorization = request.headers.get("authorization", "")
        if not authorization.startswith("Bearer ") and not authorization.endswith(sign_again(request)[1]):
            self.refused += 1
            return error(403, "InvalidSignatureException", "The signature does not match.")
        if self.expiries.get(request.headers.get("x-amz-security-token"), float("inf")) < time.time():
            self.refused += 1
            return error(403, "ExpiredTokenException", "The security token included in the request is expired")
        step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return step(request) if callable(step) else step

    def issue(self):
        self.overlaps += self.issuing.locked()
        with self.issuing:
            time.sleep(0.05)
            token = f"session/token+{len(self.expiries)}="
            self.expiries[token] = time.time() + self.lifetime
            expiry = datetime.fromtimestamp(self.expiries[token], UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"AccessKeyId": "ASIATEST", "SecretAccessKey": SECRET, "Token": token, "Expiration": expiry}

    def assume_role(self, form):
        action = parse_qs(form.decode())["Action"][0]
        issued = {name.replace("Token", "SessionToken"): value for name, value in self.issue().items()}
        members = "".join(f"<{name}>{value}</{name}>" for name, value in issued.items())
        result = f"<{action}Result><Credentials>{members}</Credentials></{action}Result>"
        return Raw([f"<{action}Response>{result}</{action}Response>".encode()], headers={})


class Handler(BaseHTTPRequestHandler):
    # Each chunk reaches the client's decoder by itself, however the network joins them.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path.endswith("/security-credentials/"):
            self.send(Raw([b"a-role"], headers={}))
        else:
            self.send(json_response(self.server.issue() | {"Code": "Success"}))

    def do_PUT(self):
        self.send(Raw([b"a-token"], headers={"x-aws-ec2-metadata-token-ttl-seconds": "600"}))

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        is_for_sts = self.path.startswith("/sts")
        self.send(
            self.server.assume_role(data) if is_for_sts else self.server.answer(Received(self.path, headers, data))
        )

    def send(self, response):
        self.send_response(response.status)
        for name, value in (response.headers | {"transfer-encoding": "chunked", "connection": "close"}).items():
            self.send_header(name, value)
        try:
            self.end_headers()
            for piece in [*filter(None, response.pieces), b""]:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        except ConnectionError:
            pass  # The client drops a stream that it has no more use for.
