"""The embedded model's speed on an idle machine, and with one busy process pinned to each core. It needs Linux.

cargo build --release -p outvet-local --example speed
python benches/speed/busy.py [--program FILE] [--model REPO_OR_FOLDER]
"""

import argparse
import os
import re
import signal
import statistics
import subprocess
import sys
from contextlib import ExitStack

RUN = re.compile(r"tokens at ([\d.]+)/s, wrote \d+ at ([\d.]+)/s")
Speeds = list[tuple[float, float]]


def start(stack: ExitStack, command: list[str]) -> subprocess.Popen[str]:
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(process.kill)
    return process


def measure(command: list[str]) -> tuple[Speeds, Speeds]:
    """Idle and busy runs take turns, after one that warms up."""
    runs: Speeds = []
    with ExitStack() as stack:
        rivals = []
        for core in os.sched_getaffinity(0):
            rival = start(stack, [sys.executable, "-c", "while True: pass"])
            os.sched_setaffinity(rival.pid, {core})
            rival.send_signal(signal.SIGSTOP)
            rivals.append(rival)
        model = start(stack, command)
        for line in model.stdout or ():
            if found := RUN.search(line):
                runs.append((float(found[1]), float(found[2])))
                for rival in rivals:
                    rival.send_signal(signal.SIGSTOP if len(runs) % 2 else signal.SIGCONT)
        if model.wait():
            sys.exit("the model did not run")
    return runs[1::2], runs[2::2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/examples/speed")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()
    measured = measure([arguments.program, arguments.model])
    idle, busy = ([statistics.mean(side) for side in zip(*runs, strict=True)] for runs in measured)
    print("| Tokens a second | Reading 512 | Writing after those |\n|---|---|---|")
    print(f"| Idle | {idle[0]:.1f} | {idle[1]:.1f} |")
    print(f"| With a busy process on each core | {busy[0]:.1f} | {busy[1]:.1f} |")
    print(f"| Speed kept | {busy[0] / idle[0]:.0%} | {busy[1] / idle[1]:.0%} |")


if __name__ == "__main__":
    main()
