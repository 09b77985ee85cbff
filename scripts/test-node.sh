#!/usr/bin/env bash
# Tests the Node package on what `cargo build --workspace --all-targets` has built. PROFILE=debug takes the dev build.
set -euo pipefail
cd "$(dirname "$0")/.."

built="${CARGO_TARGET_DIR:-target}/${PROFILE:-release}"
[[ $(uname) == Darwin ]] && suffix=dylib || suffix=so
[[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --ignore-scripts --no-audit --no-fund

rm -rf bindings/node/{build,dist}
node bindings/node/scripts/addon.mjs "$built/liboutvet_node.$suffix"
npx tsc -p bindings/node
npx tsc -p bindings/node/test
OUTVET_BINARY="$built/outvet" node --test --test-reporter=spec "$@" bindings/node/build/bindings/node/test/*.test.mjs
