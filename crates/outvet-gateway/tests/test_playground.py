"""The playground and the HTML reports in Chromium. The scenes are in `playground/`.

With SCREENSHOTS=FOLDER it saves what it sees. With FROM_DISK=1 the page's files need no build.
"""

import json
import os
import shutil
import subprocess

import pytest
from serving import COMMAND, ROOT, Upstream, environment, serving

KEY = "gateway-key-0123456789"
LONG_KEY = "a_very_long_name_" * 6


def write_reports(folder):
    """An audit and an evaluation whose paths and names are too long for a line."""
    contract = folder / "long.json"
    contract.write_text(json.dumps({"type": "object", "properties": {LONG_KEY: {"type": "integer", "maximum": 5}}}))
    replies = [json.dumps({LONG_KEY: value}) for value in (1, "2", 9, 9, "many")]
    log = "\n".join(json.dumps({"id": f"ticket-{place}", "reply": reply}) for place, reply in enumerate(replies))
    audit = [COMMAND, "audit", contract, "-", "--html", folder / "audit.html"]
    subprocess.run(audit, input=log, text=True, check=True, capture_output=True)
    (folder / "prompts.txt").write_text("One\nTwo\n")
    with Upstream(replies[0], replies[2]) as upstream:
        model = ["--model", f"openai-chat:{LONG_KEY}", "--base-url", upstream.url]
        evaluation = [COMMAND, "eval", contract, folder / "prompts.txt", *model, "--html", folder / "eval.html"]
        subprocess.run(evaluation, env=environment(), check=True, capture_output=True)
        upstream.shutdown()


def test_the_pages_in_a_browser(tmp_path):
    browser = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser and "CI" not in os.environ:
        pytest.skip("it needs chromium on PATH, or its path in CHROMIUM")
    first = {"reason": "damaged", "amount": 480, "needs_approval": False, "note": "Both items arrived broken."}
    second = first | {"amount": 240, "needs_approval": True}
    hostile = first | {"note": "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"}
    hostile |= {"reason": "DAMAGED"} | {f"extra{place}": place for place in range(6)}
    rejection = (400, {"error": {"message": "<b>No schemas</b> in `text.format`."}})
    script = [json.dumps(first), json.dumps(second), rejection, json.dumps(hostile)]
    folder = shutil.copytree(ROOT / "examples/budget", tmp_path / "served")
    (folder / "small.yaml").write_bytes(b"type: string\r\nmaxLength: 9\r\n")
    too_fast = (429, {"error": {"message": "Slow down.", "details": [{"retryDelay": "59s"}]}})
    write_reports(tmp_path)
    with (
        serving(folder, *script, model="openai:scripted") as gateway,
        serving(ROOT / "examples/findings", too_fast, key=KEY, retries=1) as guarded,
    ):
        setting = {"browser": browser, "url": gateway.url, "folder": str(folder), "reports": str(tmp_path)}
        setting["guarded"] = {"url": guarded.url, "key": KEY, "pid": guarded.process.pid}
        driver = ROOT / "crates/outvet-gateway/tests/playground/main.mjs"
        subprocess.run(["node", driver, json.dumps(setting)], check=True, timeout=600)
