#!/usr/bin/env bash
# Runs the formatters in check mode, the linters and the type checkers.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/venv.sh
playground=crates/outvet-gateway/playground

cargo fmt --all --check
cargo fmt --manifest-path fuzz/Cargo.toml --check
cargo clippy --locked --workspace --all-targets -- -D warnings

ruff format --check .
ruff check .
mypy scripts examples bindings/python/outvet benches/*.py benches/speed
mypy benches/loop
mypy compat/frozen/program.py

for folder in . $playground; do
  [[ $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]] ||
    npm ci --prefix $folder --ignore-scripts --no-audit --no-fund
done
npm run lint
npx tsc -p $playground
