#!/usr/bin/env bash
# Tests the Python package, the gateway and the MCP proxy that scripts/build.sh has built. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

source scripts/venv.sh
python -m pytest --quiet "$@"
