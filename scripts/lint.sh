#!/usr/bin/env bash
# Runs the formatters in check mode, the linters and the type checkers.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/venv.sh

cargo fmt --all --check
cargo fmt --manifest-path fuzz/Cargo.toml --check
cargo clippy --release --locked --workspace --all-targets -- -D warnings
ruff format --check .
ruff check .
mypy scripts
