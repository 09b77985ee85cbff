import os
import threading
from collections.abc import Iterator

import pytest
from support import FINDINGS, KEY, Server

import outvet


@pytest.fixture(autouse=True)
def server(monkeypatch: pytest.MonkeyPatch) -> Iterator[Server]:
    """Every test has one, so that none can reach a real provider."""
    with Server() as server:
        for name in [
            name for name in os.environ if name.startswith(("OUTVET_MODEL", "OTEL_", "OPENAI_", "ANTHROPIC_"))
        ]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def findings() -> outvet.Contract[object]:
    return outvet.Contract.load(FINDINGS)
