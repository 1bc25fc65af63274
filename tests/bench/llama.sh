#!/usr/bin/env bash
# Measures a real llama.cpp server. An independent client then sends new samples of the log at the measured rate, and at
# 1.5 times that rate.
# Usage: tests/bench/llama.sh CAPPLAN     Needs llama-server, python3, curl and jq. Takes ten minutes.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/../system/common.sh"
# shellcheck source=tests/system/llama.sh
source "$root/tests/system/llama.sh"
serve_toy_model

cp "$root/tests/bench/llama.yaml" plan.yaml

# Each of the two samplers prints a schedule for the rate in its first argument. The schedule has a lead-in of 6 s, the
# busiest 10 s of the log, and a tail. The toy model counts a word as four tokens.
sample_requests() {
  awk -F, -v start="$start" -v credit="0.$((3 * $2))" -v share="$(jq -n "$1 / $peak")" '
    NR > 1 && $1 >= start - 6 && $1 < start + 12 && (credit += share) >= 1 {credit--; print $1 - start + 6, int($2 / 4), $3}' \
    requests.csv
}

sample_sessions() {
  awk -F, -v start="$start" 'NR > 1 && $1 >= start - 6 && $1 < start + 12 {judged[$2] += $1 >= start && $1 < start + 10}
    END {for (session in judged) print session, judged[session]}' requests.csv | shuf >shuffled
  awk -v rps="$1" 'taken + $2 / 2 > 10 * rps {exit} {taken += $2; print $1}' shuffled >chosen
  awk -F, -v start="$start" 'NR == FNR {is_chosen[$1] = 1; next}
    is_chosen[$2] && $1 >= start - 6 && $1 < start + 12 {print $1 - start + 6, int($3 / 4), $4, $2}' chosen requests.csv
}

# The arguments are the script that prints the log, the sampler, and more flags for capplan measure.
measure_and_send_again() {
  "$root/examples/measure/$1" >requests.csv
  capplan measure plan.yaml --url "$url" -o "$1.json" "${@:3}"
  capplan profile requests.csv --window 10s -o profile.json >/dev/null 2>&1
  read -r start peak < <(jq -r '"\(.peak_start) \(.peak_rps)"' profile.json)

  # The latency limits below are those of llama.yaml.
  for factor in 1 1.5; do
    for round in 1 2 3; do
      "$2" "$(jq ".capacity_rps * $factor" "$1.json")" $round | python3 "$root/tests/bench/asyncio_client.py" "${url##*:}" |
        awk -v factor=$factor 'NR > 1 && $1 >= 6 && $1 < 16 {all++; good += $2 != "inf" && $2 <= 0.5 && $3 <= 0.05}
          END {printf "%s times the rate: %.1f%% of %d requests met the SLO, which asks for 95%%\n", factor, 100 * good / all, all}'
    done
  done
}

measure_and_send_again toy_log.sh sample_requests
measure_and_send_again toy_sessions.sh sample_sessions --set fleet.router=sticky --time 5m
