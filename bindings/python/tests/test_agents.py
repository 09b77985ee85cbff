"""The adapters, each with its real framework and a scripted model."""

import asyncio
import json
import sys

import pydantic
import pytest
from agent_drivers import PROMPT, LangChain, OpenAIAgents, PydanticAI, agents, pydantic_ai
from support import REFUNDS, python
from test_docs import blocks

import outvet
from outvet.langchain import Guard
from outvet.openai_agents import guard

CONTRACT = outvet.Contract.from_dict(REFUNDS)
LOOK_UP = [("get_order", {"order_id": "A1"})]
UNCOVERED = "No order that was looked up covers"
TOO_MUCH = "add up to more than was paid"


class Summary(pydantic.BaseModel):
    refunded: int


TRUTHFUL = {
    "id": "truthful",
    "assert": "self.refunded == sum(calls.filter(c, c.name == 'refund' && !c.error).map(c, c.args.amount))",
    "message": "That is not what was refunded.",
}
SCHEMA = Summary.model_json_schema()
WITH_ANSWER = outvet.Contract.from_dict(REFUNDS | {"schema": SCHEMA}, rules=[TRUTHFUL])


def refund(amount):
    return ("refund", {"order_id": "A1", "amount": amount})


def always(decision):
    return lambda calls: [decision] * len(calls)


every_framework = pytest.mark.parametrize("kind", [PydanticAI, LangChain, OpenAIAgents])
every_mode = pytest.mark.parametrize("mode", ["sync", "async", "stream"])


@every_framework
@every_mode
def test_a_bad_call_never_runs_and_the_corrected_one_runs_once(kind, mode):
    driver = kind([[refund(40)], LOOK_UP, [refund(40)], "Done."], mode)
    assert driver.run(CONTRACT) == "Done."
    assert driver.refunds == [40]
    assert f"{UNCOVERED} 40" in driver.seen[1]
    assert not driver.asked


@every_framework
def test_evidence_comes_from_the_frameworks_history(kind):
    driver = kind([[("get_order", {"order_id": "Z9"})], LOOK_UP, "Done."])
    driver.run(CONTRACT)
    assert "paid" not in driver.seen[1] and "paid" in driver.seen[2]


@every_framework
@every_mode
def test_parallel_calls_cannot_slip_under_a_limit(kind, mode):
    driver = kind([LOOK_UP, [refund(450), refund(400), refund(300)], "Done."], mode)
    driver.run(CONTRACT)
    assert sorted(driver.refunds) == [400, 450]
    assert TOO_MUCH in driver.seen[2]


@every_framework
def test_the_tool_runs_with_the_repaired_value_and_broken_arguments_are_fed_back(kind):
    cut_off = ("refund", '{"order_id": "A1", "amount": 4')
    fenced = ("refund", '```json\n{"order_id": "A1", "amount": 40}\n```')
    driver = kind([LOOK_UP, [fenced], [cut_off], "Done."])
    assert driver.run(CONTRACT) == "Done."
    assert driver.refunds == [40]
    assert "not run" in driver.seen[3] and "not run" not in driver.seen[2]


@every_framework
def test_a_tool_that_the_contract_does_not_list_never_runs(kind):
    listed = [{"name": "get_order", "input_schema": {"type": "object"}}]
    driver = kind([[refund(1)], "Done."])
    driver.run(outvet.Contract.from_dict({"outvet": 1, "tools": listed}))
    assert not driver.refunds and "not run" in driver.seen[1]


@every_framework
@every_mode
@pytest.mark.parametrize("is_approved", [True, False])
def test_review_pauses_for_approval(kind, mode, is_approved):
    driver = kind([LOOK_UP, [refund(600), refund(10)], [refund(450)], "Done."], mode)

    def decide(calls):
        assert 600 not in driver.refunds
        return [is_approved]

    assert driver.run(CONTRACT, decide) == "Done."
    assert driver.asked == [600]
    # The last refund fits only if the large one did not run.
    assert sorted(driver.refunds) == ([10, 600] if is_approved else [10, 450])


@every_framework
def test_nobody_is_asked_about_a_call_that_fails_anyway(kind):
    driver = kind([[refund(600)], "Done."])
    driver.run(CONTRACT)
    assert not driver.asked and not driver.refunds


@pytest.mark.parametrize("kind", [PydanticAI, LangChain])
@pytest.mark.parametrize(("edited", "ran"), [(5000, [200]), (900, [900]), (550, [550, 200])])
def test_edited_arguments_are_checked_again_and_count_later(kind, edited, ran):
    driver = kind([LOOK_UP, [refund(600)], [refund(200)], "Done."])
    driver.run(CONTRACT, always(refund(edited)[1]))
    assert driver.refunds == ran


@pytest.mark.parametrize("kind", [PydanticAI, LangChain])
def test_an_edit_cannot_slip_past_a_later_call_of_its_turn(kind):
    driver = kind([LOOK_UP, [refund(600), refund(300)], "Done."])
    driver.run(CONTRACT, always(refund(900)[1]))
    assert len(driver.refunds) == 1


