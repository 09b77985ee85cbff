"""The keyword arguments that several methods share."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._attachment import Attachment
from ._extraction import Progress
from ._records import Attempt

if TYPE_CHECKING:
    from decimal import Decimal

    from ._clients import Script

Params = Mapping[str, Any] | object
# The messages are dicts, or objects of an SDK.
Prompt = str | Sequence[Any]
# A text for `input`, or names and their texts.
Sources = str | Mapping[str, str]
Vocabularies = Mapping[str, Iterable[Any]]
Path = str | os.PathLike[str]
# Paths of files and folders, or ids and their documents.
Inputs = Path | Iterable[Path] | Mapping[Any, str | bytes] | Iterable[tuple[str | int, str | bytes]]


class Settings(TypedDict, total=False):
    repairs: str | Sequence[str]
    attempts: int
    provider: str
    max_reply_bytes: int
    max_depth: int
    max_cost: int


class ModelSettings(Settings, total=False):
    name: str
    language: Literal["en", "ja", "ko"]
    instructions: str
    params: Mapping[str, Any]
    let: Mapping[str, str]
    prose: Sequence[Mapping[str, Any]]
    evidence: Sequence[Mapping[str, Any]]
    tools: Sequence[Mapping[str, Any]] | Literal["from_request"]


class ModelOptions(TypedDict, total=False):
    """What a run and an extraction share."""

    model: str | Script | None
    params: Params | None
    sources: Sources | None
    context: Any
    attempts: int | None
    instructions: str | None
    profile: str | None
    base_url: str | None
    api_version: str | None
    region: str | None
    project: str | None
    extra: Mapping[str, Any] | None
    temperature: float | None
    seed: int | None
    max_output_tokens: int | None
    output_token_bound: int | None
    timeout: float | None
    retries: int | None
    fallback_model: str | None
    token_budget: int | None
    time_budget: float | None
    prices: Mapping[str, Mapping[str, Any]] | Path | None
    cost_budget: Decimal | float | None
    requests_per_minute: int | None
    tokens_per_minute: int | None


class Credentials(TypedDict, total=False):
    api_key: str | None
    bearer_token: str | None
    token_source: Callable[[], object] | None
    headers: Mapping[str, str] | None


class RunOptions(ModelOptions, Credentials, total=False):
    client: Any
    conversation: Mapping[str, Any] | None
    previous_response_id: str | None
    attachments: Sequence[Attachment | str | os.PathLike[str]] | None
    on_attempt: Callable[[Attempt], object] | None
    early_abort: bool | None


class ColumnOptions(ModelOptions, total=False):
    second_models: Sequence[str] | None
    concurrency: int | None
    threshold: float | None
    context_tokens: int | None


class ExtractOptions(ColumnOptions, Credentials, total=False):
    field: str | None
    id: str | None
    encoding: str | None
    total_cost_budget: Decimal | float | None
    on_progress: Callable[[Progress], object] | None


# What instructor and the SDKs call these options. By spelling alone, `max_retries` would lead to `retries`.
_NAMES_ELSEWHERE = {
    "max_retries": "attempts",
    "validation_context": "context",
    "max_tokens": "max_output_tokens",
    "max_completion_tokens": "max_output_tokens",
    "extra_body": "extra",
    "extra_headers": "headers",
    "location": "region",
    "azure_ad_token_provider": "token_source",
}


def require_texts(sources: Sources | None) -> Sources | None:
    """As JSON, a path would be a text too, and the file's name would be the source."""
    for text in sources.values() if isinstance(sources, Mapping) else () if sources is None else [sources]:
        if not isinstance(text, str):
            raise TypeError(f"a source must be a str, not a {type(text).__name__}")
    return sources


def accept(given: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """Those that are set. An unknown name is the TypeError that it would be in a signature."""
    for name in given.keys() - kind.__annotations__.keys():
        import difflib

        near = difflib.get_close_matches(_NAMES_ELSEWHERE.get(name, name), kind.__annotations__, 1)
        raise TypeError(f"unexpected keyword argument {name!r}" + (f"; did you mean {near[0]!r}?" if near else ""))
    return {name: value for name, value in given.items() if value is not None}
