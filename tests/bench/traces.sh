#!/usr/bin/env bash
# Runs capplan on three public traffic traces, and prints its figures for growth, autoscaling and the busiest hour.
# docs/explanation/accuracy-and-speed.md says how to download the traces into FOLDER.
# Usage: tests/bench/traces.sh CAPPLAN FOLDER     Needs jq.
set -euo pipefail
capplan=$(realpath "$1")
data=$(realpath "$2")
for file in example_wp_log_R.csv burstgpt_hourly.csv ServeGen/data/language/m-large/chunk-0-trace.csv; do
  [[ -s $data/$file ]] || { echo "$2/$file is missing. See docs/explanation/accuracy-and-speed.md." >&2; exit 2; }
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Each trace becomes a CSV with a time and a number of requests. Prophet's file has the logarithm of each day's views.
tr -d '"\r' <"$data/example_wp_log_R.csv" |
  awk -F, 'NR == 1 {print "date,requests"; next} {printf "%s,%.0f\n", $1, exp($2)}' >wikipedia.csv

# BurstGPT and ServeGen count time from the start of the trace, so both get a made-up first midnight.
awk -F, 'NR == 1 {print "time,requests"; next} {printf "%d,%d\n", 1785542400 + 86400 * $1 + 3600 * $2, $5}' \
  "$data/burstgpt_hourly.csv" >burstgpt.csv

# ServeGen has a file for each client, with its requests per second in steps of 600 seconds.
echo time,requests >servegen.csv
awk -F, '{requests[$1] += 600 * $2} END {for (at in requests) printf "%d,%.0f\n", 1788739200 + at, requests[at]}' \
  "$data"/ServeGen/data/language/m-large/chunk-*-trace.csv | sort -n >>servegen.csv

# Prints capplan's JSON, and shows its messages only if it fails.
json_from() { "$capplan" "$@" --format json 2>messages || { cat messages >&2; return 1; }; }

echo '| Trace | Weeks | Weeks ahead | Backtests within the error | Monthly growth | Forecast error |'
echo '|---|---|---|---|---|---|'
for trace in wikipedia burstgpt; do
  json_from profile $trace.csv | jq -r --arg trace $trace '.growth |
    "| \($trace) | \(.weeks) | \(.horizon_weeks) | \(.inside) of \(.backtests) | \(100 * .monthly | round)% | " +
    "\(100 * .error | ceil)% |"'
done

cat >plan.yaml <<'END'
traffic: {from: servegen.csv, burst: 1.1}
capacity: {rps: 7.5}
replica: {gpus: 8}
factors: {zones: 3}
END
echo
echo '| Policy | Minutes over capacity | GPU-hours saved |'
echo '|---|---|---|'
json_from plan.yaml | jq -r '.pools[0] | (.replay | INDEX(.id)) as $replay |
  ($replay.autoscaled, $replay.recommended |
    "| \(.id) | \(.minutes_over) | \(100 - 100 * .gpu_hours / $replay.planned.gpu_hours | round)% |"),
  (.autoscaling.recommended | "| held out | \(.held_out_minutes_over) | \(100 * .held_out_saves | round)% |")'

# Prints the median, over the days of a trace, of the busiest clock hour as a percentage of that day's requests.
median_day() {
  awk -F, 'NR > 1 {hours[int($1 / 3600)] += $2; days[int($1 / 86400)] += $2}
    END {
      for (hour in hours) if (hours[hour] > most[int(hour / 24)]) most[int(hour / 24)] = hours[hour]
      for (day in days) print 100 * most[day] / days[day]
    }' "$1" | jq -s 'sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2'
}

echo
echo '| Trace | Days | Busiest hour, against a mean day | On the median day | Burst |'
echo '|---|---|---|---|---|'
for trace in servegen burstgpt; do
  json_from profile $trace.csv | jq -r --arg trace $trace --argjson median "$(median_day $trace.csv)" '
    def percent: "\(10 * . | round / 10)%";
    (if .step_seconds < 3600 then 100 * .peak_rps / .busiest_hour_rps | round / 100 else "unknown" end) as $burst |
    (100 * .busiest_hour_rps / (24 * .mean_rps) | percent) as $hour |
    "| \($trace) | \(.span_seconds / 86400) | \($hour) | \($median | percent) | \($burst) |"'
done
