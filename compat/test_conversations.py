"""Everything that a model is sent in a run, word for word. `UPDATE_SNAPSHOTS=1` writes the snapshots anew."""

import json
import os

import pytest
import yaml
from harness import FROZEN, ROOT, Model

GOOD = (FROZEN / "reply.txt").read_text()
WRONG = GOOD.replace('"400"', "50").replace("HIGH", "urgent")
ONE_WRONG_VALUE = GOOD.replace("HIGH", "urgent")


class Readable(yaml.SafeDumper):
    def represent_str(self, text):
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


Readable.add_representer(str, Readable.represent_str)


@pytest.mark.parametrize(
    ("provider", "script"),
    [
        ("openai", [WRONG, GOOD]),
        ("openai-chat", [GOOD[:60], GOOD]),
        ("anthropic", [WRONG, WRONG, GOOD]),
        ("llama-cpp", [ONE_WRONG_VALUE, '{"priority": "high"}']),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_conversation_is_that_of_its_snapshot(provider, script):
    with Model(script) as model:
        flags = ["--model", f"{provider}:m", "--base-url", model.url, "--attempts", "3", "-p", "limit=1000"]
        run = model.outvet("run", "contracts/plan.yaml", "Plan for spring.", *flags)
    assert run.returncode == 0, run.stderr
    conversation = {"requests": model.requests, "value": json.loads(run.stdout)}
    text = yaml.dump(
        conversation, Dumper=Readable, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120
    )
    snapshot = ROOT / f"compat/snapshots/{provider}.yaml"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(text, "utf-8")
    assert text == snapshot.read_text("utf-8")
