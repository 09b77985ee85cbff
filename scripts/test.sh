#!/usr/bin/env bash
# Runs every test, setting up what it needs. `scripts/test.sh quick` and `scripts/test.sh slow` each run one stage.
set -euo pipefail
cd "$(dirname "$0")/.."

stage=${1:-all}
if [[ ! $stage =~ ^(quick|slow|all)$ ]]; then
  echo "usage: scripts/test.sh [quick|slow]" >&2
  exit 2
fi

# The slow tests run a real model, Spark, Chromium or a collector of traces, and are known by their names.
slow_rust=(real_models:: llama::llama_server)
slow_python="real_model or test_spark.py or test_playground.py or test_review_page.py or test_collector.py"

test_rust() {
  local profile=${PROFILE:-debug}
  cargo test --locked --profile "${profile/debug/dev}" --workspace "$@"
}

# The downloads need no core, so they go on beside the build.
(source scripts/venv.sh) &
scripts/build.sh
wait $!
source scripts/venv.sh

if [[ $stage != slow ]]; then
  test_rust -- "${slow_rust[@]/#/--skip=}"
  # The provider tests have recorded their requests and replies.
  python scripts/check_sdk_types.py
  scripts/test-python.sh -k "not ($slow_python)"
  scripts/test-node.sh
fi

if [[ $stage != quick ]]; then
  test_rust --tests -- "${slow_rust[@]}"
  scripts/test-python.sh -k "$slow_python"
fi
