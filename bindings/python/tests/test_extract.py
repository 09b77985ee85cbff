import asyncio
import json
import signal
from decimal import Decimal
from urllib.error import HTTPError
from urllib.request import urlopen

import pydantic
import pytest
from support import KEY, LINES, RECEIPT, Fail, Hang, python, read_lines, read_receipt, receipt

import outvet
from outvet import Contract

# Each request of this API holds the document, which the scripted models read.
MODEL = "openai-chat:m"


@pytest.fixture
def receipts(server):
    server.script = [read_receipt]
    return Contract.from_dict(RECEIPT)


def statuses(extraction):
    return {record.id: record.status for record in extraction}


def test_a_folder_becomes_records_and_is_paid_for_once(receipts, server, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.txt").write_text(receipt("12345678901234567890.25"))
    (folder / "b.txt").write_text("")
    seen = []
    extraction = receipts.extract(folder, out=tmp_path / "out", model=MODEL, on_progress=seen.append)
    assert (extraction.accepted, extraction.review, extraction.failed, extraction.usage.input_tokens) == (1, 0, 1, 10)
    assert (seen[-1].accepted, seen[-1].failed) == (1, 1)
    first, second = extraction
    assert (first.id, first.value["total"]) == ("a.txt", Decimal("12345678901234567890.25"))
    assert [(field.path, field.evidence.start) for field in first.fields] == [("$.shop", 6), ("$.total", 19)]
    assert (second.status, second.value) == ("failed", None) and "empty" in second.error
    assert list(receipts.extract([folder], out=tmp_path / "out", model=MODEL)) == [first, second]
    assert len(server.requests) == 1
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_bad_documents_in_memory_fail_alone(receipts, tmp_path):
    page = f"<p>{receipt(3)}</p>".encode()
    pairs = [(1, receipt(2)), ("page.html", page), ("none", None), ("blank", " "), ("odd", "\ud800"), (1, receipt(4))]
    records = list(receipts.extract(iter(pairs), out=tmp_path, model=MODEL))
    assert [record.status for record in records] == ["accepted"] * 2 + ["failed"] * 4
    assert [record.value["total"] for record in records[:2]] == [2, 3]
    assert "same id" in records[-1].error


def test_a_second_model_that_disagrees_sends_the_field_to_review(receipts, tmp_path):
    documents = {"same": receipt(1), "other": receipt(2)}
    same, other = receipts.extract(documents, out=tmp_path, model=MODEL, second_models=["openai-chat:careless"])
    assert (same.status, other.status) == ("accepted", "review")
    assert [doubt.path for doubt in other.review] == ["$.total"]


def test_a_type_judges_each_reply_and_the_stored_ones_again(server, tmp_path):
    refused = {13}

    class Receipt(pydantic.BaseModel):
        shop: str
        total: float

        @pydantic.field_validator("total")
        @classmethod
        def is_known(cls, total):
            if total in refused:
                raise ValueError("No such total.")
            return total

    server.script = [read_receipt]
    contract = Contract.from_model(Receipt, evidence=[{"at": "$.total"}], attempts=2)
    documents = {str(total): receipt(total) for total in range(10, 30)}
    extraction = contract.extract(documents, out=tmp_path, model=MODEL)
    assert [record.id for record in extraction if record.status != "accepted"] == ["13"]
    assert sum("No such total." in json.dumps(request) for request in server.requests) == 1
    refused = {14}
    extraction = contract.extract(documents, out=tmp_path, model=MODEL)
    assert [record.id for record in extraction if record.status != "accepted"] == ["14"]
    assert len(server.requests) == len(documents) + 2


def test_a_default_needs_evidence_in_its_own_document(server, tmp_path):
    class Receipt(pydantic.BaseModel):
        total: float
        shop: str = "Kiosk"

    server.script = ['{"total": 5}']
    contract = Contract.from_model(Receipt, evidence=[{"at": "$.shop"}], attempts=1)
    extraction = contract.extract({"named": receipt(5), "unnamed": "Total: 5"}, out=tmp_path, model=MODEL)
    assert statuses(extraction) == {"named": "accepted", "unnamed": "failed"}


def test_a_rule_judges_the_whole_of_a_long_document(server, tmp_path):
    def fits(articles, context):
        return "There are too many." if len(articles) > context else None

    server.script = [read_lines]
    articles = [f"article-{number:04}" for number in range(1500)]
    contract = Contract.from_dict(LINES, rules=[fits])
    options = {"out": tmp_path, "model": MODEL, "context_tokens": 4000}
    [record] = contract.extract({"long": "\n".join(articles)}, context=1500, **options)
    assert record.value == articles and len(server.requests) > 1
    [record] = contract.extract({"long": "\n".join(articles)}, context=1499, **options)
    assert record.status == "failed" and "too many" in record.error


def test_calibrating_gives_a_threshold_or_the_labels_needed(receipts, tmp_path):
    totals = range(2, 62)
    documents = {total: receipt(total) for total in totals}
    extraction = receipts.extract(documents, out=tmp_path, model=MODEL)
    labels = {total: {"shop": "Kiosk", "total": total} for total in totals}
    too_few = outvet.calibrate(tmp_path, max_error=0.01, labels=labels)
    assert too_few.threshold is None and too_few.labels_needed > 0
    found = outvet.calibrate(tmp_path, max_error=0.2, labels=labels)
    assert (found.accepted, found.error, found.labelled_fields) == (1, 0, 120) and 0 < found.error_bound <= 0.2
    assert found.threshold <= min(field.score for record in extraction for field in record.fields)
    with pytest.raises(outvet.UsageError):
        outvet.calibrate(tmp_path, max_error=2)


def test_review_refuses_a_correction_that_python_has_not_seen(server, tmp_path):
    server.script = [read_receipt]
    contract = Contract.from_dict(RECEIPT, rules=[lambda value: value["total"] < 10])
    contract.extract({"a": receipt(2)}, out=tmp_path, model=MODEL)
    with python("-m", "outvet", "review", tmp_path, "--listen", "0", "--json") as child:
        try:
            url = json.loads(child.stdout.readline())["url"] + "/api/documents/0"
            version = json.load(urlopen(url))["version"]
            choice = {"version": version, "json": '{"shop": "Kiosk", "total": 99}'}
            with pytest.raises(HTTPError) as refused:
                urlopen(f"{url}/decision", json.dumps(choice).encode())
            assert "rules in Python" in refused.value.read().decode()
            urlopen(f"{url}/decision", json.dumps(choice | {"json": '{"shop": "Kiosk", "total": 2}'}).encode())
        finally:
            child.kill()
    [record] = contract.extract({"a": receipt(2)}, out=tmp_path, model=MODEL)
    assert (record.reviewed, record.value["total"]) == ("accepted", 2)


def test_an_exception_stops_it_and_leaves_the_last_results(receipts, tmp_path):
    def documents():
        yield "a", receipt(2)
        raise KeyError("gone")

    receipts.extract({"a": receipt(2), "b": receipt(3)}, out=tmp_path, model=MODEL)
    before = (tmp_path / "results.jsonl").read_text()
    with pytest.raises(KeyError):
        receipts.extract(documents(), out=tmp_path, model=MODEL)
    with pytest.raises(outvet.RuleError):
        Contract.from_dict(RECEIPT, rules=[lambda value: 1 / 0]).extract({"a": receipt(2)}, out=tmp_path, model=MODEL)
    assert (tmp_path / "results.jsonl").read_text() == before


def test_mistakes_are_raised(receipts, server, tmp_path):
    for inputs in (tmp_path / "absent", []):
        with pytest.raises(outvet.UsageError):
            receipts.extract(inputs, out=tmp_path, model=MODEL)
    with pytest.raises(outvet.UsageError, match="threshold"):
        receipts.extract({"a": "text"}, out=tmp_path, model=MODEL, threshold=2)
    with pytest.raises(TypeError, match="second_models"):
        receipts.extract({"a": "text"}, out=tmp_path, model=MODEL, second_model=MODEL)
    with pytest.raises(TypeError, match="pairs"):
        receipts.extract([{"id": "a", "text": "text"}], out=tmp_path, model=MODEL)
    assert not server.requests
    server.script = [Fail(401, f"Wrong key {KEY}")]
    with pytest.raises(outvet.ProviderError, match="401") as raised:
        receipts.extract({str(number): receipt(number) for number in range(50)}, out=tmp_path, model=MODEL)
    assert KEY not in str(raised.value)


def test_cancelling_closes_the_request_and_frees_the_folder(server, tmp_path):
    async def positive(value):
        await asyncio.sleep(0)
        return None if value["total"] > 0 else "It is not positive."

    async def cancel_and_repeat():
        task = asyncio.create_task(contract.aextract(documents, out=tmp_path, model=MODEL))
        assert await asyncio.to_thread(server.hanging.wait, 10)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await asyncio.to_thread(server.hung_up.wait, 5)
        return await contract.aextract(documents, out=tmp_path, model=MODEL)

    server.script = [Hang(), read_receipt]
    contract = Contract.from_dict(RECEIPT, rules=[positive])
    documents = {"a": receipt(2), "b": receipt(0)}
    assert statuses(asyncio.run(cancel_and_repeat())) == {"a": "accepted", "b": "failed"}


def test_ctrl_c_stops_it_and_keeps_what_has_arrived(server, tmp_path):
    server.script = [read_receipt, Hang(), read_receipt]
    code = f"""import outvet, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
contract = outvet.Contract.from_dict({RECEIPT!r})
documents = {dict(a=receipt(2), b=receipt(3))!r}
extract = lambda: contract.extract(documents, out={str(tmp_path)!r}, model="openai:m", concurrency=1)
try:
    extract()
except KeyboardInterrupt:
    print(extract().accepted)"""
    with python("-c", code) as child:
        assert server.hanging.wait(10)
        child.send_signal(signal.SIGINT)
        assert server.hung_up.wait(5)
        assert child.communicate(timeout=10) == ("2\n", "")
    assert len(server.requests) == 3
