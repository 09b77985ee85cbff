"""The review page in Chromium. With SCREENSHOTS=FOLDER it saves what it sees."""

import base64
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from reviewing import COMMAND, ENVIRONMENT, SERIAL, Pile, receipt

MARKUP = "<img src=x onerror='window.ran = 1'>"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="


def test_twenty_documents_are_reviewed_by_keyboard(tmp_path):
    browser = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser and "CI" not in os.environ:
        pytest.skip("it needs chromium on PATH, or its path in CHROMIUM")
    documents = {f"r{number}": receipt(number) for number in range(18)}
    documents[MARKUP] = receipt(18, shop=MARKUP)
    documents["r3"][1].update(items=[999], total=999)
    documents["r4"] = (receipt(4)[0], None)
    documents["r12"][1].update(shop="Made up")
    (tmp_path / "photo.png").write_bytes(base64.b64decode(PIXEL))
    pile = Pile(tmp_path, documents)
    pile.extract("photo.png")

    driver = Path(__file__).with_name("review.mjs")
    subprocess.run(["node", driver, browser, COMMAND, pile.out], env=ENVIRONMENT, check=True, timeout=600)

    reviewed = pile.results()
    verdicts = {name: "accepted" for name in documents}
    verdicts |= {name: "corrected" for name in ("r1", "r2", "r3", "r4", "r12")}
    verdicts |= {name: "rejected" for name in ("r5", "photo.png")}
    assert {name: line["reviewed"] for name, line in reviewed.items()} == verdicts
    assert reviewed["r1"]["value"] == receipt(1)[1] | {"serial": SERIAL + 1, "memo": "0"}
    assert reviewed["r2"]["value"] == receipt(2)[1] | {"memo": "領収書"}
    assert reviewed["r3"]["value"] == receipt(3)[1]
    assert reviewed["r4"]["value"] == receipt(4)[1] | {"serial": None}
    assert reviewed["r12"]["value"] == receipt(12)[1]
    table = (pile.out / "accepted.csv").read_bytes()
    assert "領収書".encode() in table
    assert b"Shop F" not in table
    assert pile.extract("photo.png") == reviewed
    assert (pile.out / "accepted.csv").read_bytes() == table
