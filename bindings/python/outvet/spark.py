"""Checks a column of a Spark DataFrame, or extracts from one. The driver and the executors need `outvet[spark]`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, BooleanType, DoubleType, LongType, StringType, StructField, StructType

from ._contract import Contract
from ._errors import ParamsError, UsageError
from ._extract import Document
from ._json import dumps, loads
from ._options import ColumnOptions, Credentials, accept
from ._waiting import Blocking

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["check_column", "extract_column"]


def _struct(**fields: Any) -> StructType:
    return StructType([StructField(name, kind) for name, kind in fields.items()])


_TEXT = StringType()
_ISSUE = _struct(
    stage=_TEXT, path=_TEXT, type=_TEXT, rule=_TEXT, message=_TEXT, suggestions=ArrayType(_TEXT), position=LongType()
)
_SPAN = _struct(path=_TEXT, source=_TEXT, start=LongType(), end=LongType(), text=_TEXT)
_REPORT = _struct(
    valid=BooleanType(),
    stage=_TEXT,
    value=_TEXT,
    errors=ArrayType(_ISSUE),
    warnings=ArrayType(_ISSUE),
    repairs=ArrayType(_struct(type=_TEXT, path=_TEXT)),
    feedback=_TEXT,
)
_USAGE = _struct(**dict.fromkeys(("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens"), LongType()))
_RECORD = _struct(
    status=_TEXT,
    value=_TEXT,
    fields=ArrayType(_struct(path=_TEXT, score=DoubleType(), evidence=_SPAN)),
    review=ArrayType(_struct(path=_TEXT, reason=_TEXT)),
    usage=_USAGE,
    error=_TEXT,
)


def check_column(
    frame: DataFrame,
    contract: Contract[Any],
    column: str = "reply",
    *,
    params: Mapping[str, Any] | None = None,
    params_column: str | None = None,
    source_column: str | None = None,
    output: str = "report",
) -> DataFrame:
    """`frame` with one more column, `output`, which holds each row's report. `value` in it is JSON text.

    `params_column` holds a row's own parameters, as a struct, a map or JSON text. They go over `params`.
    `source_column` holds a row's source `input`, and the reports then have `evidence`.
    """
    _require_columns(frame, [column, source_column], output)
    if source_column is None and contract._handle.has_evidence:
        raise UsageError("the contract asks for evidence; name the column that holds the source in `source_column`")
    shared = dict(params or {})
    kind = _REPORT if source_column is None else StructType([*_REPORT, StructField("evidence", ArrayType(_SPAN))])
    source = functions.lit("") if source_column is None else functions.col(source_column)
    if params_column is None:
        # A missing parameter fails here, and not once for each row.
        contract.prompt(params=shared or None)
        own = functions.lit(None).cast(_TEXT)
    elif isinstance(frame.select(params_column).schema[0].dataType, StringType):
        own = functions.col(params_column)
    else:
        own = functions.to_json(params_column)

    def check(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        for batch in batches:
            *kept, replies, sources, own_params = batch.columns
            texts = [each.cast(pyarrow.large_binary()).to_pylist() for each in (replies, sources)]
            rows = zip(*texts, own_params.to_pylist(), strict=True)
            # Spark gives each task one core, so `check_many` would only crowd the other tasks.
            reports = pyarrow.array([_report(contract, shared, *row) for row in rows], to_arrow_type(kind))
            yield pyarrow.RecordBatch.from_arrays([*kept, reports], [*batch.schema.names[:-3], output])

    added = [functions.col(column).alias("_outvet_reply"), source.alias("_outvet_source"), own.alias("_outvet_params")]
    widened = frame.select("*", *added)
    return widened.mapInArrow(check, StructType([*frame.schema, StructField(output, kind)]))


def extract_column(
    frame: DataFrame,
    contract: Contract[Any],
    column: str = "text",
    *,
    output: str = "extraction",
    **options: Unpack[ColumnOptions],
) -> DataFrame:
    """`frame` with one more column, `output`, which holds what a model extracts from each row's document.

    `value` in it is JSON text. `concurrency` is for each task. Each executor reads its keys from its own environment.
    Spark asks the model again whenever it computes a row again, so write the result out before you query it.
    """
    _require_columns(frame, [column], output)
    for name in options.keys() & Credentials.__annotations__.keys():
        raise UsageError(f"`{name}` would travel in Spark's plan; set the key in the executors' environment instead")
    accepted = accept(options, ColumnOptions)
    # A missing parameter fails here, and not in each task.
    contract.prompt(params=accepted.get("params"))

    def extract(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        for batch in batches:
            *kept, cells = batch.columns
            texts = cells.cast(pyarrow.large_binary())
            documents = (_document(str(row), text.as_py()) for row, text in enumerate(texts))
            with Blocking() as waiter:
                extractor = contract._extractor(documents, None, accepted, waiter)
                waiter.finish(extractor.finish())
            records = pyarrow.array([_row(record) for record in extractor.records], to_arrow_type(_RECORD))
            yield pyarrow.RecordBatch.from_arrays([*kept, records], [*batch.schema.names[:-1], output])

    widened = frame.select("*", functions.col(column).alias("_outvet_document"))
    return widened.mapInArrow(extract, StructType([*frame.schema, StructField(output, _RECORD)]))


def _require_columns(frame: DataFrame, texts: list[str | None], output: str) -> None:
    for name in filter(None, texts):
        if not isinstance(frame.select(name).schema[0].dataType, StringType):
            raise TypeError(f"the column `{name}` must hold strings")
    if output.lower() in map(str.lower, frame.columns):
        raise ValueError(f"there is a column `{output}` already; choose another `output`")


def _document(id: str, cell: bytes | None) -> Document:
    if cell is None:
        return {"id": id, "error": "the document is null"}
    try:
        return {"id": id, "text": cell.decode()}
    except UnicodeDecodeError:
        return {"id": id, "error": "the document is not UTF-8 text"}


def _row(record: dict[str, Any]) -> dict[str, Any]:
    return record | {
        "value": dumps(record["value"]) if "value" in record else None,
        "fields": [field | {"score": float(field["score"])} for field in record["fields"]],
        "usage": dict.fromkeys(_USAGE.names, 0) | record["usage"],
    }


def _report(
    contract: Contract[Any], shared: dict[str, Any], reply: bytes | None, source: bytes | None, own: str | None
) -> dict[str, Any]:
    if reply is None:
        return _unreadable("no_reply", "the reply is null")
    if source is None:
        return _unreadable("sources", "the source is null")
    try:
        text = reply.decode()
        sources = source.decode() if contract._handle.has_evidence else None
    except UnicodeDecodeError as error:
        return _unreadable("not_utf8", f"the {'reply' if error.object == reply else 'source'} is not UTF-8 text")
    try:
        params = {**shared, **loads(own)} if own else shared
    except (ValueError, TypeError, RecursionError):
        return _unreadable("params", "the parameters must be a JSON object of names and values")
    try:
        report = contract.check(text, params=params or None, sources=sources)
    except UsageError as error:
        return _unreadable("params" if isinstance(error, ParamsError) else "sources", str(error))
    return report.to_dict() | {"value": dumps(report.json) if report.valid else None}


def _unreadable(kind: str, message: str) -> dict[str, Any]:
    error = {"stage": "input", "path": "$", "type": kind, "message": message, "suggestions": []}
    return {"valid": False, "stage": "input", "errors": [error], "warnings": [], "repairs": []}
