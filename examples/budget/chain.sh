#!/usr/bin/env bash
# Runs the three steps and leaves their values in FOLDER. Further arguments go to each `outvet run`.
#
#   examples/budget/chain.sh FOLDER [--model PROVIDER:NAME ...]
set -euo pipefail
here=$(dirname "$0")
outvet=${OUTVET:-outvet}
out=${1:?usage: chain.sh FOLDER [ARGUMENTS OF outvet run]}
shift
mkdir -p "$out"
rm -f "$out"/{conversation,conditions,allocation,design}.json
shared=(--conversation "$out/conversation.json" "$@")

"$outvet" run "$here/conditions.yaml" "${shared[@]}" <"$here/transcript.txt" >"$out/conditions.json"
"$outvet" run "$here/allocation.yaml" "予算を配分してください。" --params "$out/conditions.json" "${shared[@]}" >"$out/allocation.json"
"$outvet" run "$here/design.yaml" "設計書を書いてください。" --params "$out/allocation.json" "${shared[@]}" >"$out/design.json"
cat "$out/design.json"
