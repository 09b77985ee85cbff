"""Keys, other sites and failures, on both HTTP sides."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from proxying import SCRIPTED, Process, call, proxy

INITIALIZE = {"id": 0, "method": "initialize", "params": {}}
PING = {"id": 1, "method": "ping"}


def post(url, message, **headers):
    return httpx.post(url, content=json.dumps({"jsonrpc": "2.0"} | message, indent=1), headers=headers, timeout=30)


def start_session(url):
    return {"mcp-session-id": post(url, INITIALIZE).headers["mcp-session-id"]}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(self.headers)
        status, headers, body = self.server.script.pop(0)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST = answer


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/mcp"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_other_sites_are_refused():
    with Process(proxy("limits", "--listen", "0", "--", *SCRIPTED)) as listening:
        url = listening.url
        assert post(url, INITIALIZE, origin="http://site.example").status_code == 403
        assert post(url, INITIALIZE, origin="http://site.example", host="site.example").status_code == 403
        assert post(url, INITIALIZE, origin=url.removesuffix("/mcp")).status_code == 200


def test_a_key_is_required_if_it_is_set():
    with Process(proxy("limits", "--listen", "0", "--", *SCRIPTED), OUTVET_API_KEY="sesame") as listening:
        assert post(listening.url, INITIALIZE, authorization="Bearer other").status_code == 401
        assert post(listening.url, INITIALIZE, authorization="Bearer sesame").status_code == 200


def test_a_server_that_dies_ends_only_its_own_session():
    with Process(proxy("limits", "--listen", "0", "--", *SCRIPTED)) as listening:
        url = listening.url
        first, second = start_session(url), start_session(url)
        assert "died (exit status: 7)" in post(url, call(1, "get_order", {}, script={"exit": 7}), **first).text
        listening.logged("died")
        assert post(url, PING, **first).status_code == 404
        assert '"result"' in post(url, PING, **second).text
        httpx.delete(url, headers=second)
        assert post(url, PING, **second).status_code == 404
        assert post(url, PING).status_code == 400


def test_a_server_that_cannot_start_ends_the_proxy(tmp_path):
    with Process(proxy("limits", "--listen", "0", "--", str(tmp_path / "missing"))) as listening:
        assert "cannot start the MCP server" in post(listening.url, INITIALIZE).text
        assert listening.ending()[0] == 3


def test_headers_reach_the_server_and_no_log(server):
    server.script = [(401, {}, "secret-1 is wrong")]
    command = proxy("limits", "--url", f"{server.url}?key=secret-0", "--header", "Authorization: Bearer secret-1")
    with Process(command, OUTVET_MCP_HEADERS="X-Key: secret-2") as client:
        refused = client.ask(INITIALIZE)["error"]["message"]
        server.shutdown()
        server.server_close()
        gone = client.ask(PING)["error"]["message"]
        status, log = client.ending()
    assert (server.requests[0]["authorization"], server.requests[0]["x-key"]) == ("Bearer secret-1", "secret-2")
    assert "401" in refused and "cannot be reached" in gone
    assert status == 3 and "cannot be reached" in log
    assert "secret" not in refused + gone + log


def test_a_malformed_header_is_not_quoted(server):
    with Process(proxy("limits", "--url", server.url, "--header", "Bearer secret")) as client:
        status, log = client.ending()
    assert status == 2 and "Name: value" in log and "secret" not in log


def test_a_stream_is_resumed_if_it_can_be(server):
    events = {"content-type": "text/event-stream"}
    server.script = [
        (200, events, "id: 7\nretry: 1\ndata:\n\n"),
        (200, events, 'data: {"jsonrpc":"2.0","id":1,"result":{}}\n\n'),
        (200, events, ""),
    ]
    with Process(proxy("limits", "--url", server.url)) as client:
        assert client.ask(PING)["result"] == {}
        assert "closed the connection before it answered" in client.ask(PING)["error"]["message"]
    assert server.requests[1]["last-event-id"] == "7"
