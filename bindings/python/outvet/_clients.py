"""A client of the user's own: an official SDK, or a function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import UsageError
from ._json import dumps, loads
from ._records import Request

_APIS = {"openai": "responses", "azure": "responses", "openai-chat": "chat", "azure-chat": "chat"}
_CAPS = {"responses": "max_output_tokens", "chat": "max_completion_tokens", "anthropic": "max_tokens"}
_OFFICIAL_HOSTS = (".openai.com", ".azure.com", ".anthropic.com")
_SDK_OPTIONS = {"model", "temperature", "seed", "max_output_tokens", "extra", "headers", "timeout"}


class Function:
    def __init__(self, function: Callable[[Request], Any], options: dict[str, Any]) -> None:
        _refuse_others(options, {"model"})
        self._function = function
        self.options = {"client": "function", "profile": options.get("profile")}

    def call(self, step: str) -> Callable[[], Any]:
        return functools.partial(self._function, Request(**loads(step)["request"]))

    def hide(self, message: str) -> str:
        return message


class Sdk:
    def __init__(self, sdk: Any, options: dict[str, Any]) -> None:
        _refuse_others(options, _SDK_OPTIONS)
        model = options.get("model")
        if not model or not isinstance(model, str):
            raise UsageError("name the model that the client is to call, as in model='gpt-5.4-mini'")
        is_openai = hasattr(sdk, "chat")
        # A model's own name may have a colon too, as `llama3:8b` does.
        prefix, _, name = model.partition(":")
        if name and prefix in (*_APIS, "anthropic"):
            if is_openai != (prefix in _APIS):
                raise UsageError(f"a client of type {type(sdk).__name__} cannot call `{model}`")
            model = name
        self._api = _APIS.get(prefix, "responses") if is_openai else "anthropic"
        resource = sdk.chat.completions if self._api == "chat" else sdk.responses if is_openai else sdk.messages
        self._sdk, self._create, self._given = sdk, resource.create, options
        is_azure = "Azure" in type(sdk).__name__ or prefix in ("azure", "azure-chat")
        self.options = {
            "client": self._api,
            "model": model,
            "profile": options.get("profile", "azure" if is_azure else None),
            "schema_in_prompt": not getattr(getattr(sdk, "base_url", None), "host", "").endswith(_OFFICIAL_HOSTS),
        }

    def call(self, step: str) -> Callable[[], Any]:
        import inspect
        import json

        # The SDKs cannot write a Decimal.
        body, given = json.loads(step)["body"], self._given
        settings = {
            "temperature": given.get("temperature"),
            "seed": given.get("seed") if self._api == "chat" else None,
            _CAPS[self._api]: given.get("max_output_tokens"),
        }
        body |= {name: value for name, value in settings.items() if value is not None}
        _merge(body, json.loads(dumps(given.get("extra", {}))))
        known = inspect.signature(self._create).parameters
        arguments = {name: body.pop(name) for name in list(body) if name in known or name == "model"}
        passed = {"extra_body": body or None, "extra_headers": given.get("headers"), "timeout": given.get("timeout")}
        arguments |= {name: value for name, value in passed.items() if value is not None}
        return functools.partial(self._create, **arguments)

    def hide(self, message: str) -> str:
        """A server may quote the key that it refused."""
        keys = [getattr(self._sdk, name, None) for name in ("api_key", "auth_token")]
        for secret in (*keys, *self._given.get("headers", {}).values()):
            # A stand-in such as "x" is no secret, and would be found in every word.
            if isinstance(secret, str) and len(secret) >= 8:
                message = message.replace(secret, "[hidden]")
        return message


def adapt(client: Any, options: dict[str, Any]) -> Function | Sdk:
    if callable(client):
        return Function(client, options)
    if hasattr(client, "chat") or hasattr(client, "messages"):
        return Sdk(client, options)
    raise TypeError(f"`client` is an OpenAI or Anthropic client, or a function, not a {type(client).__name__}")


def answer(returned: Any) -> dict[str, Any]:
    if isinstance(returned, str):
        return {"reply": {"text": returned}}
    if hasattr(returned, "model_dump"):
        return {"body": returned.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)}
    if not isinstance(returned, Mapping):
        raise TypeError(f"a client returns text, a dict or an SDK's response, not a {type(returned).__name__}")
    if not isinstance(returned.get("text"), str):
        return {"body": returned}
    # A misspelt `finish` would let a cut-off reply pass as whole.
    if unknown := returned.keys() - {"text", "finish", "usage", "response_id"}:
        raise TypeError(f"a client's reply has `text`, `finish`, `usage` and `response_id`, but no `{min(unknown)}`")
    return {"reply": returned}


def _refuse_others(options: dict[str, Any], allowed: set[str]) -> None:
    if others := options.keys() - allowed - {"profile"}:
        raise UsageError(f"`{min(others)}` has no effect with your own client; set it there")


def _merge(body: dict[str, Any], extra: dict[str, Any]) -> None:
    for name, value in extra.items():
        if value is None:
            body.pop(name, None)
        elif isinstance(value, dict) and isinstance(body.get(name), dict):
            _merge(body[name], value)
        else:
            body[name] = value
