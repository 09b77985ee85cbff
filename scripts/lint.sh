#!/usr/bin/env bash
# Runs the formatters in check mode, the linters and the type checkers.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/venv.sh

scripts/check-format.sh
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo clippy --locked --workspace --no-default-features -- -D warnings

ruff check .
mypy scripts examples bindings/python/outvet benches/*.py benches/speed
mypy benches/airline
mypy benches/calls
mypy benches/extract
mypy benches/loop
mypy benches/receipts
mypy benches/recorded
mypy compat/frozen/program.py

scripts/npm-install.sh
npm run lint
npx tsc -p crates/outvet-gateway/playground
npx tsc -p crates/outvet-extract/page
