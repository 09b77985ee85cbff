"""Runs the vendors' schema transformers over the real schemas, for `wire-coverage` to judge.

pip install openai anthropic
python benches/sdk_transformers.py real-schemas.jsonl.gz > sdk.jsonl
"""

import argparse
import copy
import gzip
import json
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from anthropic import transform_schema
from openai.lib._pydantic import _ensure_strict_json_schema

Schema = dict[str, Any]

TRANSFORMERS: dict[str, Callable[[Schema], Schema]] = {
    "openai": lambda schema: _ensure_strict_json_schema(schema, path=(), root=schema),
    "anthropic": transform_schema,
    # The SDK sends `responseJsonSchema` untouched.
    "gemini": lambda schema: schema,
}


def attempt(transform: Callable[[Schema], Schema], schema: Schema) -> dict[str, Any]:
    try:
        # OpenAI's transformer mutates its input, and can leave a cycle that cannot be sent.
        return {"schema": json.loads(json.dumps(transform(copy.deepcopy(schema))))}
    except Exception as error:  # Whatever an SDK raises is a result.
        return {"error": type(error).__name__}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemas", help="the path of real-schemas.jsonl.gz")
    path: str = parser.parse_args().schemas
    print(f"openai {version('openai')}, anthropic {version('anthropic')}", file=sys.stderr)
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            results = {name: attempt(transform, case["schema"]) for name, transform in TRANSFORMERS.items()}
            print(json.dumps({"id": case["id"], **results}))


if __name__ == "__main__":
    main()
