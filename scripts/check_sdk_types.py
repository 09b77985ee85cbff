#!/usr/bin/env python3
"""Checks the requests and scripted replies that the provider tests record against the vendors' own definitions.

OpenAI's are checked against its OpenAPI file, in $OUTVET_TEST_SPECS or ../shared/specs. Only CI fails without it.
Anthropic's and Gemini's are checked against the types of their Python SDKs.
"""

import copy
import json
import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import anthropic.types
import jsonschema
import pydantic
import yaml
from anthropic.types import message_create_params
from google.genai import types as gemini

ROOT = Path(__file__).resolve().parent.parent
Check = Callable[[Any], None]
Checks = dict[tuple[str, str], Check]


def allow_nulls(node: Any) -> Any:
    """The file is OpenAPI 3.1, but still has 3.0's `nullable` in places."""
    if isinstance(node, list):
        return [allow_nulls(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {name: allow_nulls(value) for name, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema


def openai_checks(spec: Path) -> Checks:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    schemas = allow_nulls(yaml.load(spec.read_text(encoding="utf-8"), loader)["components"]["schemas"])
    # Any turn made of parts matches two of these branches, so as a `oneOf` they would refuse every attachment.
    schemas["InputItem"]["anyOf"] = schemas["InputItem"].pop("oneOf")

    def fields(schema: dict[str, Any]) -> set[str]:
        if "$ref" in schema:
            return fields(schemas[schema["$ref"].rsplit("/", 1)[1]])
        return set(schema.get("properties", ())).union(*map(fields, schema.get("allOf", ())))

    def against(name: str) -> Check:
        root = {"$ref": f"#/components/schemas/{name}", "components": {"schemas": schemas}}
        validator, known = jsonschema.Draft202012Validator(root), fields(schemas[name])

        def check(body: Any) -> None:
            if error := jsonschema.exceptions.best_match(validator.iter_errors(body)):
                raise ValueError(f"{error.json_path}: {error.message}")
            # The file leaves its objects open, so a misspelt field would pass.
            if known and (unknown := set(body) - known):
                raise ValueError(f"unknown fields: {sorted(unknown)}")

        return check

    return {
        ("responses", "request"): against("CreateResponse"),
        ("responses", "reply"): against("Response"),
        ("responses", "event"): against("ResponseStreamEvent"),
        ("responses", "error"): against("ErrorResponse"),
        ("chat", "request"): against("CreateChatCompletionRequest"),
        ("chat", "reply"): against("CreateChatCompletionResponse"),
        ("chat", "event"): against("CreateChatCompletionStreamResponse"),
        ("chat", "error"): against("ErrorResponse"),
    }


def exhaust(value: Any) -> None:
    """Pydantic validates an `Iterable` only as it is read."""
    if isinstance(value, dict | list | Iterator):
        for inner in value.values() if isinstance(value, dict) else value:
            exhaust(inner)


def typed(kind: Any) -> Check:
    adapter = pydantic.TypeAdapter(kind)
    return lambda body: exhaust(adapter.validate_python(body, extra="forbid"))


class GeminiRequest(pydantic.BaseModel):
    """The REST body, which the SDK has no one type for, made of the SDK's types."""

    systemInstruction: gemini.Content
    contents: list[gemini.Content]
    generationConfig: gemini.GenerationConfig


class GeminiError(pydantic.BaseModel):
    """Google's `Status`, which the SDK reads without a type."""

    class Status(pydantic.BaseModel):
        code: int
        message: str
        status: str

    error: Status


def sdk_checks() -> Checks:
    return {
        ("anthropic", "request"): typed(message_create_params.MessageCreateParams),
        ("anthropic", "reply"): typed(anthropic.types.Message),
        ("anthropic", "event"): typed(anthropic.types.RawMessageStreamEvent),
        ("anthropic", "error"): typed(anthropic.types.ErrorResponse),
        ("gemini", "request"): typed(GeminiRequest),
        ("gemini", "reply"): typed(gemini.GenerateContentResponse),
        ("gemini", "event"): typed(gemini.GenerateContentResponse),
        ("gemini", "error"): typed(GeminiError),
    }


def corrupted(body: Any) -> Any:
    """A copy with a list in place of each `role`, `message` and `text` string, however deep."""
    damaged = copy.deepcopy(body)
    pending = [damaged]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            node.update({name: [7] for name in ("role", "message", "text") if isinstance(node.get(name), str)})
        if isinstance(node, dict | list):
            pending.extend(node.values() if isinstance(node, dict) else node)
    return damaged


def complaint(check: Check, body: Any) -> str | None:
    try:
        check(body)
    except (ValueError, UserWarning) as error:
        return str(error)[:1500]
    return None


def main() -> int:
    exchanges = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "tmp/exchanges.jsonl"
    if not exchanges.exists():
        sys.exit(f"{exchanges} is missing; run `cargo test --test providers` first")
    checks = sdk_checks()
    spec = Path(os.environ.get("OUTVET_TEST_SPECS", ROOT.parent / "shared/specs")) / "openai-openapi.yaml"
    if spec.exists():
        checks |= openai_checks(spec)
    elif os.environ.get("CI"):
        sys.exit(f"{spec} is missing; set OUTVET_TEST_SPECS to a folder that has it")
    else:
        print("skipped OpenAI: set OUTVET_TEST_SPECS to a folder with openai-openapi.yaml")

    problems: list[str] = []
    passed: Counter[tuple[str, str]] = Counter()
    caught: Counter[tuple[str, str]] = Counter()
    for line in dict.fromkeys(exchanges.read_text(encoding="utf-8").splitlines()):
        exchange = json.loads(line)
        key, body = (exchange["api"], exchange["kind"]), exchange["body"]
        if key not in checks:
            continue
        if problem := complaint(checks[key], body):
            problems.append(f"{key}: {problem}\n  in {line[:600]}")
            continue
        passed[key] += 1
        if (damaged := corrupted(body)) != body:
            if complaint(checks[key], damaged):
                caught[key] += 1
            else:
                problems.append(f"{key}: a corrupted copy passes too\n  of {line[:600]}")
    problems += [f"{key}: nothing was recorded that the check can fail on" for key in checks if not caught[key]]
    print(*problems, f"{passed.total()} bodies conform; {caught.total()} corrupted copies were rejected", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    # Gemini's SDK only warns about a value that is not in an enum.
    warnings.filterwarnings("error", message=".* is not a valid ")
    sys.exit(main())
