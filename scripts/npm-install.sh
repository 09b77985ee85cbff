#!/usr/bin/env bash
# Installs the npm packages of the repository and of the playground, where they are missing or out of date.
set -euo pipefail
cd "$(dirname "$0")/.."

for folder in . crates/outvet-gateway/playground; do
  if [[ ! $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]]; then
    npm ci --prefix $folder --ignore-scripts --no-audit --no-fund
  fi
done
