#!/usr/bin/env bash
# Runs every test, setting up what it needs. Release builds, because the tests run real models.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo test --release --locked
