"""A trace in a real collector. otel-tui is a build of the OpenTelemetry Collector that exports to the terminal."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from support import KEY
from test_traces import CALLS, CONTRACT, THREE, in_python

# The viewer takes a list of one text for its own markup, so two rules fail.
TWO_RULES = CONTRACT.replace("rules: [", "rules: [{id: odd, assert: self.amount != 500}, ")


@pytest.fixture(scope="module")
def programs():
    prefix = Path(os.environ.get("OUTVET_CACHE", Path.home() / ".cache/outvet")) / "otel-tui"
    if not (prefix / ".installed").exists():
        if not shutil.which("micromamba") and "CI" not in os.environ:
            pytest.skip("the collector is installed with micromamba")
        shutil.rmtree(prefix, ignore_errors=True)
        options = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", *options, "otel-tui=0.7.1", "tmux"], check=True)
        (prefix / ".installed").touch()
    return prefix / "bin"


class Viewer:
    """The collector, in a terminal whose screen can be read."""

    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        with socket.socket() as http, socket.socket() as grpc:
            http.bind(("127.0.0.1", 0))
            grpc.bind(("127.0.0.1", 0))
            self.port, grpc_port = http.getsockname()[1], grpc.getsockname()[1]
        listening = ["--host", "127.0.0.1", "--http", str(self.port), "--grpc", str(grpc_port)]
        viewer = [programs / "otel-tui", *listening, "--disable-internal-metrics"]
        self.process = int(self.tmux("new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", "240", "-y", "90", *viewer))

    def tmux(self, *arguments):
        command = [self.programs / "tmux", "-S", "./terminal", "-f", os.devnull, *arguments]
        return subprocess.check_output(command, cwd=self.folder, env={"LANG": "C.UTF-8"}, text=True)

    def is_listening(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def screen_with(self, text):
        """A screen is drawn in pieces, so it has to stand still too."""
        screens = [""]

        def shows():
            screens.append(self.tmux("capture-pane", "-p"))
            return text in screens[-1] and screens[-1] == screens[-2]

        assert eventually(shows), screens[-1]
        return screens[-1]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return holds


@pytest.fixture
def viewer(programs, tmp_path, monkeypatch):
    viewer = Viewer(programs, tmp_path)
    try:
        assert eventually(viewer.is_listening)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{viewer.port}")
        yield viewer
    finally:
        # A collector outlives its terminal, but tmux ends with its last program.
        os.kill(viewer.process, signal.SIGKILL)


def details(screen):
    return dict(re.findall(r"──([\w. ]+): (.*?) *│$", screen, re.MULTILINE))


@pytest.mark.parametrize("captures", [False, True])
def test_a_real_collector_gets_three_attempts_under_the_callers_span(captures, viewer, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", str(captures))
    server.script = list(THREE)
    (tmp_path / "refund.yaml").write_text(TWO_RULES)
    [caller] = in_python(tmp_path / "refund.yaml", CALLS["run"])

    assert caller["trace"] in viewer.screen_with("span count: 4")
    viewer.tmux("send-keys", "Enter")
    screens = [viewer.screen_with("outvet.attempts: 3")]
    for attempt in (1, 2, 3):
        viewer.tmux("send-keys", "Down")
        screens.append(viewer.screen_with(f"outvet.attempt: {attempt}"))

    run, *attempts = map(details, screens)
    assert (run["name"], run["parent span id"]) == ("invoke_workflow refund", caller["id"])
    assert [(span["name"], span["parent span id"]) for span in attempts] == [("chat m", run["span id"])] * 3
    assert [span["outvet.valid"] for span in attempts] == ["false", "false", "true"]
    assert attempts[1]["outvet.failed_rules"] == '["odd","small"]'
    assert ("private" in "".join(screens)) == captures
    assert KEY not in "".join(screens)
