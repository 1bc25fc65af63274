#!/usr/bin/env bash
# Compares capplan's load generator with a simple Python asyncio client. The client runs on one core, and a test server
# on another. Each client sends 205 requests per second for 30 s, and each response has about 1,000 chunks, at 100 per
# second. One prompt in fifty has 100,000 tokens.
# Usage: tests/bench/client.sh BUILD_FOLDER, after scripts/test. Needs python3, GNU time and two cores.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
programs=$(realpath "$1")/tests
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ulimit -n 16384

# Each request has its own pair of lengths, by which it is found in the server's record.
awk 'BEGIN {
  for (i = 0; i < 6150; i++) print i / 205, (i % 50 == 49 ? 100000 : 1000 + i % 7 * 1000) - int(i / 101), 950 + i % 101
}' >schedule

quantile() { sort -g | awk -v share="$1" '{value[NR] = $1} END {print value[int(share * (NR - 1)) + 1]}'; }

race() {
  local name=$1 streams chunks writes
  shift
  rm -f stop && mkfifo stop
  taskset -c 0 timeout 400 "$programs/capplan_stream_server" <stop >served &
  exec 3>stop
  sleep 0.5
  taskset -c 1 /usr/bin/time -o cost -f '%M %U %S' "$@" "$(head -n 1 served)" <schedule >heard
  exec 3>&-
  wait
  awk -v zero="$(head -n 1 heard)" 'NR == FNR {due[$2 " " $3] = $1; next}
    NF == 3 {print ($1 - zero - due[$2 " " $3]) * 1000}' schedule served >lateness
  read -r _ streams chunks writes < <(tail -n 1 served)
  printf '| %s | %d | %d in %d writes | %.1f ms | %.1f ms | %s | %d | %s |\n' "$name" "$streams" "$chunks" "$writes" \
    "$(quantile 0.5 <lateness)" "$(quantile 0.99 <lateness)" \
    "$(awk 'NR > 1 {print $2 * 1000}' heard | quantile 0.99 | xargs printf '%.0f ms')" "$(grep -c inf heard)" \
    "$(awk '{printf "%.0f MiB | %.0f s", $1 / 1024, $2 + $3}' cost)"
}

echo '| Client | Streams | Chunks per second | Late, median | Late, p99 | p99 TTFT (should be 0) | Failed | Memory | CPU |'
echo '|---|---|---|---|---|---|---|---|---|'
race capplan "$programs/capplan_one_run"
race asyncio python3 "$here/asyncio_client.py"
