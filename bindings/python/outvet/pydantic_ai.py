"""Guards a pydantic-ai agent: `Agent(model, capabilities=[Guard(contract)])`."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from pydantic_ai import AgentRunResult, ApprovalRequired, DeferredToolRequests, ModelRetry, RunContext, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    RetryPromptPart,
    SystemPromptPart,
    TextContent,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.output import OutputContext

from ._calls import as_text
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
    reasons,
    result_turn,
    text_turn,
    unwrapped,
)
from ._json import dumps
from ._native import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Guard"]


class Guard(AbstractCapability[Any]):
    """Checks every call of a tool if the contract has `tools`, and the output if it has a `schema`.

    `params` and `sources` may be functions, which are given the run's `deps`.
    """

    # A capability is a dataclass, which would make any two guards equal.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, contract: Contract[Any], **options: Unpack[Options]) -> None:
        self._checker = Checker(contract, options)
        # By the id of a call that may run, or needs only approval.
        self._reports: dict[str, Report[Any]] = {}
        self._has_answer = False

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # It has to see the arguments as the other capabilities leave them.
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> Guard:
        guard = copy.copy(self)
        guard._reports = {}
        return guard

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: str | dict[str, Any]
    ) -> str | dict[str, Any]:
        if not self._checker.checks_calls:
            return args

        def tools() -> list[Any]:
            offered = ctx.tool_manager.tool_defs if ctx.tool_manager else [tool_def]
            return [definition(tool.name, tool.parameters_json_schema) for tool in offered if tool.kind != "output"]

        checked = Call(call.tool_call_id, call.tool_name, args)
        history = _history(ctx.messages)
        self._reports.pop(checked.id, None)
        report = approved = self._checker.check_call(checked, history, tools, ctx.deps, ctx.tool_call_approved)
        # A run cannot ask for approval of a tool that runs outside it.
        if report.needs_review and tool_def.kind != "external":
            approved = self._checker.check_call(checked, history, tools, ctx.deps, approved=True)
        if not approved.valid:
            raise ModelRetry(approved.feedback or "")
        self._reports[checked.id] = report
        if ctx.tool_call_approved:
            _record_edit(ctx.messages, call)
        return dumps(approved.value)

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        report = self._reports.get(call.tool_call_id)
        if report is not None and report.needs_review:
            raise ApprovalRequired({"review": reasons(report)})
        return args

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        if self._checker.checks_calls and not self._reports.get(call.tool_call_id):
            raise UsageError(f"another capability skipped the check of `{call.tool_name}`, so it was not run")
        return args

    async def before_output_validate(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: str | dict[str, Any]
    ) -> str | dict[str, Any]:
        if not self._checker.checks_answers or ctx.partial_output:
            return output
        if _is_wrapped(output_context):
            return f'{{"{WRAPPER}":{await self._checked(ctx, unwrapped(as_text(output)))}}}'
        return await self._checked(ctx, as_text(output))

    async def before_output_process(self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any) -> Any:
        # Plain text does not pass through validation.
        is_text = isinstance(output, str) and output_context.object_def is None
        if self._checker.checks_answers and is_text and not ctx.partial_output:
            return await self._checked(ctx, output)
        return output

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        is_paused = isinstance(result.output, DeferredToolRequests)
        if self._checker.checks_answers and not self._has_answer and not is_paused:
            raise UsageError("the run ended with an output that the contract could not check; it must be JSON or text")
        return result

    async def _checked(self, ctx: RunContext[Any], answer: str) -> str:
        messages = ctx.messages
        earlier = messages[:-1] if messages and isinstance(messages[-1], ModelResponse) else messages
        report = await self._checker.acheck_answer(answer, _history(earlier), ctx.deps)
        if not report.valid:
            raise ModelRetry(report.feedback or "")
        self._has_answer = True
        return dumps(report.json)


def _history(messages: list[ModelMessage]) -> History:
    history = []
    for message in messages:
        if isinstance(message, ModelResponse):
            calls = [Call(call.tool_call_id, call.tool_name, call.args or {}) for call in message.tool_calls]
            history.append(assistant_turn(message.text or "", calls))
            continue
        for part in message.parts:
            if isinstance(part, SystemPromptPart):
                history.append(text_turn("system", part.content))
            elif isinstance(part, UserPromptPart):
                history.append(text_turn("user", _text(part)))
            elif isinstance(part, ToolReturnPart):
                text = part.model_response_str(wrap_if_error=False)
                history.append(result_turn(part.tool_call_id, text, part.outcome != "success"))
            elif isinstance(part, RetryPromptPart) and part.tool_name is not None:
                history.append(result_turn(part.tool_call_id, part.model_response(), True))
    return history


def _text(prompt: UserPromptPart) -> str:
    items = [prompt.content] if isinstance(prompt.content, str) else prompt.content
    texts = [item.content if isinstance(item, TextContent) else item for item in items]
    return "\n".join(text for text in texts if isinstance(text, str))


def _record_edit(messages: list[ModelMessage], call: ToolCallPart) -> None:
    """Later rules must count the arguments that a person put in place of the model's."""
    response = next((message for message in reversed(messages) if isinstance(message, ModelResponse)), None)
    for made in response.tool_calls if response else ():
        if made.tool_call_id == call.tool_call_id:
            made.args = call.args


def _is_wrapped(context: OutputContext) -> bool:
    schema = context.object_def.json_schema if context.object_def else {}
    # A type of the user's that has only this field keeps its title.
    return list(schema.get("properties", ())) == [WRAPPER] and "title" not in schema and not context.has_function
