"""Points every source of Google's and Azure's credentials at a scripted cloud, or turns it off."""

import json
import os
import subprocess
import threading

import pytest
from clouds import Cloud
from support import COMMAND

import outvet

SCHEMA = {
    "type": "object",
    "properties": {"size": {"type": "integer", "maximum": 9}, "note": {"type": "string"}},
    "required": ["size", "note"],
    "additionalProperties": False,
}
CONTRACT = outvet.Contract.from_dict(SCHEMA)
VALUE = {"size": 2, "note": "円"}
GEMINI = "vertex:gemini-3-flash"
CLAUDE = "vertex:claude-haiku-4-5@20251001"


@pytest.fixture(autouse=True)
def cloud(monkeypatch, tmp_path):
    with Cloud() as cloud:
        prefixes = ("GOOGLE_", "GCE_", "CLOUD", "AZURE_", "IDENTITY_", "MSI_", "IMDS_", "GEMINI_")
        for name in [name for name in os.environ if name.startswith(prefixes) or name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        (tmp_path / "contracts").mkdir()
        (tmp_path / "contracts/size.json").write_text(json.dumps(SCHEMA))
        monkeypatch.chdir(tmp_path)
        variables = {
            **dict.fromkeys(("HOME", "APPDATA", "PATH"), str(tmp_path)),
            **dict.fromkeys(
                ("HTTP_PROXY", "HTTPS_PROXY", "GOOGLE_VERTEX_BASE_URL", "AZURE_OPENAI_ENDPOINT"), cloud.url
            ),
            "NO_PROXY": "127.0.0.1",
            "ANTHROPIC_VERTEX_BASE_URL": f"{cloud.url}/v1",
            "GCE_METADATA_HOST": cloud.url.removeprefix("http://"),
            "AZURE_AUTHORITY_HOST": cloud.url.replace("http", "https"),
            "GOOGLE_CLOUD_PROJECT": "my-project",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield cloud
        assert cloud.strays == []


def command(*arguments, stdin="Go."):
    return subprocess.run([COMMAND, *arguments], input=stdin, capture_output=True, text=True, timeout=60)


@pytest.fixture
def gateway():
    """Starts one when it is called, and gives its address. `log` has its lines."""
    started = []

    def start(*flags):
        line = [COMMAND, "serve", "contracts", "--listen", "0", "--retries", "0", *flags]
        started.append(subprocess.Popen(line, stderr=subprocess.PIPE, text=True))
        log = started[-1].stderr
        url = next(line["url"] for line in map(json.loads, log) if line["event"] == "listening")
        threading.Thread(target=start.log.extend, args=(log,), daemon=True).start()
        return url

    start.log = []
    yield start
    for process in started:
        process.kill()
        process.wait()
