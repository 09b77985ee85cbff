#!/usr/bin/env bash
# Runs every test, setting up what it needs.
set -euo pipefail
cd "$(dirname "$0")/.."

# The downloads need no core, so they go on beside the build.
(source scripts/venv.sh) &
scripts/build.sh
wait $!

profile=${PROFILE:-debug}
cargo test --locked --profile "${profile/debug/dev}" --workspace
# The provider tests have recorded their requests and replies.
source scripts/venv.sh
python scripts/check_sdk_types.py

scripts/test-python.sh
scripts/test-node.sh
