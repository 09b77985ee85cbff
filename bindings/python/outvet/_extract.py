"""Follows an extraction step by step, doing what only Python can: documents from memory, rules and callbacks."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from . import _clients, _tokens
from ._errors import UsageError, from_failure
from ._extraction import Extraction, Progress
from ._json import dumps, loads
from ._judge import Judge
from ._native import Handle, sites_in
from ._options import Inputs, require_texts
from ._records import Usage, cost_in
from ._run import check_types
from ._trace import Trace, flush_in_worker
from ._waiting import Waiter

# A document as the native half takes it: `id`, and one of `text`, `data` in base64, or `error`.
Document = dict[str, str]

# These options are the extraction's own. The rest are those of each run.
_OWN = ("second_models", "concurrency", "threshold", "context_tokens", "total_cost_budget", "field", "id", "encoding")
_ABOUT_THE_CONTRACT = ("params", "repairs", "has_rules")


class Extractor:
    """`inputs` is a list of paths, or an iterator of documents. Without `out`, the records are kept in `records`."""

    def __init__(
        self,
        handle: Handle,
        judge_for: Callable[[Handle], Judge],
        waiter: Waiter,
        inputs: list[str] | Iterator[Document],
        out: str | None,
        options: dict[str, Any],
    ) -> None:
        self.records: list[dict[str, Any]] = []
        self._judge_for = judge_for
        self._waiter = waiter
        self._documents = iter(()) if isinstance(inputs, list) else inputs
        # The working directory may change before the records are read.
        self._out = None if out is None else os.path.abspath(out)
        self._on_progress = options.pop("on_progress", None)
        check_types(options, on_progress=self._on_progress)
        if _clients.take_script(options):
            raise TypeError(
                "an extraction takes the name of a model; test its contract with `run` and a scripted model"
            )
        if isinstance(options.get("second_models"), str):
            raise TypeError("`second_models` must be a list of names")
        sources = require_texts(options.pop("sources", None))
        self._handle = handle if sources is None else handle.with_sources(dumps(sources))
        self._plan = {name: options.pop(name) for name in _OWN + _ABOUT_THE_CONTRACT if name in options}
        self._plan |= {"paths": inputs if isinstance(inputs, list) else None, "out": self._out, "run": options}
        self._plan["report_progress"] = self._on_progress is not None

    async def finish(self) -> Extraction:
        """However it ends, the requests have stopped and the folder is free."""
        trace = Trace()
        self._tokens = _tokens.register(self._plan["run"], self._waiter)
        self._plan["run"] |= trace.options()
        job = self._handle.extract(dumps(self._plan))
        try:
            while True:
                text = await self._waiter.step(job)
                step = loads(text)
                match step["type"]:
                    case "document":
                        job.answer(dumps({"document": next(self._documents, None)}))
                    case "judge":
                        judge = self._judge_for(self._handle.with_conversation([_turn(step["text"])]))
                        job.answer(f'{{"verdicts":{await judge.verdicts(sites_in(text))}}}')
                    case "progress":
                        await self._waiter.settle(self._on_progress(Progress(**step["counts"])))
                    case "record":
                        self.records.append(step["record"])
                    case "span":
                        trace.record(step["span"])
                    case "extracted":
                        return Extraction(
                            out=self._out, **step["counts"], usage=Usage(**step["usage"]), **cost_in(step)
                        )
                    case "failure":
                        raise from_failure(step["failure"])
        finally:
            job.cancel()
            # A job that has ended gives this step for ever.
            while loads(await self._waiter.step(job))["type"] != "failure":
                pass
            flush_in_worker()


def _turn(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}


def sort_inputs(inputs: Inputs) -> list[str] | Iterator[Document]:
    """The first item tells paths from documents. Documents are taken only as they are needed."""
    if isinstance(inputs, (str, os.PathLike)):
        return [os.fspath(inputs)]
    items: Iterable[Any] = inputs.items() if isinstance(inputs, Mapping) else inputs
    rest = iter(items)
    first = list(itertools.islice(rest, 1))
    if not first:
        raise UsageError("there is no document to extract from")
    if isinstance(first[0], (str, os.PathLike)):
        return [os.fspath(path) for path in itertools.chain(first, rest)]
    return map(_document, itertools.chain(first, rest))


def _document(pair: Any) -> Document:
    if not isinstance(pair, (tuple, list)) or len(pair) != 2 or not isinstance(pair[0], (str, int)):
        raise TypeError("the inputs must all be paths, or all be pairs of an id and a text or bytes")
    name = str(pair[0])
    content = pair[1]
    if isinstance(content, (bytes, bytearray)):
        import base64

        return {"id": name, "data": base64.b64encode(content).decode()}
    if not isinstance(content, str):
        return {"id": name, "error": f"the document is a {type(content).__name__}, and not a text or bytes"}
    try:
        content.encode()
    except UnicodeEncodeError:
        return {"id": name, "error": "the text has a lone surrogate"}
    return {"id": name, "text": content}
