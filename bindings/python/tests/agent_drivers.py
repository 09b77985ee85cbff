"""Runs one script through each real agent framework, behind one interface.

A turn of a script is an answer, or a list of calls `(name, arguments)`. `decide` is given the calls that await
approval, and returns for each `True`, `False`, or other arguments.
"""

import asyncio
import json
import os
from dataclasses import dataclass, field
from typing import Any

os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
os.environ |= {"PYDANTIC_AI_NO_VERSION_CHECK": "1", "DO_NOT_TRACK": "1"}

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

import outvet.langchain
import outvet.openai_agents
import outvet.pydantic_ai

agents.set_tracing_disabled(True)
agents.set_trace_processors([])
pydantic_ai.models.ALLOW_MODEL_REQUESTS = False

PROMPT = "Please refund order A1."


@dataclass
class Driver:
    script: list[Any]
    mode: str = "sync"
    refunds: list[Any] = field(default_factory=list)
    # What the model was sent, as one text for each request.
    seen: list[str] = field(default_factory=list)
    asked: list[Any] = field(default_factory=list)

    def tools(self):
        def get_order(order_id: str) -> str:
            """Looks an order up."""
            return json.dumps({"id": order_id, "paid": 1000})

        def refund(order_id: str, amount: int) -> str:
            """Refunds part of an order."""
            self.refunds.append(amount)
            return "refunded"

        return [get_order, refund]

    def next_turn(self, sent):
        """An answer, or a list of `(id, name, arguments as text)`."""
        self.seen.append(repr(sent))
        turn = self.script[len(self.seen) - 1]
        if isinstance(turn, str):
            return turn
        return [
            (f"call_{len(self.seen)}_{place}", name, given if isinstance(given, str) else json.dumps(given))
            for place, (name, given) in enumerate(turn)
        ]

    def ask(self, decide, calls):
        self.asked += [arguments["amount"] for arguments in calls]
        return decide(calls)


class PydanticAI(Driver):
    def model(self):
        def respond(messages, info):
            turn = self.next_turn(messages)
            if isinstance(turn, str):
                return ModelResponse([TextPart(turn)])
            return ModelResponse([ToolCallPart(name, arguments, id) for id, name, arguments in turn])

        async def stream(messages, info):
            turn = self.next_turn(messages)
            if isinstance(turn, str):
                for piece in (turn[:3], turn[3:]):
                    yield piece
            else:
                for place, (id, name, arguments) in enumerate(turn):
                    yield {place: DeltaToolCall(name, arguments[:3], tool_call_id=id)}
                    yield {place: DeltaToolCall(json_args=arguments[3:])}

        return FunctionModel(respond, stream_function=stream)

    def run(self, contract, decide=None, output=str, data=None, **options):
        agent = pydantic_ai.Agent(
            self.model(),
            tools=self.tools(),
            output_type=[
                str if output is str else pydantic_ai.PromptedOutput(output),
                pydantic_ai.DeferredToolRequests,
            ],
            retries=2,
            capabilities=[outvet.pydantic_ai.Guard(contract, **options)],
        )
        result = self.step(agent, PROMPT, deps=data)
        while isinstance(result.output, pydantic_ai.DeferredToolRequests):
            calls = result.output.approvals
            decisions = self.ask(decide, [call.args_as_dict() for call in calls])
            approvals = {
                call.tool_call_id: said if isinstance(said, bool) else pydantic_ai.ToolApproved(override_args=said)
                for call, said in zip(calls, decisions, strict=True)
            }
            results = pydantic_ai.DeferredToolResults(approvals=approvals)
            history = pydantic_ai.ModelMessagesTypeAdapter.validate_json(result.all_messages_json())
            result = self.step(agent, None, deps=data, message_history=history, deferred_tool_results=results)
        return result.output

    def step(self, agent, prompt, **options):
        async def drain(context, events):
            async for _ in events:
                pass

        if self.mode == "sync":
            return agent.run_sync(prompt, **options)
        return asyncio.run(agent.run(prompt, event_stream_handler=drain if self.mode == "stream" else None, **options))


