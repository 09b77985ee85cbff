"""Checks a column of a Spark DataFrame. It needs `outvet[spark]` on the driver and on the executors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, BooleanType, LongType, StringType, StructField, StructType

from ._contract import Contract
from ._errors import ParamsError, UsageError
from ._json import dumps, loads

__all__ = ["check_column"]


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
    for name in filter(None, (column, source_column)):
        if not isinstance(frame.select(name).schema[0].dataType, StringType):
            raise TypeError(f"the column `{name}` must hold strings")
    if output.lower() in map(str.lower, frame.columns):
        raise ValueError(f"there is a column `{output}` already; choose another `output`")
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
