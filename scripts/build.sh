#!/usr/bin/env bash
# Builds everything, and puts the Python and Node packages where they run from the checkout.
# PROFILE=release takes the optimised build, here and in the test scripts.
set -euo pipefail
cd "$(dirname "$0")/.."

profile=${PROFILE:-debug}
built=${CARGO_TARGET_DIR:-target}/$profile
[[ $(uname) == Darwin ]] && suffix=dylib || suffix=so

scripts/npm-install.sh
npm run --silent --prefix crates/outvet-gateway/playground bundle -- --log-level=warning
cargo build --locked --profile "${profile/debug/dev}" --workspace --all-targets

# `install` makes a new file. Writing over the old one would crash a process that has it loaded.
install "$built/liboutvet_python.$suffix" bindings/python/outvet/_native.abi3.so
rm -rf bindings/node/dist
node bindings/node/scripts/addon.mjs "$built/liboutvet_node.$suffix"
npx tsc -p bindings/node