@every_framework
@every_mode
@pytest.mark.parametrize("output", [str, Summary])
def test_the_final_answer_is_checked_against_the_conversation(kind, mode, output):
    driver = kind([LOOK_UP, [refund(40)], '{"refunded": 400}', '{"refunded": "40"}'], mode)
    answer = driver.run(WITH_ANSWER, output=output)
    assert json.loads(answer) == {"refunded": 40} if output is str else answer == Summary(refunded=40)
    assert "not what was refunded" in driver.seen[3]


@every_framework
def test_a_run_whose_answers_all_fail_gives_no_value(kind):
    driver = kind(['{"refunded": 1}'] * 5)
    with pytest.raises((outvet.ExhaustedError, pydantic_ai.UnexpectedModelBehavior)):
        driver.run(WITH_ANSWER)
    assert len(driver.seen) == 3


@every_framework
def test_an_answer_that_needs_review_is_not_returned(kind):
    rule = {"id": "large", "assert": "self.refunded < 100", "level": "review"}
    with pytest.raises(outvet.ReviewError) as raised:
        kind(['{"refunded": 400}']).run(outvet.Contract.from_model(Summary, rules=[rule]))
    assert raised.value.attempts[0].report.review[0].rule == "large"


@pytest.mark.parametrize("kind", [PydanticAI, OpenAIAgents])
def test_a_list_is_checked_without_the_frameworks_wrapper(kind):
    contract = outvet.Contract.from_model(list[int], rules=[{"id": "two", "assert": "size(self) == 2"}])
    assert kind(['{"response": [1]}', '{"response": [1, "2"]}']).run(contract, output=list[int]) == [1, 2]


@every_framework
def test_parameters_can_come_from_the_run(kind):
    rule = {"id": "cap", "tool": "refund", "assert": "self.amount <= params.cap"}
    document = {"outvet": 1, "tools": "from_request", "params": {"cap": {"type": "integer"}}, "rules": [rule]}
    driver = kind([[refund(30)], [refund(20)], "Done."])
    driver.run(outvet.Contract.from_dict(document), data={"limit": 25}, params=lambda data: {"cap": data["limit"]})
    assert driver.refunds == [20]


@every_framework
def test_a_rule_for_a_misspelt_tool_is_a_warning(kind):
    rule = {"id": "never", "tool": "refnud", "assert": "false"}
    with pytest.warns(UserWarning, match="refnud"):
        kind([LOOK_UP, "Done."]).run(outvet.Contract.from_dict(REFUNDS, rules=[rule]))


def test_importing_outvet_imports_no_framework():
    code = "import sys, outvet; print({'pydantic_ai', 'langchain', 'agents'} & set(sys.modules))"
    with python("-c", code) as process:
        assert process.communicate()[0].strip() == "set()"


def test_pydantic_ai_checks_a_toolset_of_one_run_and_an_output_tool():
    script = [[refund(40)], [("final_result", {"refunded": 40})], [("final_result", {"refunded": 0})]]
    driver = PydanticAI(script)
    agent = pydantic_ai.Agent(driver.model(), output_type=Summary, capabilities=[outvet.pydantic_ai.Guard(WITH_ANSWER)])
    result = agent.run_sync(PROMPT, toolsets=[pydantic_ai.FunctionToolset(driver.tools())])
    assert result.output == Summary(refunded=0) and not driver.refunds


@pytest.mark.parametrize("read", ["stream_output", "stream_text"])
def test_pydantic_ai_run_stream_does_not_end_well_on_a_bad_answer(read):
    async def stream(answer):
        agent = pydantic_ai.Agent(PydanticAI([answer]).model(), capabilities=[outvet.pydantic_ai.Guard(WITH_ANSWER)])
        async with agent.run_stream(PROMPT) as result:
            return [piece async for piece in getattr(result, read)()][-1]

    assert json.loads(asyncio.run(stream('{"refunded": 0}'))) == {"refunded": 0}
    with pytest.raises(pydantic_ai.UnexpectedModelBehavior):
        asyncio.run(stream('{"refunded": 5}'))


def test_pydantic_ai_refuses_a_call_whose_check_was_skipped():
    class Skip(pydantic_ai.capabilities.AbstractCapability):
        async def before_tool_validate(self, ctx, *, call, tool_def, args):
            raise pydantic_ai.exceptions.SkipToolValidation(call.args_as_dict())

    driver = PydanticAI([[refund(40)]])
    agent = pydantic_ai.Agent(driver.model(), tools=driver.tools())
    with pytest.raises(outvet.UsageError, match="skipped"):
        agent.run_sync(PROMPT, capabilities=[outvet.pydantic_ai.Guard(CONTRACT), Skip()])
    assert not driver.refunds


