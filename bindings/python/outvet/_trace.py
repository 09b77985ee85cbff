"""Joins a job to the caller's OpenTelemetry trace."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
from typing import Any

from ._native import VERSION, flush_traces, has_collector

_IMPORTING_PROCESS = os.getpid()

atexit.register(flush_traces)


class Trace:
    """The span that is current when it is made."""

    def __init__(self) -> None:
        # A program that has not imported the API has no span, so outvet never imports it.
        self._api: Any = sys.modules.get("opentelemetry.trace")
        self._parent: Any = self._api and self._api.get_current_span()

    def options(self) -> dict[str, Any]:
        """What the native half is told."""
        if self._api is None:
            return {}
        placeholders = (self._api.ProxyTracerProvider, self._api.NoOpTracerProvider)
        ids = self._parent.get_span_context()
        trace = {
            "traceparent": f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}",
            "tracestate": ids.trace_state.to_header() if ids.trace_state else "",
            "has_sdk": not isinstance(self._api.get_tracer_provider(), placeholders),
        }
        return {"trace": trace}

    def record(self, ended: dict[str, Any], parent: Any = None) -> None:
        """Gives the caller's SDK a span that has ended, and those under it."""
        span = self._api.get_tracer("outvet", VERSION).start_span(
            ended["name"],
            context=self._api.set_span_in_context(parent or self._parent),
            kind=self._api.SpanKind.CLIENT if ended["is_client"] else self._api.SpanKind.INTERNAL,
            attributes={name: _attribute(value) for name, value in ended["attributes"].items()},
            start_time=ended["start_micros"] * 1000,
        )
        if ended["is_error"]:
            span.set_status(self._api.StatusCode.ERROR)
        for child in ended["children"]:
            self.record(child, span)
        span.end(ended["end_micros"] * 1000)


def flush_in_worker() -> None:
    """A worker process is often killed, or ends without its exit handlers, so its spans cannot wait."""
    multiprocessing = sys.modules.get("multiprocessing")
    is_worker = os.getpid() != _IMPORTING_PROCESS or (multiprocessing and multiprocessing.parent_process())
    if not is_worker or not has_collector():
        return
    asyncio = sys.modules.get("asyncio")
    if loop := asyncio and asyncio._get_running_loop():
        # The loop serves others meanwhile, and `asyncio.run` waits for its executor. One that has shut down refuses.
        with contextlib.suppress(RuntimeError):
            loop.run_in_executor(None, flush_traces)
            return
    flush_traces()


def _attribute(value: Any) -> Any:
    """A number with many digits is read as a Decimal, which OpenTelemetry does not take."""
    return value if isinstance(value, (str, int, list)) else float(value)
