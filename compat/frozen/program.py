"""Written against the first release. Its argument is the address of a server that gives `reply.txt` to any request."""

import asyncio
import inspect
import json
import pickle
import sys
from pathlib import Path
from typing import Any

import openai
import pydantic

import outvet
from outvet import Contract
from outvet.spark import check_column

HERE = Path(__file__).parent
URL = sys.argv[1]
REPLY = (HERE / "reply.txt").read_text()
PLAN = {"goal": "Retention", "priority": "high", "amounts": {"1": 400, "2": 0}, "summary": "Search ads get $400."}
PARAMS = {"limit": 1000}

# Contracts and checks
plan = Contract.load(HERE / "contracts/plan.yaml", repairs="safe", attempts=2)
plan = pickle.loads(pickle.dumps(plan))
assert plan.name == "plan" and "Spend at most 1,000." in plan.prompt(params=PARAMS) and outvet.__version__
report: outvet.Report[Any] = plan.check(REPLY, params=PARAMS)
assert report and report.valid and report.stage == "completed" and report.feedback is None and not report.errors
assert report.value == report.json == report.to_dict()["value"] == PLAN and report.warnings[0].rule == "half_used"
repair: outvet.Repair = next(repair for repair in report.repairs if repair.type == "vocabulary")
assert (repair.path, repair.step, repair.written, repair.value) == ("$.goal", "alias", "loyalty", "Retention")
assert [each.valid for each in plan.check_many([REPLY, "{}"], params=PARAMS)] == [True, False]

sizes = Contract.from_dict(
    {"outvet": 1, "schema": {"type": "array", "items": {"type": "string", "x-vocabulary": "sizes"}}},
    vocabularies={"sizes": ["Small", {"name": "Large", "id": "2", "aliases": ["L"], "description": "Big"}]},
    rules=[{"id": "some", "assert": "size(self) > 0"}],
    provider="llama-cpp",
    max_reply_bytes=1000,
    max_depth=10,
    max_cost=100_000,
)
assert sizes.check('["L"]').value == ["Large"] and not sizes.check("[]")


# Models and rules
class Line(pydantic.BaseModel):
    count: int = pydantic.Field(ge=1)


@outvet.rule(at="$[*]", id="in_stock")
def in_stock(line: dict[str, int], params: dict[str, int]) -> outvet.Violation | None:
    if line["count"] > params["stock"]:
        return outvet.Violation(message="Too many.", suggestions=["Order fewer."], field="count", warning=False)
    return None


async def is_short(lines: list[Any]) -> bool:
    return len(lines) < 3


order = Contract.from_model(
    list[Line],
    rules=[in_stock, outvet.Rule(is_short, at="$", id="short")],
    name="order",
    language="en",
    instructions="Order.",
    params={"stock": {"type": "integer"}},
    let={"twice": "params.stock * 2"},
    prose=[],
)
assert order.check('[{"count": 2}]', params={"stock": 3}).value == [Line(count=2)]
issue: outvet.Issue = asyncio.run(order.acheck('[{"count": 5}]', params={"stock": 3})).errors[0]
assert (issue.stage, issue.path, issue.type, issue.rule) == ("semantic", "$[0].count", "rule", "in_stock")
assert (issue.message, issue.suggestions) == ("Too many.", ["Order fewer."])
assert (issue.line, issue.column, issue.position) == (1, 12, 11)

# Runs
seen: list[outvet.Attempt] = []
result: outvet.Result[Any] = plan.run(
    "Again.",
    model="openai-chat:m",
    params=PARAMS,
    attempts=3,
    instructions="Plan.",
    conversation=json.loads((HERE / "conversation.json").read_text()),
    previous_response_id=None,
    attachments=[HERE / "reply.txt", outvet.Attachment(b"Notes.", media_type="text/plain", name="notes.txt")],
    on_attempt=seen.append,
    base_url=URL,
    api_key="unused",
    bearer_token=None,
    api_version=None,
    headers={"x-trace": "1"},
    extra={"user": "u"},
    profile="openai",
    temperature=0,
    seed=1,
    max_output_tokens=100,
    output_token_bound=200,
    early_abort=False,
    retries=0,
    fallback_model="openai-chat:other",
    token_budget=10_000,
    timeout=60,
    time_budget=600,
)
usage: outvet.Usage = result.usage
assert result.value == result.json == result.to_dict()["value"] == PLAN and len(result.attempts) == 1
assert (usage.input_tokens, usage.output_tokens, result.response_id, type(result.warnings)) == (10, 5, None, list)
assert (seen[0].reply, seen[0].parts, seen[0].report.valid, seen[0].usage) == (REPLY, None, True, usage)
assert result.conversation["messages"][-1]["content"] == REPLY

sdk = openai.OpenAI(base_url=URL, api_key="unused")
settings: dict[str, Any] = {"temperature": 0, "seed": 1, "max_output_tokens": 100, "timeout": 60, "profile": "openai"}
assert plan.run("?", client=sdk, model="m", params=PARAMS, extra={"store": False}, headers={}, **settings).json == PLAN


def ask(request: outvet.Request) -> dict[str, Any]:
    assert (request.name, request.json_mode, request.previous_response_id) == ("plan", False, None)
    assert request.system.startswith("Plan the advertising") and request.schema["type"] == "object"
    assert request.messages[0]["content"] == "?"
    return {"text": "{}" if request.attempt == 1 else REPLY, "finish": "complete", "usage": {"output_tokens": 1}}


async def follow() -> outvet.Event[Any]:
    assert (await plan.arun([{"role": "user", "content": "?"}], client=ask, params=PARAMS)).usage.output_tokens == 2
    return [event async for event in plan.astream("?", client=ask, params=PARAMS)][-1]


for event in (asyncio.run(follow()), list(plan.stream("?", client=ask, params=PARAMS))[-1]):
    assert (event.type, event.value, event.path) == ("done", None, None) and event.result and event.result.json == PLAN

# Errors
for finish, kind in [
    ("complete", outvet.ExhaustedError),
    ("refused", outvet.RefusedError),
    ("filtered", outvet.FilteredError),
    ("truncated", outvet.TruncatedError),
]:
    try:
        plan.run("?", client=lambda _, finish=finish: {"text": "{}", "finish": finish}, params=PARAMS)
        sys.exit(f"a reply that is {finish} gave a value")
    except outvet.RunError as error:
        assert isinstance(error, kind) and error.outcome == finish.replace("complete", "exhausted")
        assert error.attempts and error.usage.input_tokens == 0 and isinstance(error.warnings, list)
try:
    plan.check(REPLY, params={"limit": "much"})
    sys.exit("a wrong parameter was taken")
except outvet.ParamsError as error:
    assert isinstance(error, outvet.UsageError) and error.problems[0]["message"]
assert issubclass(outvet.ContractError, outvet.UsageError) and issubclass(outvet.UsageError, ValueError)
assert issubclass(outvet.ProviderError, outvet.RunError)
assert all(issubclass(base, outvet.Error) for base in (outvet.UsageError, outvet.RunError, outvet.RuleError))

inspect.signature(check_column).bind(frame=0, contract=0, column=0, params=0, params_column=0, output=0)
