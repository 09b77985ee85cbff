"""A client of the user's own: an official SDK, or a function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import UsageError
from ._json import loads
from ._records import Request

_RESOURCES = {"responses": ("responses",), "chat": ("chat", "completions"), "anthropic": ("messages",)}
# outvet writes the first into the request's body, and the SDK takes the others with each call.
_IN_BODY = {"model", "profile", "temperature", "seed", "max_output_tokens", "extra"}
_WITH_CALL = {"headers": "extra_headers", "timeout": "timeout"}


class Function:
    def __init__(self, function: Callable[[Request], Any], options: dict[str, Any]) -> None:
        _refuse_others(options, {"model", "profile"})
        self._function = function
        self.options = {"client": "function", "profile": options.get("profile")}

    def call(self, step: str) -> Callable[[], Any]:
        return functools.partial(self._function, Request(**loads(step)["request"]))

    def secrets(self) -> list[str]:
        return []


class Sdk:
    def __init__(self, sdk: Any, options: dict[str, Any]) -> None:
        methods = {api: _create_method(sdk, path) for api, path in _RESOURCES.items()}
        self._methods = {api: method for api, method in methods.items() if method}
        if not self._methods:
            raise TypeError(f"`client` is an OpenAI or Anthropic client, or a function, not a {type(sdk).__name__}")
        _refuse_others(options, _IN_BODY | _WITH_CALL.keys())
        self._sdk = sdk
        self._with_call = {keyword: options[name] for name, keyword in _WITH_CALL.items() if name in options}
        self.options = {name: options[name] for name in _IN_BODY & options.keys()} | {
            "client": {"sdk": {"class": type(sdk).__name__, "apis": list(self._methods)}},
            "base_url": str(getattr(sdk, "base_url", "")),
        }

    def call(self, step: str) -> Callable[[], Any]:
        import inspect
        import json

        # The SDKs cannot write a Decimal.
        wanted = json.loads(step)["sdk"]
        create = self._methods[wanted["api"]]
        body = wanted["body"]
        known = inspect.signature(create).parameters
        arguments = {name: body.pop(name) for name in list(body) if name in known or name == "model"}
        if body:
            arguments["extra_body"] = body
        return functools.partial(create, **arguments, **self._with_call)

    def secrets(self) -> list[str]:
        """Read after each call, since an SDK may have renewed its key for it."""
        found = [getattr(self._sdk, name, None) for name in ("api_key", "auth_token", "_azure_ad_token")]
        for headers in (getattr(self._sdk, "_custom_headers", None), self._with_call.get("extra_headers")):
            if isinstance(headers, Mapping):
                found += headers.values()
        return [secret for secret in found if isinstance(secret, str)]


def adapt(client: Any, options: dict[str, Any]) -> Function | Sdk:
    return Function(client, options) if callable(client) else Sdk(client, options)


def as_json(returned: Any) -> Any:
    if hasattr(returned, "model_dump"):
        return returned.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    if not isinstance(returned, (str, Mapping)):
        raise TypeError(f"a client returns text, a dict or an SDK's response, not a {type(returned).__name__}")
    return returned


def _create_method(sdk: Any, path: tuple[str, ...]) -> Callable[..., Any] | None:
    found = sdk
    for name in (*path, "create"):
        found = getattr(found, name, None)
    return found if callable(found) else None


def _refuse_others(options: dict[str, Any], allowed: set[str]) -> None:
    if others := options.keys() - allowed:
        raise UsageError(f"`{min(others)}` has no effect with your own client; set it there")
