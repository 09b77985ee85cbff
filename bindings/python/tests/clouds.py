"""A scripted Vertex AI and Azure, with the servers that issue their tokens."""

import json
import threading
import time
from urllib.parse import urlsplit

from aws import GOOD, Aws, Raw, json_response
from support import reply

FROM_GOOGLE = {"metadata-flavor": "Google"}
ISSUERS = ("/token", "/msi")


def events(*all):
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in all]
    pieces = [
        f"{name}data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n" for name, event in zip(names, all, strict=True)
    ]
    return Raw([piece.encode() for piece in pieces], headers={"content-type": "text/event-stream"})


def pieces(text):
    return [text[at : at + 9] for at in range(0, len(text), 9)]


def gemini(text, stop, stream):
    def chunk(texts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": text} for text in texts]}, **more}]}

    usage = {"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "trafficType": "ON_DEMAND"}}
    if not stream:
        return json_response(chunk([text], finishReason=stop) | usage)
    # Vertex AI sends usage without counts until the last event.
    early = [chunk([piece]) | {"usageMetadata": {"trafficType": "ON_DEMAND"}} for piece in pieces(text)]
    return events(*early, chunk([""], finishReason=stop) | usage)


def claude(text, stop, stream):
    message = {"id": "msg_vrtx_1", "type": "message", "role": "assistant", "model": "served", "stop_sequence": None}
    if not stream:
        usage = {"input_tokens": 10, "output_tokens": 5}
        return json_response(
            message | {"content": [{"type": "text", "text": text}], "stop_reason": stop, "usage": usage}
        )
    return events(
        {
            "type": "message_start",
            "message": message | {"content": [], "usage": {"input_tokens": 10, "output_tokens": 1}},
        },
        {"type": "ping"},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *(
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": each}}
            for each in pieces(text)
        ),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    )


def say(text=GOOD, stop=None):
    def answer(request):
        stream = ":stream" in request.path
        if "/count-tokens:" in request.path:
            return json_response({"input_tokens": 10})
        if "/publishers/google/" in request.path:
            return gemini(text, stop or "STOP", stream)
        if "/publishers/anthropic/" in request.path:
            return claude(text, stop or "end_turn", stream)
        return json_response(reply(request.path, request.body, text, "stop", "resp_1"))

    return answer


def error(code, status, message):
    return json_response({"error": {"code": code, "message": message, "status": status}}, code, {"retry-after": "0"})


class Cloud(Aws):
    """It takes only the tokens that it issued, until they expire, and quotes a token that it refuses."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = type("Handler", (self.RequestHandlerClass,), {"do_GET": get, "do_CONNECT": stray})
        self.script = [say()]
        self.token_requests = []
        self.token_answer = None
        self.strays = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        if urlsplit(request.path).path.endswith(ISSUERS):
            return self.answer_for_token(request.path, request.data.decode())
        self.requests.append(request)
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.expiries.get(token, 0) < time.time():
            self.refused += 1
            return error(401, "UNAUTHENTICATED", f"The token {token} is not valid.")
        step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return step(request) if callable(step) else step

    def answer_for_token(self, path, body=""):
        self.token_requests.append(f"{path} {body}")
        if self.token_answer:
            return self.token_answer
        token = self.issue()
        times = {"expires_in": self.lifetime, "ext_expires_in": self.lifetime}
        if path.startswith("/msi"):
            times = {"expires_on": str(int(self.expiries[token])), "resource": "models"}
        return json_response({"access_token": token, "token_type": "Bearer", **times}, headers=FROM_GOOGLE)

    def issue(self):
        self.overlaps += self.issuing.locked()
        with self.issuing:
            time.sleep(0.02)
            token = f"issued-secret-{len(self.expiries)}."
            self.expiries[token] = time.time() + self.lifetime
        return token


def get(handler):
    if not handler.path.startswith("/"):
        return stray(handler)
    is_for_token = urlsplit(handler.path).path.endswith(ISSUERS)
    handler.send(handler.server.answer_for_token(handler.path) if is_for_token else json_response({}, 404))


def stray(handler):
    """As the tests' proxy, it is sent whatever would have left this machine."""
    handler.server.strays.append(handler.path)
    handler.send(json_response({}, 403))
