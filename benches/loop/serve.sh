# shellcheck shell=bash
# Sourced from the repository root. `serve MODEL PORT LOG` starts llama-server, waits for it, and stops it at exit.
serve() {
  scripts/llama-server.sh --prepare "$1"
  scripts/llama-server.sh "$1" "$2" --parallel 8 --ctx-size 24576 --flash-attn on --cache-ram 0 >"$3" 2>&1 &
  server=$!
  trap 'kill $server' EXIT
  until curl --silent --fail --noproxy '*' "http://127.0.0.1:$2/health" >/dev/null; do
    kill -0 $server
    sleep 1
  done
}
