"""What the first release promised, as the files in `frozen/` record it."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from harness import FROZEN, ROOT, Model

CONTRACT = "contracts/plan.yaml"
REPLY = (FROZEN / "reply.txt").read_text()
WORDING = {"message", "suggestions", "feedback", "error"}
MADE_UP = {"id", "created", "created_at"}
EVALUATION = [
    *("eval", CONTRACT, "prompts.jsonl", "--model", "openai-chat:m", "--strategy", "full,resend", "--seeds", "2"),
    *("--temperature", "0.5", "--option", "user=u", "--repairs", "safe", "--json"),
]


def stored(name):
    return json.loads((FROZEN / name).read_text("utf-8"))


def assert_kept(old, new, loose=WORDING, path="$"):
    """Objects may have gained members. Text, numbers and lists under a key in `loose` need only keep their type."""
    if isinstance(old, dict):
        assert isinstance(new, dict) and old.keys() <= new.keys(), path
        # A rule's words are the contract's own.
        free = set() if old.get("type") == "rule" else loose
        for key, member in old.items():
            if key in free and not isinstance(member, dict):
                assert type(new[key]) is type(member), f"{path}.{key}"
            elif key == "value":
                assert json.dumps(new[key]) == json.dumps(member), f"{path}.{key}"
            else:
                assert_kept(member, new[key], loose, f"{path}.{key}")
    elif isinstance(old, list):
        assert isinstance(new, list) and len(new) == len(old), path
        for place, item in enumerate(old):
            assert_kept(item, new[place], loose, f"{path}[{place}]")
    else:
        assert (type(new), new) == (type(old), old), path


def flags_of(command):
    """A flag that takes a value ends in `=`."""
    with Model([]) as model:
        page = model.outvet(command, "--help").stdout
    flags = []
    for short, long, value in re.findall(r"^ {2,6}(?:(-\w),? ?)?(--[\w-]+)?( <)?", page, re.M):
        flags += [name + "=" * bool(value) for name in (short, long) if name]
    return flags


def test_the_python_program_runs():
    with Model([REPLY]) as model:
        environment = model.environment() | {"PYTHONPATH": str(ROOT / "bindings/python")}
        subprocess.run([sys.executable, FROZEN / "program.py", model.url], env=environment, check=True, timeout=120)


def test_a_stored_report_is_given_again():
    with Model([]) as model:
        checked = model.outvet("check", CONTRACT, "reply.txt", "-p", "limit=1000", "--json")
    assert_kept(stored("report.json"), json.loads(checked.stdout))


def test_a_stored_conversation_is_continued(tmp_path):
    file = shutil.copy(FROZEN / "conversation.json", tmp_path)
    with Model([REPLY]) as model:
        run = model.outvet("run", CONTRACT, "More.", "-p", "limit=1000", "--model=anthropic:m", "--conversation", file)
    assert run.returncode == 0, run.stderr
    earlier = stored("conversation.json")["messages"]
    sent = model.requests[0]["messages"]
    assert [turn["role"] for turn in sent] == [turn["role"] for turn in earlier] + ["user"]
    for old, new in zip(earlier, sent[:-1], strict=True):
        assert json.dumps(old["content"])[1:-1] in json.dumps(new)
    assert_kept(earlier, json.loads((tmp_path / "conversation.json").read_text("utf-8"))["messages"][:-2])


def test_a_stored_evaluation_resumes_with_no_request(tmp_path):
    journal = shutil.copy(FROZEN / "journal.jsonl", tmp_path)
    with Model([REPLY]) as model:
        resumed = model.outvet(*EVALUATION, "--out", journal)
    assert (resumed.returncode, model.requests) == (0, []), resumed.stderr
    assert_kept(stored("evaluation.json"), json.loads(resumed.stdout))


@pytest.mark.parametrize("command", stored("flags.json"))
def test_a_command_keeps_its_flags(command):
    assert set(stored("flags.json")[command]) <= set(flags_of(command))


@pytest.mark.parametrize("case", stored("commands.json"), ids=lambda case: case["name"])
def test_a_command_keeps_its_status_and_json(case):
    with Model(case.get("script", [])) as model:
        finished = model.outvet(*case["command"].split(), "--json", stdin=case.get("stdin", ""))
    assert finished.returncode == case["status"], finished.stderr
    assert_kept(case["output"], json.loads(finished.stdout))


@pytest.mark.parametrize("case", stored("gateway.json"), ids=lambda case: case["name"])
def test_the_gateway_keeps_its_answers(case):
    with Model(case.get("script", [])) as model:
        status, headers, body = model.through_gateway(**case["request"])
    assert status == case["status"], body
    assert {name: headers[name] for name in case["headers"]} == case["headers"]
    assert_kept(case["body"], body, WORDING | MADE_UP if case["request"]["body"] else WORDING)
