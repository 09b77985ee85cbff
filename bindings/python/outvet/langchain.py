"""Guards a LangChain agent: `create_agent(model, tools, middleware=[Guard(contract)])`."""

# LangGraph reads the annotations of the state, so they are not postponed here.
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Annotated, Any

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt
from pydantic import TypeAdapter
from typing_extensions import NotRequired, Unpack

from ._calls import as_text
from ._contract import Contract
from ._errors import UsageError
from ._guard import Call, Checker, History, Options, assistant_turn, definition, reasons, result_turn, text_turn
from ._json import dumps, loads
from ._native import Report
from ._records import Attempt

__all__ = ["Guard"]

# In a result's metadata: the call as it ran, if that is not as the model made it.
_RAN = "outvet_call"

ToolResult = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    # For the last turn, by the id of a call: why it needs approval, and what was approved.
    outvet_review: NotRequired[Annotated[dict[Any, dict[str, Any]], PrivateStateAttr]]
    outvet_approved: NotRequired[Annotated[dict[str, str], PrivateStateAttr]]


class Guard(AgentMiddleware[Any, Any, Any]):
    """Checks every call of a tool if the contract has `tools`, and the final answer if it has a `schema`.

    It goes last in `middleware`. `params` and `sources` may be functions, which are given the run's `context`.
    """

    state_schema = _State

    def __init__(self, contract: Contract[Any], **options: Unpack[Options]) -> None:
        self._checker = Checker(contract, options)
        # LangGraph does not know the tools that a middleware adds, and their rules would be taken for misspelt ones.
        self._offered: dict[str, BaseTool] = {}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        turn = self._begin(request)
        while True:
            response = handler(turn.next_request())
            answer = turn.answer_in(response)
            if answer is None:
                return turn.end(response)
            report = self._checker.check_answer(answer, turn.history(), request.runtime.context)
            if report.valid:
                return turn.end(_with_answer(response, answer, report))
            turn.refuse(response, answer, report)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ExtendedModelResponse[Any]:
        turn = self._begin(request)
        while True:
            response = await handler(turn.next_request())
            answer = turn.answer_in(response)
            if answer is None:
                return turn.end(response)
            report = await self._checker.acheck_answer(answer, turn.history(), request.runtime.context)
            if report.valid:
                return turn.end(_with_answer(response, answer, report))
            turn.refuse(response, answer, report)

    def after_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Asks for approval as `HumanInTheLoopMiddleware` does, before any call of the turn has run."""
        review = state.get("outvet_review")
        if not review:
            return None
        message = next(message for message in reversed(state["messages"]) if isinstance(message, AIMessage))
        message = message.model_copy(deep=True)
        calls = [call for call in message.tool_calls if call["id"] in review]
        decisions = interrupt(_approval_request(calls, review))["decisions"]
        if len(decisions) != len(calls):
            raise UsageError(f"{len(calls)} calls need a decision, but there are {len(decisions)} decisions")
        approved = {}
        rejections = []
        for call, decision in zip(calls, decisions, strict=True):
            if decision["type"] == "edit":
                call["name"] = decision["edited_action"]["name"]
                call["args"] = decision["edited_action"]["args"]
            if decision["type"] in ("approve", "edit"):
                approved[call["id"]] = _identity(call)
            elif decision["type"] == "reject":
                rejections.append(_refusal(call, decision.get("message") or review[call["id"]]["feedback"]))
            else:
                raise UsageError(f"a decision is `approve`, `edit` or `reject`, not {decision['type']!r}")
        return {"messages": [message, *rejections], "outvet_approved": approved}

    async def aafter_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return self.after_model(state, runtime)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        checked = self._checked(request, handler)
        return checked if isinstance(checked, ToolMessage) else _recorded(handler(checked), checked)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        checked = self._checked(request, handler)
        return checked if isinstance(checked, ToolMessage) else _recorded(await handler(checked), checked)

    def _begin(self, request: ModelRequest[Any]) -> "_Turn":
        self._offered = self._offered | {tool.name: tool for tool in request.tools if isinstance(tool, BaseTool)}
        return _Turn(self._checker, request)

    def _checked(self, request: ToolCallRequest, handler: object) -> ToolCallRequest | ToolMessage:
        """The request with the repaired arguments, or the result that refuses it."""
        if not self._checker.checks_calls:
            return request
        # The last middleware is handed LangGraph's own function, and the others a link of LangChain's chain.
        if handler.__module__.startswith("langchain.agents"):
            raise UsageError("put Guard last in `middleware`, since one after it could change a call that it checked")
        call = request.tool_call
        report = self._checker.check_call(
            _call(call),
            _history(request.state["messages"]),
            lambda: _definitions([*self._offered.values(), *request.runtime.tools, request.tool]),
            request.runtime.context,
            approved=request.state.get("outvet_approved", {}).get(call["id"]) == _identity(call),
        )
        if not report.valid:
            return _refusal(call, report.feedback or "")
        return request.override(tool_call={**call, "args": report.json})


class _Turn:
    """One turn of the model's, which takes several requests if its answer fails."""

    def __init__(self, checker: Checker, request: ModelRequest[Any]) -> None:
        self._checker = checker
        self._request = request
        self._failures: list[Attempt] = []
        self._retries: list[Any] = []

    def next_request(self) -> ModelRequest[Any]:
        return self._request.override(messages=[*self._request.messages, *self._retries])

    def history(self, *more: BaseMessage) -> History:
        return _history([*self._request.state["messages"], *self._retries, *more])

    def answer_in(self, response: ModelResponse[Any]) -> str | None:
        message = response.result[0]
        if not self._checker.checks_answers or not isinstance(message, AIMessage):
            return None
        if call := _output_call(response):
            return as_text(call["args"])
        return None if message.tool_calls or message.invalid_tool_calls else str(message.text)

    def refuse(self, response: ModelResponse[Any], answer: str, report: Report[Any]) -> None:
        feedback = self._checker.note_failure(self._failures, answer, report)
        message = response.result[0]
        if call := _output_call(response):
            # Calls beside a refused answer are dropped with it, since each would need a result.
            self._retries += [message.model_copy(update={"tool_calls": [call]}), _refusal(call, feedback)]
        else:
            self._retries += [message, HumanMessage(feedback)]

    def end(self, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
        messages = list(response.result)
        review = {}
        if self._checker.checks_calls and isinstance(message := messages[0], AIMessage):
            messages += self._read_invalid_calls(message)
            answered = {result.tool_call_id for result in messages if isinstance(result, ToolMessage)}
            history = self.history(*messages)
            for call in message.tool_calls:
                if call["id"] not in answered and (report := self._check(_call(call), history)).needs_review:
                    review[call["id"]] = {"reasons": reasons(report), "feedback": report.feedback}
        return ExtendedModelResponse(
            ModelResponse([*self._retries, *messages], response.structured_response),
            Command(update={"outvet_review": review, "outvet_approved": {}}),
        )

    def _read_invalid_calls(self, message: AIMessage) -> list[ToolMessage]:
        """LangChain ends a run whose calls are not JSON. This repairs each, or gives the result that refuses it."""
        refusals = []
        for invalid in message.invalid_tool_calls:
            call = ToolCall(name=invalid["name"] or "", args={}, id=invalid["id"], type="tool_call")
            written = Call(call["id"] or "", call["name"], invalid["args"] or "")
            # This is only for the value: the call is checked again, like any other.
            report = self._check(written, self.history(message), approved=True)
            if report.valid:
                call["args"] = report.json
            else:
                refusals.append(_refusal(call, report.feedback or ""))
            message.tool_calls.append(call)
        message.invalid_tool_calls = []
        return refusals

    def _check(self, call: Call, history: History, approved: bool = False) -> Report[Any]:
        request = self._request
        return self._checker.check_call(
            call, history, lambda: _definitions(request.tools), request.runtime.context, approved
        )


def _call(call: ToolCall) -> Call:
    return Call(call["id"] or "", call["name"], call["args"])


def _identity(call: ToolCall) -> str:
    return dumps([call["name"], call["args"]])


def _refusal(call: ToolCall, feedback: str) -> ToolMessage:
    return ToolMessage(feedback, name=call["name"], tool_call_id=call["id"], status="error")


def _approval_request(calls: list[ToolCall], review: dict[Any, Any]) -> dict[str, Any]:
    return {
        "action_requests": [
            {"name": call["name"], "args": call["args"], "description": "\n".join(review[call["id"]]["reasons"])}
            for call in calls
        ],
        "review_configs": [
            {"action_name": call["name"], "allowed_decisions": ["approve", "edit", "reject"]} for call in calls
        ],
    }


def _definitions(tools: Iterable[object]) -> list[Any]:
    schemas = {tool.name: _parameters(tool) for tool in tools if isinstance(tool, BaseTool)}
    return [definition(name, schema) for name, schema in schemas.items()]


def _parameters(tool: BaseTool) -> dict[str, Any]:
    parameters: dict[str, Any] = convert_to_openai_tool(tool)["function"].get("parameters", {"type": "object"})
    return parameters


def _history(messages: Sequence[BaseMessage]) -> History:
    history = []
    # The calls of the latest turn, by their ids.
    made: dict[str, dict[str, Any]] = {}
    for message in messages:
        text = str(message.text)
        if isinstance(message, AIMessage):
            calls = [_call(call) for call in message.tool_calls]
            calls += [Call(bad["id"] or "", bad["name"] or "", bad["args"] or "") for bad in message.invalid_tool_calls]
            history.append(assistant_turn(text, calls))
            made = {call["id"]: call for call in history[-1].get("tool_calls", ())}
        elif isinstance(message, ToolMessage):
            made.get(message.tool_call_id, {}).update(message.response_metadata.get(_RAN, {}))
            history.append(result_turn(message.tool_call_id, text, message.status == "error"))
        elif isinstance(message, (HumanMessage, SystemMessage)):
            history.append(text_turn("user" if isinstance(message, HumanMessage) else "system", text))
    return history


def _recorded(result: ToolResult, request: ToolCallRequest) -> ToolResult:
    """Later rules must count a call as it ran, after a repair or another middleware's edit."""
    call = request.tool_call
    turn = next((message for message in reversed(request.state["messages"]) if isinstance(message, AIMessage)), None)
    if isinstance(result, ToolMessage) and turn and call not in turn.tool_calls:
        result.response_metadata[_RAN] = {"name": call["name"], "arguments": dumps(call["args"])}
    return result


def _output_call(response: ModelResponse[Any]) -> ToolCall | None:
    """With `ToolStrategy`, the call that gave the structured response."""
    message, *results = response.result
    if response.structured_response is None or not isinstance(message, AIMessage):
        return None
    answered = {result.tool_call_id for result in results if isinstance(result, ToolMessage)}
    return next((call for call in message.tool_calls if call["id"] in answered), None)


def _with_answer(response: ModelResponse[Any], answer: str, report: Report[Any]) -> ModelResponse[Any]:
    """The response with the repaired answer in place of the model's."""
    if not report.repairs and loads(answer) == report.json:
        return response
    text = dumps(report.json)
    if response.structured_response is None:
        return ModelResponse([response.result[0].model_copy(update={"content": text})])
    return ModelResponse(response.result, TypeAdapter(type(response.structured_response)).validate_json(text))
