"""The playground in Chromium. With SCREENSHOTS=FOLDER it saves what it sees."""

import json
import os
import shutil
import subprocess

import pytest
from serving import ROOT, serving


def test_a_contract_is_edited_marked_and_run(tmp_path):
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
    with serving(folder, *script, model="openai:scripted") as gateway:
        driver = ROOT / "crates/outvet-gateway/tests/playground.mjs"
        subprocess.run(["node", driver, browser, gateway.url, folder], check=True, timeout=600)
