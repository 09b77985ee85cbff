#!/usr/bin/env bash
# Measures outvet beside its peers, in one run on the same bytes, and prints the tables of docs/benchmarks.md.
# Arguments choose parts: checks, process, audit, model. It takes about ten minutes and 1.1 GB of temporary files.
set -euo pipefail
cd "$(dirname "$0")/../.."

PROFILE=release scripts/build.sh
source scripts/venv.sh
PYTHONPATH=bindings/python python benches/speed/main.py "$@"
