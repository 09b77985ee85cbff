"""Real PySpark, with two executors in processes of their own."""

import json
import os
import re
import shutil
import sys
import threading
import time
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession
from support import KEY, LINES, RECEIPT, read_lines, read_receipt, receipt

import outvet
from outvet.spark import check_column, extract_column

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not shutil.which("java") and "CI" not in os.environ:
        pytest.skip("Spark needs Java 17 or later")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("OPENAI_API_KEY", KEY)
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(ROOT / "bindings/python"))
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
        builder = builder.config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("spark")))
        session = builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", "16").getOrCreate()
        yield session
        session.stop()


def test_executors_give_the_reports_of_the_library(spark):
    def where(value):
        return outvet.Violation(str(os.getpid()), warning=True)

    cities = {"cities": [{"name": "New York", "aliases": ["NYC"]}]}
    schema = {"properties": {"city": {"type": "string", "x-vocabulary": "cities"}, "count": {"type": "integer"}}}
    document = {"outvet": 1, "params": {"most": {"type": "integer"}}, "schema": {"type": "object", **schema}}
    rules = [{"id": "fits", "assert": "self.count <= params.most"}, where]
    contract = outvet.Contract.from_dict(document, rules=rules, vocabularies=cities)
    rows = [(n, json.dumps({"city": "nyc", "count": n % 10}), (5,) if n % 2 else None) for n in range(100)]
    rows += [(100, None, None), (101, '{"city": "Ne', None), (102, '{"count": -123456789012345678901234567890}', None)]
    frame = spark.createDataFrame(rows, "id int, text string, own struct<most: int>").repartition(4)
    checked = check_column(frame, contract, "text", params={"most": 7}, params_column="own")
    assert checked.columns == ["id", "text", "own", "report"]
    reports = {row.id: row.report for row in checked.collect()}
    assert len(reports) == len(rows)
    assert reports.pop(100).errors[0].type == "no_reply"
    for number, report in reports.items():
        own = contract.check(rows[number][1], params={"most": 5 if rows[number][2] else 7})
        assert (report.valid, report.stage, report.feedback) == (own.valid, own.stage, own.feedback)
        assert (report.value and json.loads(report.value)) == own.value
    assert sum(report.valid for report in reports.values()) == 71
    assert str(os.getpid()) not in {warning.message for report in reports.values() for warning in report.warnings}
    with pytest.raises(outvet.ParamsError):
        check_column(frame, contract, "text")
    with pytest.raises(TypeError, match="strings"):
        check_column(frame, contract, "id")


def test_each_row_has_its_own_source(spark):
    contract = outvet.Contract.from_dict({"type": "string", "x-evidence": True})
    frame = spark.createDataFrame([('"Pen"', page) for page in ("A pen", "Ink", None)], "reply string, page string")
    found, missed, absent = [row.report for row in check_column(frame, contract, source_column="page").collect()]
    assert found.valid and found.evidence[0].start == 2
    assert [report.errors[0].type for report in (missed, absent)] == ["no_evidence", "sources"]
    with pytest.raises(outvet.UsageError, match="source_column"):
        check_column(frame, contract)


def test_the_example_of_the_manual(spark, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"spark": spark}
    exec(re.search(r"```python\n(.*?)```", Path("docs/audit.md").read_text(), re.S)[1], names)
    assert names["checked"].where("report.valid").count() > 0
    assert names["checked"].where("not report.valid").count() > 0


def test_executors_extract_from_a_column(spark, server, capfd):
    def not_seven(value):
        return "It is seven." if value["total"] == 7 else None

    room = threading.Semaphore(3)
    overflows = []

    def slowly(request):
        if not room.acquire(blocking=False):
            overflows.append(request)
        time.sleep(0.02)
        room.release()
        return read_receipt(request)

    server.script = [slowly]
    options = {"model": "openai:m", "base_url": f"{server.url}/v1", "attempts": 1}
    contract = outvet.Contract.from_dict(RECEIPT, rules=[not_seven])
    rows = [(n, receipt(n)) for n in range(2, 40)] + [(40, None), (41, ""), (42, " \n")]
    frame = spark.createDataFrame(rows, "id int, text string")
    extracted = extract_column(frame.coalesce(1), contract, concurrency=3, **options)
    assert extracted.columns == ["id", "text", "extraction"]
    records = {row.id: row.extraction for row in extracted.collect()}
    assert [number for number, record in records.items() if record.status != "accepted"] == [7, 40, 41, 42]
    assert "It is seven." in records[7].error and "null" in records[40].error and "empty" in records[41].error
    assert all(json.loads(record.value)["total"] == number for number, record in records.items() if record.value)
    assert (records[12].fields[1].evidence.text, records[12].usage.input_tokens) == ("12", 10)
    assert len(server.requests) == 38 and not overflows
    assert server.requests[0]["headers"]["authorization"] == f"Bearer {KEY}"

    doubted = extract_column(frame.where("id = 5"), contract, second_models=["openai:careless"], **options).first()
    assert (doubted.extraction.status, doubted.extraction.review[0].path) == ("review", "$.total")

    server.script = [read_lines]
    articles = [f"article-{number:04}" for number in range(1500)]
    long = spark.createDataFrame([("\n".join(articles),)], "text string")
    joined = extract_column(long, outvet.Contract.from_dict(LINES), context_tokens=4000, **options).first()
    assert json.loads(joined.extraction.value) == articles and joined.extraction.usage.input_tokens > 10

    extracted.explain(extended=True)
    assert KEY not in "".join(capfd.readouterr())
    with pytest.raises(outvet.UsageError, match="environment"):
        extract_column(frame, contract, api_key=KEY)

    # The manual's example is only planned, since it names no address.
    names = {"outvet": outvet, "documents": frame, "contract": contract}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/audit.md").read_text(), re.S)[1], names)
    assert names["table"].columns == ["id", "status", "value"]
