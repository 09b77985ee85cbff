# shellcheck shell=bash
# Sourced from the repository root: makes and activates the virtual environment of the tests and linters.
if ! cmp -s requirements-dev.txt .venv/requirements-dev.txt; then
  python3 -m venv .venv
  .venv/bin/pip install --quiet --requirement requirements-dev.txt
  cp requirements-dev.txt .venv/
fi
# shellcheck disable=SC1091
source .venv/bin/activate
