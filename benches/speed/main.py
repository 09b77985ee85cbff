"""Runs the parts of the speed benchmark, and prints their tables. `run.sh` sets up and calls it."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import chart
import inputs

HERE = Path(__file__).parent
FINDINGS = inputs.CONTRACTS["findings"]
PASSES = 5
# A check is timed for milliseconds, so it takes more passes for every row to meet a quiet moment.
CHECK_PASSES = 20
RATIOS = [
    ("msgspec", "outvet, Rust verdict"),
    ("JSON.parse + ajv", "outvet, Rust verdict"),
    ("serde_json + jsonschema", "outvet, Rust verdict"),
    ("pydantic", "outvet, Python"),
    ("zod", "outvet, Node"),
]


def table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    def cell(value: str | float) -> str:
        return value if isinstance(value, str) else f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"

    print("\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)


def checks(folder: Path) -> None:
    """The languages take turns, and each row keeps its best pass, since a shared machine only ever adds time."""
    replies, file = inputs.replies(), folder / "inputs.json"
    file.write_text(json.dumps({"replies": replies, "schemas": inputs.real_schemas()}))
    workers = [
        ["target/release/check-speed"],
        [sys.executable, f"{HERE}/python_rows.py"],
        ["node", f"{HERE}/node-rows.mjs"],
    ]
    times: dict[str, dict[str, float]] = {}
    real: dict[str, dict[str, list[float]]] = {}
    for worker in workers * CHECK_PASSES:
        for found in map(json.loads, subprocess.check_output([*worker, str(file)]).splitlines()):
            if "input" in found:
                row = times.setdefault(found["row"], {})
                row[found["input"]] = min(row.get(found["input"], found["time"]), found["time"])
            else:
                pair = [found["compile"], found["time"]]
                best = real.setdefault(found["row"], {}).setdefault(found["schema"], pair)
                best[:] = map(min, best, pair)
    table(["µs a reply", *(case["name"] for case in replies)], ([name, *row.values()] for name, row in times.items()))
    sizes = ["4 KB", "208 KB", "Fenced", "Japanese"]
    ratios: list[list[str | float]] = [
        [f"{peer} / {own}", *(times[peer][size] / times[own][size] for size in sizes)] for peer, own in RATIOS
    ]
    table(["Peer's time / outvet's", *sizes], ratios)
    typed = subprocess.check_output([sys.executable, f"{HERE}/model_rows.py"]).splitlines()
    table(
        ["µs for 4 KB, to a Pydantic type", "outvet", "pydantic", "outvet's time / pydantic's"], map(json.loads, typed)
    )
    if real:
        shared = set.intersection(*map(set, real.values()))
        medians: list[list[str | float]] = [
            [name, *(statistics.median(row[schema][part] for schema in shared) for part in (0, 1))]
            for name, row in real.items()
        ]
        table([f"Median µs over {len(shared)} real schemas", "Compile", "Check"], medians)
    title = "Microseconds to check 20 findings (4 KB) with three rules"
    Path("docs/speed.svg").write_text(chart.bars(title, {name: row["4 KB"] for name, row in times.items()}))


def process(folder: Path) -> None:
    rows: list[list[str | float]] = []
    for case in inputs.replies():
        if case["name"] in ("4 KB", "208 KB", "Budget"):
            (folder / "reply.json").write_text(case["text"], encoding="utf-8")
            command, taken = [inputs.OUTVET, "check", case["path"], str(folder / "reply.json")], []
            for _ in range(101):
                started = time.perf_counter()
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                taken.append(time.perf_counter() - started)
            rows.append([case["name"], statistics.median(taken) * 1e3])
    table(["`outvet check`, as a process", "Median ms"], rows)


def watch(command: list[str], expected: tuple[int, int]) -> tuple[float, float]:
    """Seconds, and peak megabytes. Those are read from /proc, because `rusage` counts the parent's too."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        while child.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.01)
        seconds, counts = time.perf_counter() - started, json.loads(child.communicate()[0])
    assert (counts["valid"], counts["invalid"]) == expected, command
    return seconds, peak / 1024


def audit(folder: Path) -> None:
    log, rows = folder / "log.jsonl", []
    own = [inputs.OUTVET, "audit", FINDINGS, str(log), "--json", "--threads"]
    script = [sys.executable, f"{HERE}/pydantic_models.py", str(log)]
    commands = {"outvet, 2 threads": [*own, "2"], "outvet, 1 thread": [*own, "1"], "A pydantic script": script}
    for size, name in ((10**8, "100 MB"), (10**9, "1 GB")):
        expected = inputs.write_log(log, size)
        # Writing back to the disk would take a core from the runs.
        os.sync()
        for row, command in commands.items():
            seconds, peak = min(watch(command, expected) for _ in range(2 if command is script else PASSES))
            rows.append((f"{row}, {name}", seconds, peak))
    with ThreadPoolExecutor() as pool:
        pair = min(max(pool.map(watch, [[*own, "1"]] * 2, [expected] * 2)) for _ in range(PASSES))
    # Twice one thread's time over this is the most that two cores of this machine can give.
    rows.append(("Two such processes of 1 thread at once, 1 GB each", *pair))
    table(["Audit", "Seconds", "Peak MB"], rows)


def model(_: Path) -> None:
    subprocess.run(["scripts/llama-server.sh", "--prepare"], check=True)
    cache = Path(os.environ.get("OUTVET_CACHE", Path.home() / ".cache/outvet"))
    weights = cache / "gguf/HuggingFaceTB--SmolLM2-360M-Instruct-q8_0.gguf"
    own = subprocess.check_output(["target/release/examples/speed"], text=True)
    runs = re.findall(r"tokens at ([\d.]+)/s, wrote \d+ at ([\d.]+)/s", own)
    rows: list[list[str | float]] = [
        ["outvet", *(statistics.median(map(float, side)) for side in zip(*runs, strict=True))]
    ]
    bench = [shutil.which("llama-bench") or str(cache / "llama.cpp/bin/llama-bench"), "-m", str(weights), "-o", "json"]
    for flash, name in (("0", "llama.cpp"), ("1", "llama.cpp, flash attention")):
        flags = ["-t", str(os.cpu_count()), "-r", "2", "-fa", flash]
        tests = (["-p", "512", "-n", "0"], ["-p", "0", "-n", "32", "-d", "512"])
        results = [subprocess.check_output([*bench, *flags, *test], stderr=subprocess.DEVNULL) for test in tests]
        rows.append([name, *(json.loads(result)[0]["avg_ts"] for result in results)])
    table(["Tokens a second", "Reading 512", "Writing after those"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (checks, process, audit, model)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"unknown part {min(unknown)}; choose from: {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
