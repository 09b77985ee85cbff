"""The contract, which is the way in to everything else."""

from __future__ import annotations

import functools
import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from ._calls import Arguments, Messages, Tools, as_text, tools_in
from ._errors import ContractError, RuleError
from ._evidence import MARK
from ._extract import Document, Extractor, sort_inputs
from ._extraction import Extraction
from ._json import dumps, loads
from ._judge import Judge, Variants, params_as_json, sole_judge, with_params
from ._native import Handle, Pending, Report
from ._options import (
    ExtractOptions,
    Inputs,
    ModelSettings,
    Params,
    Path,
    Prompt,
    RunOptions,
    Settings,
    Sources,
    Vocabularies,
    accept,
    require_texts,
)
from ._records import CheckedCall, Event, Result
from ._rules import AnyRule, Rule, keywords_of, sort_rules
from ._run import Run
from ._waiting import Asynchronous, Blocking, Waiter

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._model import Model

T = TypeVar("T", covariant=True)
M = TypeVar("M")

# So many of a contract's lists keep the contract for their items.
_MOST_LISTS = 32
# So many lists of tools stay compiled.
_MOST_TOOL_LISTS = 16


class Contract(Generic[T]):
    """A schema and business rules. It is immutable: threads can share it, and it pickles.

    Make one with `load`, `from_dict` or `from_model`. Each takes `rules` to add (dicts as in a contract's file, or
    functions), and `vocabularies` from memory (name → rows).
    """

    _handle: Handle
    _settings: dict[str, Any]
    _rules: list[tuple[Rule, dict[str, Any]]]
    _model: Model | None
    _variants: Variants
    _is_native: bool
    _sole_judge: Model | None
    _for_items: Callable[[str], Contract[Any] | None]
    _with_tools: Callable[[str], Handle]
    # The definitions that `with_tools` was given, as JSON.
    _tools: str | None = None

    def __init__(self) -> None:
        raise TypeError("use Contract.load, Contract.from_dict or Contract.from_model")

    @overload
    @staticmethod
    def load(
        path: str | os.PathLike[str],
        *,
        model: type[M],
        rules: Iterable[AnyRule] = (),
        vocabularies: Vocabularies | None = None,
        **settings: Unpack[Settings],
    ) -> Contract[M]: ...

    @overload
    @staticmethod
    def load(
        path: str | os.PathLike[str],
        *,
        model: object = None,
        rules: Iterable[AnyRule] = (),
        vocabularies: Vocabularies | None = None,
        **settings: Unpack[Settings],
    ) -> Contract[Any]: ...

    @staticmethod
    def load(
        path: str | os.PathLike[str],
        *,
        model: object = None,
        rules: Iterable[AnyRule] = (),
        vocabularies: Vocabularies | None = None,
        **settings: Unpack[Settings],
    ) -> Contract[Any]:
        """Reads a contract, or a bare JSON Schema, from a YAML or JSON file.

        With `model`, a type as for `from_model`, a reply has to satisfy both, and values are instances of the type.
        """
        typed = None
        if model is not None:
            from ._model import Model

            typed = Model(model, is_beside_schema=True)
        return _open({"path": os.fspath(path)}, rules, vocabularies, accept(settings, Settings), typed)

    @staticmethod
    def from_dict(
        contract: Mapping[str, Any],
        *,
        rules: Iterable[AnyRule] = (),
        vocabularies: Vocabularies | None = None,
        **settings: Unpack[Settings],
    ) -> Contract[Any]:
        """Compiles a contract, or a bare JSON Schema. It can read no file."""
        if not isinstance(contract, Mapping):
            raise TypeError(f"a contract is a dict, not a {type(contract).__name__}")
        return _open({"text": dumps(contract)}, rules, vocabularies, accept(settings, Settings))

    @overload
    @staticmethod
    def from_model(
        model: type[M],
        *,
        rules: Iterable[AnyRule] = (),
        vocabularies: Vocabularies | None = None,
        **settings: Unpack[ModelSettings],
    ) -> Contract[M]: ...

    @overload
    @staticmethod
    def from_model(
        model: object,
        *,
        rules: Iterable[AnyRule] = (),
        vocabularies: Vocabularies | None = None,
        **settings: Unpack[ModelSettings],
    ) -> Contract[Any]: ...

    @staticmethod
    def from_model(
        model: object,
        *,
        rules: Iterable[AnyRule] = (),
        vocabularies: Vocabularies | None = None,
        **settings: Unpack[ModelSettings],
    ) -> Contract[Any]:
        """Derives a contract from a Pydantic model, a `TypeAdapter`, or any type that one takes.

        Values are instances of it, and its validators report like any other rule. `name`, `language`,
        `instructions`, `params`, `let`, `prose`, `evidence` and `tools` are the keys of a contract's file.
        """
        from ._model import Model

        typed = Model(model)
        given = accept(settings, ModelSettings)
        keys = {key: given.pop(key) for key in list(given) if key not in Settings.__annotations__}
        # With no file to declare them in, `{"entries": …, "fuzzy": …}` is taken here.
        declared = {name: entry for name, entry in (vocabularies or {}).items() if isinstance(entry, Mapping)}
        rows = {name: entry for name, entry in (vocabularies or {}).items() if name not in declared}
        written, functions = sort_rules(rules)
        document = {"outvet": 1, "vocabularies": declared, "schema": typed.schema, "rules": written, **keys}
        typed.has_rules = bool(functions) or _has_rules(document)
        return _open({"text": dumps(document), "name": typed.name}, functions, rows, given, typed)

    @property
    def name(self) -> str:
        return self._handle.name

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a contract's file, in JSON, that needs no other. A `UserWarning` names what it cannot hold."""
        import warnings

        keys = {key: value for key, value in self._settings.items() if key in ("attempts", "repairs")}
        if keys.get("repairs", "off") not in ("off", "strict", "safe", "lenient"):
            keys["repairs"] = keys["repairs"].split(",")
        if self._tools is not None:
            keys["tools"] = loads(self._tools)
        lost = [f"the rule `{rule.id}`" for rule, _ in self._rules] + (self._model.unsaved if self._model else [])
        lost += [f"the setting `{key}`" for key in self._settings if key not in keys]
        if lost:
            warnings.warn(f"the file may accept what this contract refuses: it lacks {', '.join(lost)}", stacklevel=2)
        text = loads(self._handle.derive(dumps({"saved": keys})))
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)

    def prompt(self, *, params: Params | None = None) -> str:
        """The system prompt: instructions, hints and this request's limits."""
        return self._bound(params).prompt()

    def check(
        self,
        reply: str,
        *,
        params: Params | None = None,
        sources: Sources | None = None,
        context: Any = None,
        messages: Messages | None = None,
        approved: bool = False,
    ) -> Report[T]:
        """Checks a reply's syntax, schema and meaning. The report has a value only if all three pass.

        `sources` has what the contract's evidence is looked for in: a text for `input`, or names and their texts.
        `messages` is the conversation before the reply. `approved` says that a person has approved the reply.
        """
        is_plain = params is None and sources is None and messages is None and approved is False
        handle = self._handle if is_plain else self._for_reply(params, sources, messages, approved)
        if self._is_native:
            return handle.check(reply)
        # `Judge.check` does the same, but making a judge takes a tenth of the time of an ordinary reply.
        if model := self._sole_judge:
            begun = model.begin_check(handle, reply, params if context is None else context)
        else:
            begun = handle.begin_check(reply)
        if not isinstance(begun, Pending):
            return begun
        with Blocking() as waiter:
            return waiter.finish(self._judge(params, context, waiter, handle).resume(reply, begun))

    async def acheck(
        self,
        reply: str,
        *,
        params: Params | None = None,
        sources: Sources | None = None,
        context: Any = None,
        messages: Messages | None = None,
        approved: bool = False,
    ) -> Report[T]:
        """As `check`, with async rules awaited on the running event loop."""
        handle = self._for_reply(params, sources, messages, approved)
        if self._is_native:
            return handle.check(reply)
        return await self._judge(params, context, Asynchronous(), handle).check(reply)

    def check_call(
        self,
        name: str,
        arguments: Arguments,
        messages: Messages,
        *,
        tools: Tools | None = None,
        params: Params | None = None,
        sources: Sources | None = None,
        approved: bool = False,
    ) -> Report[Any]:
        """Checks a call of a tool. If the report is valid, the tool may run with its `value` as the arguments.

        `messages` is what came before the call. `approved` says that a person has approved these arguments.
        """
        handle = self._for_calls(messages, tools, params, sources, approved)
        return handle.check_call(name, as_text(arguments), messages)

    def check_calls(
        self,
        messages: Messages,
        *,
        all: bool = False,
        tools: Tools | None = None,
        params: Params | None = None,
        sources: Sources | None = None,
        approved: bool = False,
    ) -> list[CheckedCall]:
        """Checks the calls of the assistant's last turn, or with `all` every call, each against what precedes it."""
        calls = self._for_calls(messages, tools, params, sources, approved).check_calls(messages, all)
        return [CheckedCall(message=index, id=id, name=name, report=report) for index, id, name, report in calls]

    def with_tools(self, tools: Tools) -> Contract[T]:
        """The same contract with these definitions of tools, in any provider's form, in place of those that it had."""
        definitions = as_text(tools)
        contract: Contract[T] = Contract.__new__(Contract)
        vars(contract).update(vars(self), _handle=self._with_tools(definitions), _tools=definitions)
        return contract

    def check_many(
        self,
        replies: Iterable[str],
        *,
        params: Params | None = None,
        sources: Sources | None = None,
        context: Any = None,
    ) -> list[Report[T]]:
        """A report for each reply, in order. Without a model or Python rules, it uses every core."""
        if isinstance(replies, (str, bytes)):
            raise TypeError("check_many takes a list of replies; for one, use check")
        handle = self._bound(params, sources)
        if self._is_native:
            return handle.check_many(list(replies))
        with Blocking() as waiter:
            judge = self._judge(params, context, waiter, handle)
            return [waiter.finish(judge.check(reply)) for reply in replies]

    def run(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Result[T]:
        """Asks a model, and feeds its faults back, until a reply is valid. Otherwise it raises a `RunError`.

        `model` is `PROVIDER:NAME`. `client` is an OpenAI or Anthropic client of your own, or a function.
        """
        with Blocking() as waiter, self._start(prompt, options, waiter) as run:
            return waiter.finish(run.result())

    async def arun(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Result[T]:
        """As `run`, for asyncio. Cancelling the task stops the request."""
        with self._start(prompt, options, Asynchronous()) as run:
            return await run.result()

    def stream(self, prompt: Prompt, **options: Unpack[RunOptions]) -> Generator[Event[T], None, None]:
        """As `run`, with events for display on the way. The last has the `result`. Closing it stops the request."""
        with Blocking() as waiter, self._start(prompt, options, waiter, stream=True) as run:
            try:
                while (event := waiter.finish(run.event())).result is None:
                    yield event
            finally:
                waiter.finish(run.close())
        yield event

    async def astream(self, prompt: Prompt, **options: Unpack[RunOptions]) -> AsyncGenerator[Event[T], None]:
        """As `stream`, for asyncio."""
        with self._start(prompt, options, Asynchronous(), stream=True) as run:
            try:
                while (event := await run.event()).result is None:
                    yield event
            finally:
                await run.close()
        yield event

    def extract(self, inputs: Inputs, *, out: Path, **options: Unpack[ExtractOptions]) -> Extraction:
        """Runs the contract over many documents, and writes the results to the folder `out`.

        `inputs` is paths of files and folders, or ids and their documents: a dict, or pairs. A second call does only
        what is missing or has changed.
        """
        accepted = accept(options, ExtractOptions)
        with Blocking() as waiter:
            return waiter.finish(self._extractor(sort_inputs(inputs), os.fspath(out), accepted, waiter).finish())

    async def aextract(self, inputs: Inputs, *, out: Path, **options: Unpack[ExtractOptions]) -> Extraction:
        """As `extract`, for asyncio. Cancelling the task stops the requests."""
        accepted = accept(options, ExtractOptions)
        return await self._extractor(sort_inputs(inputs), os.fspath(out), accepted, Asynchronous()).finish()

    def __repr__(self) -> str:
        model = f", model={self._model.name}" if self._model else ""
        functions = f", functions={[rule.id for rule, _ in self._rules]}" if self._rules else ""
        return f"Contract(name={self.name!r}{model}{functions})"

    def __getstate__(self) -> tuple[Any, ...]:
        rules = [rule for rule, _ in self._rules]
        model = (self._model.given, self._model.is_beside_schema) if self._model else (None,)
        settings = self._settings if self._tools is None else self._settings | {"tools": self._tools}
        return self._handle.portable(), settings, rules, *model

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        origin, settings, rules, model, *beside = state
        if model is not None:
            from ._model import Model

            model = Model(model, *beside)
            model.has_rules = model.is_beside_schema or bool(rules) or _has_rules(loads(loads(origin)["text"]))
        tools = settings.get("tools")
        self._assemble(Handle(origin), {key: settings[key] for key in settings if key != "tools"}, rules, model)
        if tools is not None:
            self._handle = self._handle.with_tools(tools)
            self._tools = tools

    def _assemble(self, handle: Handle, settings: dict[str, Any], rules: list[Rule], model: Model | None) -> None:
        if model:
            model.has_evidence = handle.has_evidence
        self._variants = Variants(handle, settings, rules, model)
        handle = handle.with_settings(dumps(settings))
        for rule in rules:
            handle = handle.with_rule(rule.id, rule.at, False)
        self._handle = handle.with_rule(model.name, "$", True) if model else handle
        self._settings = settings
        self._model = model
        self._is_native = not rules and not model
        self._sole_judge = sole_judge(model, rules)
        self._rules = [(rule, keywords_of(rule.function)) for rule in rules]
        self._with_tools = functools.lru_cache(_MOST_TOOL_LISTS)(functools.partial(_with_tools, self._handle))
        self._for_items = functools.lru_cache(_MOST_LISTS)(
            functools.partial(_for_items, handle, settings, rules, model)
        )

    def _bound(self, params: Params | None, sources: Sources | None = None, **settings: Any) -> Handle:
        return self._bind(self._handle, params, sources, settings)

    def _for_reply(
        self, params: Params | None, sources: Sources | None, messages: Messages | None, approved: bool
    ) -> Handle:
        handle = self._bind(self._handle, params, sources, _approval(approved))
        return handle if messages is None else handle.with_conversation(messages)

    def _for_calls(
        self, messages: Messages, tools: Tools | None, params: Params | None, sources: Sources | None, approved: bool
    ) -> Handle:
        if tools is None and self._wants_tools:
            tools = tools_in(messages)
        handle = self._handle if tools is None else self._with_tools(as_text(tools))
        return self._bind(handle, params, sources, _approval(approved))

    @property
    def _wants_tools(self) -> bool:
        return self._tools is None and self._handle.takes_tools_from_request

    def _bind(self, handle: Handle, params: Params | None, sources: Sources | None, settings: dict[str, Any]) -> Handle:
        if sources is not None:
            handle = handle.with_sources(dumps(require_texts(sources)))
        if self._is_native and params is not None:
            return handle.with_settings(dumps(settings | {"params": params}))
        return with_params(handle.with_settings(dumps(settings)) if settings else handle, params)

    def _judge(self, params: Params | None, context: Any, waiter: Waiter, handle: Handle) -> Judge:
        return Judge(self._rules, self._model, self._variants, params, context, waiter, handle)

    def _start(self, prompt: Prompt, given: RunOptions, waiter: Waiter, stream: bool = False) -> Run:
        options = accept(given, RunOptions)
        params = options.pop("params", None)
        settings = {name: options.pop(name) for name in ("attempts", "instructions") if name in options}
        context = options.pop("context", None)
        judge_for = functools.partial(self._judge, params, context, waiter)
        check_item = functools.partial(self._check_item, params, context, waiter) if stream else None
        return Run(self._bound(params, **settings), judge_for, waiter, prompt, options, check_item)

    def _extractor(
        self, inputs: list[str] | Iterator[Document], out: str | None, given: Mapping[str, Any], waiter: Waiter
    ) -> Extractor:
        options = dict(given)
        params = options.pop("params", None)
        settings = {name: options.pop(name) for name in ("attempts", "instructions") if name in options}
        judge_for = functools.partial(self._judge, params, options.pop("context", None), waiter)
        options["params"] = loads(params_as_json(self._handle, params))
        options["repairs"] = self._settings.get("repairs")
        options["has_rules"] = not self._is_native
        return Extractor(self._bound(params, **settings), judge_for, waiter, inputs, out, options)

    async def _check_item(
        self, params: Params | None, context: Any, waiter: Waiter, whole: Handle, path: str, item: Any
    ) -> Any:
        contract = self._for_items(path.rpartition("[")[0])
        if contract is None:
            return None
        judge = contract._judge(params, context, waiter, contract._bound(params).with_sources_of(whole))
        try:
            return (await judge.check(dumps([item]))).value
        except RuleError:
            # The check of the whole reply raises it, unless the reply fails anyway.
            return None


def _approval(approved: bool) -> dict[str, Any]:
    # A person's answer "no" is true to Python.
    if not isinstance(approved, bool):
        raise TypeError(f"`approved` must be True or False, not a {type(approved).__name__}")
    return {"approved": True} if approved else {}


def _with_tools(handle: Handle, definitions: str) -> Handle:
    import warnings

    with_tools = handle.with_tools(definitions)
    known = handle.warnings()
    for warning in with_tools.warnings():
        if warning not in known:
            warnings.warn(warning, stacklevel=3)
    return with_tools


def _for_items(
    handle: Handle, settings: dict[str, Any], rules: list[Rule], model: Model | None, path: str
) -> Contract[Any] | None:
    """The contract for a list of one item of the list at `path`, if such an item can be checked by itself."""
    found = loads(handle.derive(dumps({"items": {"path": path, "functions": [rule.at for rule in rules]}})))
    typed = model.of_items(found["keys"]) if found and model else None
    if not found or (model and not typed):
        return None
    moved = [Rule(rule.function, at=at, id=rule.id) for rule, at in zip(rules, found["functions"], strict=True) if at]
    contract: Contract[Any] = Contract.__new__(Contract)
    try:
        contract._assemble(Handle(found["origin"]), settings | {"provider": None}, moved, typed)
    except ContractError:
        return None
    return contract


def _open(
    origin: dict[str, Any],
    rules: Iterable[AnyRule],
    vocabularies: Vocabularies | None,
    settings: dict[str, Any],
    model: Model | None = None,
) -> Contract[Any]:
    import warnings

    rows = {name: _rows(name, entries) for name, entries in dict(vocabularies or {}).items()}
    handle = Handle(dumps(origin | {"vocabularies": rows}))
    written, functions = sort_rules(rules)
    if written:
        handle = _with_written_rules(handle, written)
    # What a model's schema leaves unchecked, such as the format `path`, the model checks.
    for warning in handle.warnings():
        if (
            not model
            or model.is_beside_schema
            or not any(kind in warning for kind in ("unknown format", "unknown schema keyword", "accept anything"))
        ):
            warnings.warn(warning, stacklevel=3)
    if not isinstance(settings.get("repairs", ""), str):
        settings["repairs"] = ",".join(settings["repairs"]) or "off"
    contract: Contract[Any] = Contract.__new__(Contract)
    contract._assemble(handle, settings, functions, model)
    return contract


def _has_rules(document: dict[str, Any]) -> bool:
    """Whether a contract asks for more than its schema does by itself."""
    schema = dumps(document["schema"])
    return any(map(document.get, ("rules", "prose", "evidence"))) or '"x-vocabulary"' in schema or f'"{MARK}"' in schema


def _rows(name: str, entries: Iterable[Any]) -> list[Any]:
    if isinstance(entries, (str, bytes, Mapping)):
        raise TypeError(f"the vocabulary `{name}` must be a list of names, or of dicts with `name`")
    return list(entries)


def _with_written_rules(handle: Handle, rules: list[Mapping[str, Any]]) -> Handle:
    origin = loads(handle.portable())
    document = loads(origin["text"])
    if not isinstance(document, dict) or "outvet" not in document:
        document = {"outvet": 1, "schema": document}
    document["rules"] = [*(document.get("rules") or ()), *rules]
    return Handle(dumps(origin | {"text": dumps(document)}))