def test_langchain_checks_an_answer_that_is_a_tools_call():
    from langchain.agents.structured_output import ToolStrategy

    driver = LangChain([[("Summary", {"refunded": 40})], [("Summary", {"refunded": 0})]])
    state = driver.finish(driver.agent([Guard(WITH_ANSWER)], response_format=ToolStrategy(Summary)))
    assert state["structured_response"] == Summary(refunded=0)
    assert "not what was refunded" in driver.seen[1]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_langchain_checks_another_middlewares_edit_or_refuses_the_order(mode):
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    human = HumanInTheLoopMiddleware({"refund": True})
    driver = LangChain([LOOK_UP, [refund(1)], [refund(2)], [refund(3)], [refund(4)], "Done."], mode)
    edits = {1: 5000, 2: 500, 3: 500, 4: 4}
    driver.finish(driver.agent([human, Guard(CONTRACT)]), lambda calls: [refund(edits[calls[0]["amount"]])[1]])
    assert driver.refunds == [500, 500]

    driver = LangChain([LOOK_UP], mode)
    with pytest.raises(outvet.UsageError, match="last"):
        driver.finish(driver.agent([Guard(CONTRACT), human]))


@pytest.mark.filterwarnings("error::UserWarning")
def test_langchain_checks_a_tool_that_a_middleware_adds():
    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.tools import tool

    driver = LangChain([[refund(40)], LOOK_UP, [refund(40)], "Done."])
    tools = {function.__name__: tool(function) for function in driver.tools()}

    class Late(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request.override(tools=list(tools.values())))

        def wrap_tool_call(self, request, handler):
            return handler(request.override(tool=tools[request.tool_call["name"]]))

    driver.finish(create_agent(driver.model(), middleware=[Late(), Guard(outvet.Contract.from_dict(REFUNDS))]))
    assert driver.refunds == [40] and UNCOVERED in driver.seen[1]


def test_openai_agents_covers_clones_and_tools_that_are_added_later():
    driver = OpenAIAgents([[refund(40)], "Done."])
    agent = guard(driver.agent(tools=[]), CONTRACT).clone(hooks=agents.AgentHooks())
    agent.tools += map(agents.function_tool, driver.tools())
    driver.finish(agent)
    assert not driver.refunds and UNCOVERED in driver.seen[1]


@pytest.mark.parametrize("is_dynamic", [False, True])
def test_openai_agents_covers_the_agent_that_is_handed_to(is_dynamic):
    driver = OpenAIAgents([[("transfer_to_support", {})], [refund(40)], LOOK_UP, [refund(600)], "Done."])
    support = driver.agent()

    async def choose(context, arguments):
        return support

    handoff = agents.Handoff("transfer_to_support", "", {}, choose, "support") if is_dynamic else support
    driver.finish(guard(driver.agent("triage", tools=[], handoffs=[handoff]), CONTRACT), always(True))
    assert driver.refunds == driver.asked == [600]


def test_openai_agents_covers_an_mcp_server():
    from agents.mcp import MCPServerStdio

    rule = {"id": "utc", "tool": "get_current_time", "assert": "self.timezone == 'UTC'", "message": "Use UTC."}
    contract = outvet.Contract.from_dict({"outvet": 1, "tools": "from_request", "rules": [rule]})
    driver = OpenAIAgents([[("get_current_time", {"timezone": zone})] for zone in ("Asia/Tokyo", "UTC")] + ["Done."])

    async def run():
        command = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
        async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:
            await agents.Runner.run(guard(driver.agent(tools=[], mcp_servers=[server]), contract), PROMPT)

    asyncio.run(run())
    assert "Use UTC." in driver.seen[1] and "is_dst" not in driver.seen[1] and "is_dst" in driver.seen[2]


def test_openai_agents_keeps_a_tools_own_approval_and_reads_a_session():
    driver = OpenAIAgents([LOOK_UP, "Found.", [refund(40)], "Done."], "async")
    agent = guard(driver.agent(), CONTRACT)
    agent.tools[1].needs_approval = True
    session = agents.SQLiteSession("1")
    driver.finish(agent, session=session)
    driver.finish(agent, always(True), session=session)
    session.close()
    assert driver.refunds == driver.asked == [40]


def test_openai_agents_refuses_what_it_cannot_check():
    driver = OpenAIAgents(["Done."])
    inner = driver.agent("inner").as_tool("inner", "Refunds.")
    for tool, cause in [(agents.LocalShellTool(lambda request: ""), "LocalShellTool"), (inner, "`inner` is a tool")]:
        with pytest.raises(outvet.UsageError, match=cause):
            driver.finish(guard(driver.agent(tools=[tool]), CONTRACT))
    with pytest.raises(outvet.UsageError, match="tool's result"):
        guard(driver.agent(tool_use_behavior="stop_on_first_tool"), WITH_ANSWER)
    with pytest.raises(outvet.UsageError, match="already"):
        guard(guard(driver.agent(), CONTRACT), WITH_ANSWER)
    assert not driver.seen


@pytest.mark.parametrize(("kind", "number"), [(PydanticAI, 1), (LangChain, 2), (OpenAIAgents, 3)])
def test_the_manuals_example_refunds_once_after_approval(kind, number):
    driver = kind([[refund(600)], "Done."])
    page = {"model": driver.model()}
    exec(blocks("agents.md")[0], page)
    page["refund"] = driver.tools()[1]
    exec(blocks("agents.md")[number], page)
    assert driver.refunds == [600]
