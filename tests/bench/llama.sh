#!/usr/bin/env bash
# Measures a real llama.cpp server, and then has another client send that rate, and one and a half times it, afresh.
# Usage: tests/bench/llama.sh CAPPLAN     Needs llama-server, python3, curl and jq. Takes seven minutes.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/../system/common.sh"
# shellcheck source=tests/system/llama.sh
source "$root/tests/system/llama.sh"
serve_toy_model

"$root/examples/measure/toy_log.sh" >requests.csv
cp "$root/tests/bench/llama.yaml" plan.yaml
capplan measure plan.yaml --url "$url" -o capacity.json
capplan profile requests.csv --window 10s -o profile.json >/dev/null 2>&1
read -r start peak < <(jq -r '"\(.peak_start) \(.peak_rps)"' profile.json)

# The toy model makes four tokens of a word. The limits are those of the plan.
for factor in 1 1.5; do
  for offset in 0.1 0.4 0.7; do
    awk -F, -v start="$start" -v credit=$offset -v share="$(jq ".capacity_rps * $factor / $peak" capacity.json)" '
      NR > 1 && $1 >= start - 6 && $1 < start + 12 && (credit += share) >= 1 {credit--; print $1 - start + 6, int($2 / 4), $3}' \
      requests.csv | python3 "$root/tests/bench/asyncio_client.py" "${url##*:}" |
      awk -v factor=$factor 'NR > 1 && $1 >= 6 && $1 < 16 {all++; good += $2 != "inf" && $2 <= 0.5 && $3 <= 0.05}
        END {printf "%s times the rate: %.1f%% of %d requests met the SLO, which asks for 95%%\n", factor, 100 * good / all, all}'
  done
done
