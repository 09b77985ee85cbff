#!/usr/bin/env bash
# Runs outvet, a blind resend, instructor and pydantic-ai on one llama-server, and prints the table of
# docs/benchmarks.md. It is slow, and goes on from where it was stopped. --help lists its arguments.
set -euo pipefail
cd "$(dirname "$0")/../.."

model=${MODEL:-HuggingFaceTB/SmolLM2-135M-Instruct}
port=${PORT:-8091}
venv=.cache/loop/venv

PROFILE=release scripts/build.sh
[[ -d $venv ]] || python3 -m venv $venv
$venv/bin/pip install --quiet instructor==1.18.0 'pydantic-ai-slim[openai]==2.82.0'

source benches/loop/serve.sh
serve "$model" "$port" .cache/loop/server.log

$venv/bin/python benches/loop/main.py --url "http://127.0.0.1:$port/v1" --folder ".cache/loop/${model##*/}" "$@"
PYTHONPATH=bindings/python $venv/bin/python benches/loop/one_bad_item.py "http://127.0.0.1:$port/v1"
