"""Times one call after a long conversation, and whole conversations as they grow. `run.sh` sets up and calls it."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import shop

EARLIER_CALLS = 200
LENGTHS = [200, 2_000, 20_000]
CALL_PASSES = 200
GROWTH_PASSES = 3


def fastest(jobs: Sequence[Callable[[], object]], passes: int) -> list[float]:
    """Seconds of CPU time. The jobs take turns, and each keeps its best pass, since a shared machine only adds time."""
    best = [float("inf")] * len(jobs)
    for _ in range(passes):
        for index, job in enumerate(jobs):
            start = time.process_time()
            # It is freed off the clock, which spares `json.loads` the most.
            result = job()
            best[index] = min(best[index], time.process_time() - start)
            del result
    return best


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def one_call() -> None:
    """Every check reads the whole conversation anew. The rule starts at the oldest call, evidence at the newest."""
    messages = shop.conversation(EARLIER_CALLS, with_refunds=False)
    text = json.dumps(messages)
    rules = [shop.WITHIN_PAID, shop.SMALL]
    contracts = {"Rules": shop.contract(rules, []), "Rules and evidence": shop.contract(rules, [shop.KNOWN_ORDER])}
    orders = {"the oldest order": 0, "the newest order": EARLIER_CALLS - 1, "a made-up order (refused)": EARLIER_CALLS}
    labels = []
    jobs: list[Callable[[], object]] = [partial(json.loads, text)]
    for name, contract in contracts.items():
        for which, number in orders.items():
            labels.append(f"{name}, {which}")
            arguments = json.dumps({"order_id": shop.order_id(number), "amount": 50})
            for given in (messages, text):
                assert contract.check_call("refund", arguments, given).valid == (number < EARLIER_CALLS)
                jobs.append(partial(contract.check_call, "refund", arguments, given))
    loads, *checks = (f"{seconds * 1e6:,.0f}" for seconds in fastest(jobs, CALL_PASSES))
    table(
        [f"µs after {EARLIER_CALLS} calls ({len(text) // 1000} KB)", "From a list", "From JSON text"],
        [["`json.loads`", "", loads], *zip(labels, checks[::2], checks[1::2], strict=True)],
    )


def growth() -> None:
    conversations = [shop.conversation(length, with_refunds=True) for length in LENGTHS]
    contracts = {
        "A rule that reads `self`": shop.contract([shop.SMALL], []),
        "Evidence": shop.contract([], [shop.KNOWN_ORDER]),
        "A rule that scans `calls`": shop.contract([shop.WITHIN_PAID], []),
    }
    rows = []
    for name, contract in contracts.items():
        jobs = [partial(contract.check_calls, messages, all=True) for messages in conversations]
        for length, job in zip(LENGTHS, jobs, strict=True):
            assert sum(call.report.valid for call in job()) == length, f"{name} refuses some of {length} calls"
        rows.append([name, *(f"{seconds * 1e3:,.1f}" for seconds in fastest(jobs, GROWTH_PASSES))])
    table(["ms for every call of a conversation", *(f"{length:,} calls" for length in LENGTHS)], rows)


if __name__ == "__main__":
    one_call()
    growth()
