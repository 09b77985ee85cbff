#!/usr/bin/env bash
# Fuzzes one target, by default for ten minutes: scripts/fuzz.sh TARGET [SECONDS] [LIBFUZZER FLAGS…]
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:-}
python3 scripts/fuzz_seeds.py "$target"
# A sanitizer would need a nightly compiler, and the crate has no unsafe code.
cargo fuzz run --sanitizer none "$target" -- \
  -dict="fuzz/dictionaries/$target" -timeout=20 -max_len=8192 -max_total_time="${2:-600}" "${@:3}"
