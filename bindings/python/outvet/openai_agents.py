"""Guards an agent of the OpenAI Agents SDK: `agent = guard(Agent(...), contract)`."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

import agents
from agents import Agent, AgentHooks, FunctionTool, Handoff, ItemHelpers, ModelResponse, RunContextWrapper, Tool
from agents import ToolGuardrailFunctionOutput as Verdict
from agents.items import ToolApprovalItem
from agents.run_internal.guardrails import _input_guardrail_tool_gate
from agents.run_internal.run_loop import _prepare_turn_input_items
from agents.run_internal.turn_preparation import get_output_schema
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval, parse_function_tool_arguments
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

from ._contract import Contract
from ._errors import UsageError
from ._guard import (
    WRAPPER,
    Call,
    Checker,
    History,
    Options,
    assistant_turn,
    definition,
    result_turn,
    text_turn,
    unwrapped,
)
from ._json import dumps
from ._native import Report
from ._records import Attempt

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["guard"]

A = TypeVar("A", bound=Agent[Any])

# The provider runs these, and they act on nothing of the user's.
_HOSTED = (
    agents.CodeInterpreterTool,
    agents.FileSearchTool,
    agents.ImageGenerationTool,
    agents.ProgrammaticToolCallingTool,
    agents.ToolSearchTool,
    agents.WebSearchTool,
)
# A result has no flag for an error, so the SDK's own words stand for one.
_FAILURES = (DEFAULT_APPROVAL_REJECTION_MESSAGE, "An error occurred while running the tool")


def guard(agent: A, contract: Contract[Any], **options: Unpack[Options]) -> A:
    """Checks every call of a tool if the contract has `tools`, and the final answer if it has a `schema`.

    It changes the agent, and those that it hands off to, and returns it. `params` and `sources` may be functions,
    which are given the run's `context`.
    """
    if isinstance(agent, _Guarded) and not agent._is_inherited:
        raise UsageError(f"the agent `{agent.name}` already has a contract")
    _Guard(Checker(contract, options)).attach(agent, is_inherited=False)
    return agent


class _Guarded(Agent[Any]):
    """The base that a guarded agent's class gains. Unlike an attribute, that survives `clone`."""

    _guard: ClassVar[_Guard]
    _is_inherited: ClassVar[bool]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        # The SDK calls this before every turn, so whatever was added to the agent since is covered too.
        self._guard.cover(self)
        return self._guard.run_of(run_context).checked_tools(await super().get_all_tools(run_context), run_context)


class _Guard:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        # Those of all its agents, so that a rule for another agent's tool is not taken for a misspelt one.
        self.schemas: dict[str, Any] = {}
        self._runs: WeakKeyDictionary[RunContextWrapper[Any], _Run] = WeakKeyDictionary()

    def run_of(self, context: RunContextWrapper[Any]) -> _Run:
        return self._runs.setdefault(context, _Run(self.checker, self.schemas))

    def attach(self, agent: Agent[Any], is_inherited: bool) -> None:
        kind = type(agent)
        bases = (kind,) if isinstance(agent, _Guarded) else (_Guarded, kind)
        agent.__class__ = type(kind.__name__, bases, {"_guard": self, "_is_inherited": is_inherited})
        self.cover(agent)

    def cover(self, agent: Agent[Any]) -> None:
        if self.checker.checks_answers and agent.tool_use_behavior != "run_llm_again":
            raise UsageError(f"`{agent.name}` may end on a tool's result, which the contract's `schema` cannot check")
        if not isinstance(agent.hooks, _Hooks):
            agent.hooks = _Hooks(agent.hooks)
        self.schemas |= {tool.name: tool.params_json_schema for tool in agent.tools if isinstance(tool, FunctionTool)}
        # A saved run may resume at any of these, with no handoff in this process.
        for handoff in agent.handoffs:
            target = (handoff._agent_ref and handoff._agent_ref()) if isinstance(handoff, Handoff) else handoff
            if isinstance(target, Agent):
                self.extend_to(target)

    def extend_to(self, target: Agent[Any]) -> None:
        if not isinstance(target, _Guarded):
            self.attach(target, is_inherited=True)
            return
        other = target._guard.checker
        if target._is_inherited and (other.contract, other.options) != (self.checker.contract, self.checker.options):
            raise UsageError(f"agents with different guards hand off to `{target.name}`; call `guard` on it first")


