"""Signals, threads, fork, pickles, imports and the command."""

import json
import multiprocessing
import pickle
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from support import BAD, FINDING, FINDINGS, GOOD, ROOT, Finding, Hang, Server, faults, python

import outvet
from outvet import Contract


def interruptible() -> None:
    """A job in the background of a shell inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_ctrl_c_stops_a_run_and_its_request(server: Server) -> None:
    server.script = [Hang()]
    code = f"""import outvet
try:
    outvet.Contract.load({str(FINDINGS)!r}).run("?", model="openai:m")
except KeyboardInterrupt:
    print(input())"""
    with python("-c", code, preexec_fn=interruptible) as child:
        assert server.hanging.wait(10)
        child.send_signal(signal.SIGINT)
        assert server.hung_up.wait(5)
        assert child.communicate("still here\n", 10) == ("still here\n", "")


def test_the_command(server: Server) -> None:
    with python("-m", "outvet", "check", FINDINGS, "--json") as child:
        assert json.loads(child.communicate(BAD)[0])["stage"] == "semantic" and child.returncode == 1
    server.script = [Hang()]
    with python("-m", "outvet", "run", FINDINGS, "?", "--model", "openai:m", preexec_fn=interruptible) as child:
        assert server.hanging.wait(10)
        child.send_signal(signal.SIGINT)
        assert child.wait(5) == -signal.SIGINT


def test_importing_brings_in_nothing_heavy() -> None:
    code = "import sys; before = set(sys.modules); import outvet; print(*set(sys.modules) - before)"
    with python("-S", "-c", code) as child:
        imported = {name.partition(".")[0] for name in child.communicate()[0].split()}
    assert imported - sys.stdlib_module_names == {"outvet"}
    assert not imported & {"asyncio", "json", "inspect", "dataclasses", "decimal"}


def test_other_threads_run_during_a_long_check() -> None:
    contract, reply = Contract.from_dict({"maxItems": 1}), json.dumps([FINDING] * 20_000)
    ticks, done = [], threading.Event()

    def tick() -> None:
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    # With so long an interval, only a call that lets go of the GIL lets the other thread in.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(30)
    try:
        threading.Thread(target=tick).start()
        deadline = time.monotonic() + 5
        ticks.clear()
        while not ticks and time.monotonic() < deadline:
            contract.check(reply)
        assert ticks
    finally:
        done.set()
        sys.setswitchinterval(interval)


def test_threads_share_a_contract() -> None:
    contract = Contract.from_model(list[Finding], rules=[lambda _: time.sleep(0.001)])

    def work(number: int) -> list[str]:
        reply = json.dumps([FINDING | {"title": str(number)}])
        values = [contract.check(reply).value or [], contract.run("?", client=lambda _: reply).value]
        return [value[0].title for value in values]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == [[str(number)] * 2 for number in range(64)]


@outvet.rule(at="$[*].title")
def not_shouted(title: str) -> bool:
    return not title.isupper()


def use(contract: Contract[Any]) -> tuple[Any, Any]:
    return contract.run("?", model="openai:m").value, contract.check_many([GOOD] * 200)[-1].value


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_of_fork_runs_after_its_parent_has(findings: Contract[Any]) -> None:
    contracts = [findings, Contract.from_model(list[Finding], rules=[not_shouted])]
    expected = [use(contract) for contract in contracts]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(use, contracts).get(20) == expected


def test_a_pickle_has_the_rules_model_and_settings() -> None:
    rules: list[Any] = [not_shouted, {"id": "two", "assert": "size(self) == 2"}]
    made = Contract.from_model(list[Finding], rules=rules, repairs="lenient")
    contract = pickle.loads(pickle.dumps(made))
    report = contract.check(BAD.replace("No owner", "NO").replace("]", ",]"))
    assert faults(report) == ["$ two", "$[0] list_Finding", "$[0].title not_shouted"]
    assert repr(contract) == "Contract(name='list_Finding', model=list_Finding, functions=['not_shouted'])"


def test_a_pickle_needs_no_file(tmp_path: Path) -> None:
    folder = shutil.copytree(ROOT / "examples/budget", tmp_path / "budget")
    made = Contract.load(folder / "allocation.yaml")
    shutil.rmtree(folder)
    contract, params = pickle.loads(pickle.dumps(made)), {"budget_limit": 1_000_000}
    assert (contract.name, contract.prompt(params=params)) == (made.name, made.prompt(params=params))
    reply = '{"weighted_categories": [{"name": "?", "weight": 1}]}'
    report = contract.check(reply, params=params)
    assert "$.weighted_categories[0].name vocabulary" in faults(report)
    assert report.to_dict() == made.check(reply, params=params).to_dict()
