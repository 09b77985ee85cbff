#!/usr/bin/env bash
# Serves a SmolLM2 instruct model at Q8_0 with llama-server, setting up what is missing first.
#
#   scripts/llama-server.sh [--prepare] [REPO] [PORT] [SERVER FLAGS…]
#
# --prepare does the set-up and exits. Everything is kept under ${OUTVET_CACHE:-$HOME/.cache/outvet}.
set -euo pipefail

prepare_only=false
if [[ ${1:-} == --prepare ]]; then
  prepare_only=true
  shift
fi
repo=${1:-HuggingFaceTB/SmolLM2-360M-Instruct}
port=${2:-8089}
cache=${OUTVET_CACHE:-$HOME/.cache/outvet}
scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
model=$cache/gguf/${repo//\//--}-q8_0.gguf

fail() {
  echo "llama-server.sh: $*" >&2
  exit 1
}

[[ $repo == */* && $port =~ ^[0-9]+$ ]] || fail "usage: llama-server.sh [--prepare] [OWNER/MODEL] [PORT]"

if ! server=$(command -v llama-server); then
  server=$cache/llama.cpp/bin/llama-server
  # The marker tells a finished installation from an interrupted one.
  if [[ ! -e $cache/llama.cpp/.installed ]]; then
    command -v micromamba >/dev/null ||
      fail "neither llama-server nor micromamba is on PATH. Install llama.cpp, or micromamba so that this script can."
    rm -rf "$cache/llama.cpp"
    micromamba create --yes --quiet --prefix "$cache/llama.cpp" --override-channels --channel conda-forge llama.cpp >&2
    touch "$cache/llama.cpp/.installed"
  fi
fi

if [[ ! -e $model ]]; then
  venv=$cache/converter
  if [[ ! -e $venv/.installed ]]; then
    command -v python3 >/dev/null || fail "python3 is needed to convert the model, and is not on PATH."
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet gguf huggingface_hub ml_dtypes numpy safetensors >&2
    touch "$venv/.installed"
  fi
  mkdir -p "$cache/gguf"
  partial=$model.$$.partial
  trap 'rm -f "$partial"' EXIT
  "$venv/bin/python" "$scripts/smollm_to_gguf.py" "$repo" "$partial" >&2
  mv "$partial" "$model"
fi

if $prepare_only; then
  exit 0
fi
exec "$server" --model "$model" --host 127.0.0.1 --port "$port" --jinja -c 4096 "${@:3}"
