#!/usr/bin/env bash
# Tests the Node package that scripts/build.sh has built. Arguments go to `node --test`.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf bindings/node/build
npx tsc -p bindings/node/test
npx tsc -p compat
OUTVET_BINARY="${CARGO_TARGET_DIR:-target}/${PROFILE:-debug}/outvet" \
  node --test --test-reporter=spec "$@" bindings/node/build/bindings/node/test/*.test.mjs bindings/node/build/compat/program.mjs
