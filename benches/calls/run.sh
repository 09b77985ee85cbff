#!/usr/bin/env bash
# Times the check of tool calls beside `json.loads`, and prints the tables of docs/benchmarks.md.
# After the build it takes about three minutes, most of them for the rule that scans 20,000 calls.
set -euo pipefail
cd "$(dirname "$0")/../.."

PROFILE=release scripts/build.sh
source scripts/venv.sh
PYTHONPATH=bindings/python python benches/calls/main.py
