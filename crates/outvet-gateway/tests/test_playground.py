"""The playground in Chromium. With SCREENSHOTS=FOLDER it saves what it sees."""

import json
import os
import shutil
import subprocess

import pytest
from serving import ROOT, serving


def test_a_contract_is_edited_marked_and_run():
    browser = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser and "CI" not in os.environ:
        pytest.skip("it needs chromium on PATH, or its path in CHROMIUM")
    first = {"reason": "damaged", "amount": 480, "needs_approval": False, "note": "Both items arrived broken."}
    second = first | {"amount": 240, "needs_approval": True}
    hostile = first | {"note": "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"}
    with serving(
        ROOT / "examples/budget", *map(json.dumps, [first, second, hostile]), model="openai:scripted"
    ) as gateway:
        subprocess.run(["node", ROOT / "crates/outvet-gateway/tests/playground.mjs", browser, gateway.url], check=True)
