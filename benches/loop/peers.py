"""One run of instructor or of pydantic-ai, each with the server enforcing its schema, and three attempts."""

import contextlib
from typing import Any

import instructor
import openai
from instructor.core import InstructorError
from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.exceptions import UnexpectedModelBehavior
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

RETRIES = 2


async def with_instructor(
    sdk: openai.AsyncOpenAI, model: type[BaseModel], system: str, prompt: str, sampling: Any
) -> Any:
    client = instructor.from_openai(sdk, mode=instructor.Mode.JSON_SCHEMA)
    messages: Any = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    with contextlib.suppress(InstructorError):
        return await client.create(model="m", response_model=model, messages=messages, max_retries=RETRIES, **sampling)


async def with_pydantic_ai(
    sdk: openai.AsyncOpenAI, model: type[BaseModel], system: str, prompt: str, sampling: Any
) -> Any:
    chat = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=sdk))
    agent = Agent(chat, output_type=NativeOutput(model), instructions=system, retries=RETRIES)
    with contextlib.suppress(UnexpectedModelBehavior):
        return (await agent.run(prompt, model_settings=sampling)).output


PEERS = {"instructor": with_instructor, "pydantic-ai": with_pydantic_ai}


def attempt_of(response: Any) -> dict[str, Any]:
    """The reply and its tokens, from the server's own answer."""
    body = response.raise_for_status().json()
    return {"reply": body["choices"][0]["message"]["content"], "usage": body["usage"]}


def record(attempts: list[dict[str, Any]], value: BaseModel | None) -> dict[str, Any]:
    """A run in the form of `outvet eval --out`."""
    names = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
    usage = {name: sum(attempt["usage"][own] for attempt in attempts) for name, own in names.items()}
    return {"attempts": attempts, "usage": usage} | ({"value": value.model_dump(mode="json")} if value else {})


async def run(peer: str, url: str, model: type[BaseModel], system: str, prompt: str, sampling: Any) -> dict[str, Any]:
    attempts = []

    async def meter(response: Any) -> None:
        await response.aread()
        attempts.append(attempt_of(response))

    transport = openai.DefaultAsyncHttpxClient(event_hooks={"response": [meter]}, trust_env=False)
    async with openai.AsyncOpenAI(base_url=url, api_key="unused", http_client=transport) as sdk:
        value = await PEERS[peer](sdk, model, system, prompt, sampling)
    if value is None and len(attempts) not in range(1, RETRIES + 2):
        raise RuntimeError(f"{peer} made {len(attempts)} attempts")
    return record(attempts, value)
