import json
import re
from decimal import Decimal

import pytest
from support import BAD, GOOD, RECEIPT, ROOT, read_receipt, receipt

import outvet

MODEL = "openai-chat:m"
# A reply has 10 tokens in and 5 out, and costs 0.000002.
PRICES = {"m": {"input": 0.1, "output": Decimal("0.2")}}


def test_a_result_and_an_error_have_an_exact_cost(findings, server, tmp_path):
    file = tmp_path / "prices.yaml"
    file.write_text("m: {input: 0.1, output: 0.2}")
    for prices in (PRICES, file, str(file)):
        server.script = [BAD, GOOD]
        result = findings.run("Go.", model=MODEL, prices=prices, cost_budget=Decimal(1))
        assert [result.cost, result.attempts[0].cost] == [Decimal("0.000004"), Decimal("0.000002")]
    assert findings.run("Go.", model=MODEL).cost is None
    assert findings.run("Go.", model="openai-chat:other", prices=PRICES).cost == "unknown"
    server.script = [BAD]
    with pytest.raises(outvet.ExhaustedError) as caught:
        findings.run("Go.", model=MODEL, prices=PRICES)
    assert caught.value.cost == Decimal("0.000006")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cost_budget": 1}, "needs the prices of `openai-chat:m`"),
        ({"prices": PRICES, "cost_budget": 0}, "above 0"),
        ({"prices": PRICES, "cost_budget": -1}, "cannot be negative"),
        ({"prices": {"m": {"input": 1}}}, "`output` is missing"),
        ({"prices": "absent.yaml"}, "absent.yaml"),
        ({"requests_per_minute": 0}, "above 0"),
    ],
)
def test_a_mistake_is_refused_before_any_request(findings, server, options, words):
    with pytest.raises(outvet.UsageError, match=words):
        findings.run("Go.", model=MODEL, **options)
    assert not server.requests


def test_a_client_of_your_own_takes_no_budget_that_it_would_not_keep(findings):
    with pytest.raises((TypeError, outvet.UsageError), match="cost_budget|prices"):
        findings.run("Go.", client=lambda _: GOOD, prices=PRICES, cost_budget=1)


def test_calls_share_a_limit_across_contracts(findings, server):
    findings.run("Go.", model=MODEL, requests_per_minute=1)
    with pytest.raises(outvet.ExhaustedError, match="is spent"):
        outvet.Contract.from_dict(RECEIPT).run("Go.", model=MODEL, requests_per_minute=1, time_budget=0.2)
    assert len(server.requests) == 1


def test_an_extraction_stops_at_its_budget_and_goes_on(server, tmp_path):
    server.script = [read_receipt]
    documents = {str(total): receipt(total) for total in range(1, 4)}
    options = {"out": tmp_path, "model": MODEL, "prices": {"m": {"input": 0, "output": 2000}}}
    contract = outvet.Contract.from_dict(RECEIPT)
    with pytest.raises(outvet.BudgetError, match=r"after spending 0\.02"):
        contract.extract(documents, total_cost_budget=0.025, **options)
    extraction = contract.extract(documents, total_cost_budget=0.025, **options)
    assert [extraction.cost, *(record.cost for record in extraction)] == [Decimal("0.01")] * 4
    assert len(server.requests) == 3


def test_the_example_in_the_docs_runs(server, tmp_path, monkeypatch):
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/cost.md").read_text("utf-8"), re.M | re.S))
    (tmp_path / "prices.yaml").write_text(blocks["yaml"])
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks["python"].replace('"examples/', json.dumps(f"{ROOT}/examples/")[:-1]), names)
    assert names["result"].cost == Decimal("0.0000125")