class _Hooks(AgentHooks[Any]):
    """Shows the guard what the model sees and says, and calls the agent's own hooks."""

    def __init__(self, own: AgentHooks[Any] | None) -> None:
        self._own = own or AgentHooks()
        for name in ("on_start", "on_end", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(self._own, name))

    async def on_handoff(self, context: RunContextWrapper[Any], agent: Agent[Any], source: Agent[Any]) -> None:
        if isinstance(source, _Guarded):
            source._guard.extend_to(agent)
        await self._own.on_handoff(context, agent=agent, source=source)

    async def on_llm_start(
        self, context: RunContextWrapper[Any], agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        if isinstance(agent, _Guarded):
            agent._guard.run_of(context).see_request(input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        await self._own.on_llm_end(context, agent, response)
        if isinstance(agent, _Guarded):
            await agent._guard.run_of(context).see_response(response, agent, context.context)


class _Run:
    """What one run has seen. It must not refer to the run's context, which is the key that it lives by."""

    def __init__(self, checker: Checker, schemas: dict[str, Any]) -> None:
        self._checker = checker
        self._schemas = schemas
        self._items: list[Any] | None = None
        self._failures: list[Attempt] = []
        # This turn's tools that pause only for the contract's sake.
        self._pausing: WeakValueDictionary[str, FunctionTool] = WeakValueDictionary()

    def see_request(self, items: list[Any]) -> None:
        """The SDK keeps a refused answer but not its feedback, so each request gets that again."""
        feedback = {attempt.reply: attempt.report.feedback for attempt in self._failures}
        if feedback:
            # Where the provider keeps the conversation, a request has only what is new.
            sent = [] if items else [text_turn("user", self._failures[-1].report.feedback or "")]
            for item in items:
                sent.append(item)
                if item.get("role") == "assistant" and (text := feedback.get(_text(item["content"]))):
                    sent.append(text_turn("user", text))
            items[:] = sent
        self._items = list(items)

    async def see_response(self, response: ModelResponse, agent: Agent[Any], data: Any) -> None:
        earlier = self._items or []
        self._items = [*earlier, *response.to_input_items()]
        calls = [item for item in response.output if isinstance(item, ResponseFunctionToolCall)]
        for call in calls:
            # The SDK would ask a person about arguments that are not JSON. They are repaired or refused instead.
            if parse_function_tool_arguments(call.arguments) is None and call.name in self._pausing:
                self._pausing[call.name].needs_approval = False
        if self._checker.checks_answers and calls:
            # The SDK skips a call that it has run before, and would then end on the unchecked text beside it.
            response.end_turn = False
        elif self._checker.checks_answers and response.end_turn is not False:
            await self._check_answer(response, _history(earlier), _is_wrapped(agent), data)

    async def _check_answer(self, response: ModelResponse, history: History, is_wrapped: bool, data: Any) -> None:
        messages = [item for item in response.output if isinstance(item, ResponseOutputMessage)]
        if messages and ItemHelpers.extract_refusal(messages[-1]):
            return  # The SDK raises.
        if not messages and any(item.type != "reasoning" for item in response.output):
            # Only hosted tools were used. The turn must not end on an empty answer.
            response.end_turn = False
            return
        answer = (ItemHelpers.extract_text(messages[-1]) or "") if messages else ""
        report = await self._checker.acheck_answer(unwrapped(answer) if is_wrapped else answer, history, data)
        if not report.valid:
            self._checker.note_failure(self._failures, answer, report)
            response.end_turn = False
            return
        text = dumps({WRAPPER: report.json} if is_wrapped else report.json)
        messages[-1].content = [ResponseOutputText(type="output_text", text=text, annotations=[])]

    def checked_tools(self, tools: list[Tool], context: RunContextWrapper[Any]) -> list[Tool]:
        # A turn starts or resumes. A resumed one runs its approved calls before any hook has seen a request.
        self._items = _saved_items(context)
        if not self._checker.checks_calls:
            return tools
        for tool in tools:
            _require_checkable(tool)
        schemas = self._schemas | {
            tool.name: tool.params_json_schema for tool in tools if isinstance(tool, FunctionTool)
        }
        return [self._checked(tool, schemas, context) if isinstance(tool, FunctionTool) else tool for tool in tools]

    def _checked(self, tool: FunctionTool, schemas: dict[str, Any], run: RunContextWrapper[Any]) -> FunctionTool:
        def definitions() -> list[Any]:
            # Tools in different namespaces may share a name.
            return [definition(*named) for named in (schemas | {tool.name: tool.params_json_schema}).items()]

        def check(call_id: str, arguments: str, approved: bool) -> Report[Any]:
            call = Call(call_id, tool.name, arguments)
            return self._checker.check_call(call, self._history(), definitions, run.context, approved)

        async def needs_approval(context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str) -> bool:
            report = check(call_id, _written_arguments(self._history(), call_id) or dumps(arguments), False)
            if not report.valid:
                return report.needs_review
            own = await evaluate_function_tool_approval(tool, context, dumps(report.value), call_id)
            return own.outcome != "invoke"

        def screen(data: agents.ToolInputGuardrailData) -> Verdict:
            # The SDK may run this before it asks for approval.
            report = check(data.context.tool_call_id, data.context.tool_arguments, True)
            return Verdict.allow() if report.valid else Verdict.reject_content(report.feedback or "")

        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            report = check(context.tool_call_id, arguments, _is_approved(context, tool))
            if not report.valid:
                return report.feedback
            return await tool.on_invoke_tool(context, dumps(report.value))

        checked = copy.copy(tool)
        checked.needs_approval = needs_approval
        checked.on_invoke_tool = invoke
        checked.tool_input_guardrails = [
            agents.ToolInputGuardrail(screen, "outvet"),
            *(tool.tool_input_guardrails or ()),
        ]
        if tool.needs_approval is False:
            self._pausing[tool.name] = checked
        return checked

    def _history(self) -> History:
        if self._items is None:
            raise UsageError("the conversation of this run is not known, so its calls cannot be checked")
        return _history(self._items)


def _saved_items(context: RunContextWrapper[Any]) -> list[Any] | None:
    """The history in the `RunState` that this run was given, which the SDK shows to no hook."""
    gate = _input_guardrail_tool_gate.get()
    state = gate.run_state if gate else None
    if state is None or state._context is not context:
        return None
    return _prepare_turn_input_items(state._original_input, state._generated_items, None)


def _require_checkable(tool: Tool) -> None:
    if not isinstance(tool, (FunctionTool, *_HOSTED)):
        raise UsageError(f"a contract cannot check the calls of a {type(tool).__name__}; use a function tool")
    inner = tool._agent_instance if isinstance(tool, FunctionTool) else None
    if inner and not isinstance(inner, _Guarded) and (inner.tools or inner.mcp_servers or inner.handoffs):
        raise UsageError(f"the agent `{inner.name}` is a tool and has tools of its own; call `guard` on it too")


def _is_approved(context: ToolContext[Any], tool: FunctionTool) -> bool:
    if not isinstance(context.agent, Agent) or context.tool_call is None:
        return False
    namespace = context.tool_namespace
    call = ToolApprovalItem(context.agent, context.tool_call, tool_name=tool.name, tool_namespace=namespace)
    status = context.get_approval_status(
        tool.name, context.tool_call_id, tool_namespace=namespace, current_invocation=call
    )
    return status is True


def _is_wrapped(agent: Agent[Any]) -> bool:
    schema = get_output_schema(agent)
    return isinstance(schema, agents.AgentOutputSchema) and schema._is_wrapped


def _written_arguments(history: History, call_id: str) -> str | None:
    """The SDK's own reading has rounded the numbers and dropped repeated keys."""
    calls = (call for turn in reversed(history) for call in turn.get("tool_calls", ()))
    return next((call["arguments"] for call in calls if call["id"] == call_id), None)


def _history(items: list[Any]) -> History:
    history: History = []
    for item in items:
        kind = item.get("type", "message")
        if kind == "function_call":
            turn = assistant_turn("", [Call(item["call_id"], item["name"], item["arguments"])])
            if history and history[-1]["role"] == "assistant":
                history[-1].setdefault("tool_calls", []).extend(turn["tool_calls"])
            else:
                history.append(turn)
        elif kind == "function_call_output":
            text = _text(item["output"])
            history.append(result_turn(item["call_id"], text, text.startswith(_FAILURES)))
        elif kind == "message" and item["role"] == "assistant" and history and "tool_calls" in history[-1]:
            history[-1]["content"] += _text(item["content"])
        elif kind == "message":
            history.append(text_turn(item["role"].replace("developer", "system"), _text(item["content"])))
    return history


def _text(content: str | list[dict[str, Any]]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
