#!/usr/bin/env bash
# Runs outvet, instructor and langextract over receipts on one llama-server, and prints a table of
# docs/benchmarks.md. It is slow, and goes on from where it was stopped. --help lists its arguments.
# `run.sh aligner` needs no model: it times langextract's aligner.
set -euo pipefail
cd "$(dirname "$0")/../.."

model=${MODEL:-HuggingFaceTB/SmolLM2-360M-Instruct}
port=${PORT:-8092}
venv=.cache/receipts/venv

[[ -d $venv ]] || python3 -m venv $venv
# benches/loop/peers.py, which runs instructor and counts tokens, imports pydantic-ai too.
$venv/bin/pip install --quiet instructor==1.18.0 'langextract[openai]==1.7.1' 'pydantic-ai-slim[openai]==2.82.0'

if [[ ${1:-} == aligner ]]; then
  exec $venv/bin/python benches/receipts/aligner.py "${@:2}"
fi

[[ -n ${OUTVET:-} ]] || PROFILE=release scripts/build.sh
source benches/loop/serve.sh
serve "$model" "$port" .cache/receipts/server.log

PYTHONPATH=benches $venv/bin/python benches/receipts/main.py \
  --url "http://127.0.0.1:$port/v1" --folder ".cache/receipts/${model##*/}" "$@"
