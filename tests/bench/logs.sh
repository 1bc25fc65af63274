#!/usr/bin/env bash
# Times `capplan profile` beside DuckDB and `wc -l` on a generated month of logs, and checks that the answers agree.
# Usage: tests/bench/logs.sh CAPPLAN [FOLDER]     Needs duckdb, GNU time, and 8 GB in FOLDER, where logs are kept.
set -euo pipefail
capplan=$1
folder=${2:-build/bench}
mkdir -p "$folder"

# Arrivals follow a daily wave, and lengths are log-normal. The query uses hashes instead of random numbers, so that it
# generates the same log every time.
rows_sql() {
  cat <<SQL
WITH drawn AS (
  SELECT (i + hash(i) % 1000 / 1000) / $1 * 30 AS day, hash(i, 1) % 3 AS m, hash(i, 2) % 200 AS t,
         (hash(i, 3) % 1000 + hash(i, 4) % 1000 + hash(i, 5) % 1000) / 1000 - 1.5 AS a,
         (hash(i, 6) % 1000 + hash(i, 7) % 1000 + hash(i, 8) % 1000) / 1000 - 1.5 AS b
  FROM range($1) AS r(i))
SELECT strftime(make_timestamp(((1790812800 + 86400 * (day + 0.09 * sin(2 * pi() * day))) * 1e6)::BIGINT),
                '%Y-%m-%dT%H:%M:%S.%gZ') AS timestamp,
       ['llama-70b', 'qwen-32b', 'llama-8b'][m::INT + 1] AS model, 'tenant-' || t AS tenant,
       exp(7 + 2 * a)::INT AS prompt_tokens, exp(5 + 1.6 * b)::INT AS completion_tokens
FROM drawn
SQL
}

generate() { # file, rows
  [[ -s $1 ]] && return
  echo "generating $1" >&2
  if [[ $1 == *.gz ]]; then
    gzip -c "${1%.gz}" >"$1.part"
  elif [[ $1 == *-ids.csv ]]; then
    duckdb -c "COPY (SELECT *, uuid() AS request_id, 200 AS status FROM ($(rows_sql "$2"))) TO '$1.part' (FORMAT csv)"
  elif [[ $1 == *.csv ]]; then
    duckdb -c "COPY ($(rows_sql "$2")) TO '$1.part' (FORMAT csv)"
  else
    duckdb -c "COPY (SELECT timestamp, model, tenant, {prompt_tokens: prompt_tokens, completion_tokens: completion_tokens,
      total_tokens: prompt_tokens + completion_tokens} AS usage FROM ($(rows_sql "$2"))) TO '$1.part' (FORMAT json)"
  fi
  mv "$1.part" "$1"
}

# Prints a query that finds, in one pass, the number of requests, both mean lengths, and the rate in the busiest 300 s.
peer_sql() {
  local usage=''
  [[ $1 == *.csv* ]] || usage=usage.
  cat <<SQL
WITH seconds AS (
  SELECT epoch_us(timestamp::TIMESTAMP) // 1000000 AS s, count(*) AS n,
         sum(${usage}prompt_tokens) AS p, sum(${usage}completion_tokens) AS o
  FROM '$1' GROUP BY s)
SELECT sum(n), sum(p) / sum(n), sum(o) / sum(n), max(busy) / 300
FROM (SELECT *, sum(n) OVER (ORDER BY s RANGE 299 PRECEDING) AS busy FROM seconds)
SQL
}

# Adds the wall time in seconds and the peak memory in MiB to the line, and keeps the output in $folder/NAME.
timed() { # name, command
  local start=$EPOCHREALTIME
  /usr/bin/time -f %M -o "$folder/memory" "${@:2}" >"$folder/$1" 2>/dev/null
  awk -v a="$start" -v b="$EPOCHREALTIME" '{printf "%f %f ", b - a, $1 / 1024}' "$folder/memory"
}

# `ranked N EXPRESSION` evaluates an awk expression for each round, and prints the Nth smallest value.
ranked() { awk "{print $2}" "$folder/rounds" | sort -g | sed -n "$1p"; }

# The programs take turns, so that a machine whose speed drifts slows them alike.
compare() { # file, rows, rounds
  local file=$folder/$1 repeats=$3 middle=$((($3 + 1) / 2)) ours
  generate "$file" "$2"
  cat "$file" >/dev/null # warms the page cache
  for ((i = 0; i < repeats; i++)); do
    timed ours "$capplan" profile "$file" --format json
    timed theirs duckdb -csv -noheader -c "$(peer_sql "$file")"
    timed lines wc -l "$file"
    echo
  done >"$folder/rounds"
  ours=$(duckdb -csv -noheader -c "SELECT requests, prompt_tokens.mean, output_tokens.mean, peak_rps
    FROM read_json('$folder/ours', maximum_object_size = 100000000)")
  awk -F, '{for (i = 1; i <= 4; i++) if (($i - $(i + 4)) ^ 2 > 1e-18 * $i ^ 2) exit 1}' <<<"$ours,$(<"$folder/theirs")" ||
    { echo "the answers differ: capplan $ours, DuckDB $(<"$folder/theirs")" >&2; exit 1; }
  # shellcheck disable=SC2016 # the columns are awk's
  printf '| %s | %.2f s, %.0f MiB | %.2f s, %.0f MiB | %.1f (%.1f to %.1f) | %.1f |\n' "$1" \
    "$(ranked $middle '$1')" "$(ranked "$repeats" '$2')" "$(ranked $middle '$3')" "$(ranked "$repeats" '$4')" \
    "$(ranked $middle '$3 / $1')" "$(ranked 1 '$3 / $1')" "$(ranked "$repeats" '$3 / $1')" "$(ranked $middle '$1 / $5')"
}

echo "DuckDB $(duckdb --version), $(nproc) cores, median times and highest memory"
echo '| Log | capplan | DuckDB | Times faster | Times wc -l |'
echo '|---|---|---|---|---|'
compare 10m.csv 10000000 9
compare 5m.jsonl 5000000 9
compare 10m.csv.gz 10000000 9
compare 10m-ids.csv 10000000 9
[[ -n ${QUICK:-} ]] || compare 100m.csv 100000000 3

# Keeps the first million rows of a log, and damages 99 in 100 of them with a sed expression.
time_bad_rows() { # what is wrong, file, expression
  local good=$folder/good-$2 bad=$folder/bad-$2
  head -n 1000001 "$folder/$2" >"$good"
  sed -E "1b; 2~100b; $3" "$good" >"$bad"
  for ((i = 0; i < 5; i++)); do
    timed ours "$capplan" profile "$good" --max-bad-rows 100%
    timed ours "$capplan" profile "$bad" --max-bad-rows 100%
    echo
  done >"$folder/rounds"
  # shellcheck disable=SC2016 # the columns are awk's
  printf '| %s | %.1f |\n' "$1" "$(ranked 3 '$3 / $1')"
}

echo
echo '| Bad rows | Times as long as good rows |'
echo '|---|---|'
time_bad_rows 'only words' 10m.csv 's/.*/lorem,ipsum dolor,sit,amet,consectetur/'
time_bad_rows 'an impossible date' 10m.csv 's/^2026-10/2026-13/'
time_bad_rows 'too few fields' 10m.csv 's/,[^,]*$//'
time_bad_rows 'a negative token count' 10m.csv 's/,[^,]*$/,-1/'
time_bad_rows 'JSON that is cut off' 5m.jsonl 's/.{12}$//'
