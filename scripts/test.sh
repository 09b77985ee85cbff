#!/usr/bin/env bash
# Runs every test, setting up what it needs. Release builds, because the tests run real models.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo test --release --locked

# The provider tests have recorded their requests and replies.
source scripts/venv.sh
python scripts/check_sdk_types.py