class ScriptedChat(BaseChatModel):
    driver: Any
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        turn = self.driver.next_turn(messages)
        message = AIMessage(turn if isinstance(turn, str) else "")
        for id, name, arguments in () if isinstance(turn, str) else turn:
            try:
                message.tool_calls.append({"id": id, "name": name, "args": json.loads(arguments), "type": "tool_call"})
            except ValueError as error:
                raw = {"id": id, "function": {"name": name, "arguments": arguments}}
                message.invalid_tool_calls.append(make_invalid_tool_call(raw, str(error)))
        return ChatResult(generations=[ChatGeneration(message=message)])


class LangChain(Driver):
    def model(self):
        return ScriptedChat(driver=self)

    def agent(self, middleware, **options):
        return create_agent(self.model(), self.tools(), middleware=middleware, checkpointer=InMemorySaver(), **options)

    def run(self, contract, decide=None, output=str, data=None, **options):
        response_format = None if output is str else ProviderStrategy(output)
        agent = self.agent([outvet.langchain.Guard(contract, **options)], response_format=response_format)
        state = self.finish(agent, decide, data)
        return state["messages"][-1].content if output is str else state["structured_response"]

    def finish(self, agent, decide=None, data=None):
        state = self.step(agent, {"messages": [PROMPT]}, data)
        while "__interrupt__" in state:
            calls = state["__interrupt__"][0].value["action_requests"]
            decisions = [
                {"type": "approve" if said else "reject"}
                if isinstance(said, bool)
                else {"type": "edit", "edited_action": {"name": "refund", "args": said}}
                for said in self.ask(decide, [call["args"] for call in calls])
            ]
            state = self.step(agent, Command(resume={"decisions": decisions}), data)
        return state

    def step(self, agent, given, data):
        config = {"configurable": {"thread_id": "1"}}
        if self.mode == "stream":
            return list(agent.stream(given, config, context=data, stream_mode="values"))[-1]
        if self.mode == "sync":
            return agent.invoke(given, config, context=data)
        return asyncio.run(agent.ainvoke(given, config, context=data))


class OpenAIAgents(Driver):
    def model(self):
        def respond(request):
            turn = self.next_turn(request.input)
            if isinstance(turn, str):
                return [assistant_message(turn, item_id=f"message_{len(self.seen)}")]
            return [function_call(name, arguments, call_id=id) for id, name, arguments in turn]

        return ScriptedModel([ModelStep.respond(respond) for _ in self.script])

    def agent(self, name="support", **options):
        tools = [agents.function_tool(tool) for tool in self.tools()]
        return agents.Agent(name, **{"model": self.model(), "tools": tools} | options)

    def run(self, contract, decide=None, output=str, data=None, **options):
        agent = outvet.openai_agents.guard(self.agent(output_type=output), contract, **options)
        return self.finish(agent, decide, context=data)

    def finish(self, agent, decide=None, **options):
        result = self.step(agent, PROMPT, **options)
        options.pop("context", None)
        while result.interruptions:
            state = result.to_state()
            if self.mode != "sync":
                state = asyncio.run(agents.RunState.from_string(agent, state.to_string()))
            calls = state.get_interruptions()
            decisions = self.ask(decide, [json.loads(call.arguments) for call in calls])
            for call, said in zip(calls, decisions, strict=True):
                (state.approve if said else state.reject)(call)
            result = self.step(agent, state, **options)
        return result.final_output

    def step(self, agent, given, **options):
        async def stream():
            result = agents.Runner.run_streamed(agent, given, **options)
            async for _ in result.stream_events():
                pass
            return result

        if self.mode == "sync":
            return agents.Runner.run_sync(agent, given, **options)
        return asyncio.run(stream() if self.mode == "stream" else agents.Runner.run(agent, given, **options))
