#!/usr/bin/env bash
# Tests the Python package with what `cargo build --workspace --all-targets` left in target/$PROFILE.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
export PROFILE=${PROFILE:-release}

library=target/$PROFILE/liboutvet_python.so
[[ $OSTYPE == darwin* ]] && library=${library%.so}.dylib
# `install` makes a new file. Writing over the old one would crash a process that has it loaded.
install "$library" bindings/python/outvet/_native.abi3.so

source scripts/venv.sh
python -m pytest --quiet "$@"
