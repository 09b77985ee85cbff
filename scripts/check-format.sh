#!/usr/bin/env bash
# Runs the formatters in check mode. It compiles nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo fmt --manifest-path fuzz/Cargo.toml --check
source scripts/venv.sh
ruff format --check .
