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

scripts/llama-server.sh --prepare "$model"
scripts/llama-server.sh "$model" "$port" --parallel 8 --ctx-size 24576 --flash-attn on --cache-ram 0 >.cache/loop/server.log 2>&1 &
server=$!
trap 'kill $server' EXIT
until curl --silent --fail --noproxy '*' "http://127.0.0.1:$port/health" >/dev/null; do
  kill -0 $server
  sleep 1
done

$venv/bin/python benches/loop/main.py --url "http://127.0.0.1:$port/v1" --folder ".cache/loop/${model##*/}" "$@"
PYTHONPATH=bindings/python $venv/bin/python benches/loop/one_bad_item.py "http://127.0.0.1:$port/v1"
