import asyncio
import re
import shutil
from decimal import Decimal

import pydantic
import pytest
from support import BAD, FINDING, GOOD, ROOT

import outvet
from outvet.testing import ScriptedModel, cut_off, failure, refusal


async def last_event(contract, **options):
    return [event async for event in contract.astream("Review.", **options)][-1]


WAYS = {
    "run": lambda contract, **options: contract.run("Review.", **options),
    "arun": lambda contract, **options: asyncio.run(contract.arun("Review.", **options)),
    "stream": lambda contract, **options: list(contract.stream("Review.", **options))[-1].result,
    "astream": lambda contract, **options: asyncio.run(last_event(contract, **options)).result,
}
every_way = pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)


@every_way
@pytest.mark.parametrize("option", ["model", "client"])
def test_a_bad_reply_gets_feedback_and_no_provider_is_called(findings, server, run, option):
    model = ScriptedModel([BAD, [FINDING], GOOD])
    usual = {"model": "openai:m", "temperature": 0, "retries": 2, "fallback_model": "anthropic:m"}
    assert run(findings, **usual | {option: model}).value == [FINDING]
    assert [request.attempt for request in model.requests] == [1, 2]
    assert [turn["content"] for turn in model.requests[1].messages[:2]] == ["Review.", BAD]
    assert findings.check(BAD).errors[0].message in model.requests[1].messages[-1]["content"]
    assert (model.remaining, server.requests) == (1, [])


@every_way
@pytest.mark.parametrize(
    ("replies", "error", "words"),
    [
        ([cut_off(GOOD)], outvet.TruncatedError, "cut off"),
        ([refusal("Not today.")], outvet.RefusedError, "Not today."),
        ([failure("overloaded")], outvet.ProviderError, "overloaded"),
        ([BAD] * 3, outvet.ExhaustedError, "3 attempts"),
        ([BAD], AssertionError, "no reply left for request 2"),
        ([], AssertionError, "no reply left for request 1"),
    ],
)
def test_each_way_to_fail_has_its_error(findings, run, replies, error, words):
    with pytest.raises(error, match=words):
        run(findings, model=ScriptedModel(replies))


def test_a_stream_shows_each_reply_as_it_grows(findings):
    kinds = [event.type for event in findings.stream("Review.", model=ScriptedModel([BAD, GOOD]))]
    reset = kinds.index("reset")
    assert {"partial", "item"} <= set(kinds[:reset]) & set(kinds[reset:])


def test_a_value_is_never_taken_for_anything_else():
    class Note(pydantic.BaseModel):
        text: str

    values = [{"text": "a", "finish": "refused"}, None, Decimal("0.12345678901234567890123")]
    model = ScriptedModel([*values, Note(text="b")])
    anything = outvet.Contract.from_dict({"type": ["object", "null", "number"]})
    assert [anything.run("Say.", model=model).value for _ in range(4)] == [*values, {"text": "b"}]


def test_mistakes_are_named(findings, tmp_path):
    for one in (GOOD, FINDING):
        with pytest.raises(TypeError, match="must be a list"):
            ScriptedModel(one)
    with pytest.raises(TypeError, match="name of a model"):
        findings.extract({"a": "text"}, out=tmp_path / "out", model=ScriptedModel([GOOD]))


def test_the_guide_passes(tmp_path, monkeypatch):
    shutil.copy(ROOT / "crates/outvet-cli/src/commands/starter.yaml", tmp_path / "contract.yaml")
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/testing.md").read_text("utf-8"), re.M | re.S)
    names = {}
    exec(code, names)
    assert len([test() for name, test in names.items() if name.startswith("test_")]) == 2
