#!/usr/bin/env bash
# Times `capplan profile` beside DuckDB and `wc -l` on a generated month of logs, and checks that the answers agree.
# Usage: tests/bench/logs.sh CAPPLAN [FOLDER]     Needs duckdb, GNU time, and 8 GB in FOLDER, where logs are kept.
set -euo pipefail
capplan=$1
folder=${2:-build/bench}
repeats=5
mkdir -p "$folder"

# Arrivals follow a daily wave; lengths are log-normal. Hashes stand in for random numbers, so the logs repeat.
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
  elif [[ $1 == *.csv ]]; then
    duckdb -c "COPY ($(rows_sql "$2")) TO '$1.part' (FORMAT csv)"
  else
    duckdb -c "COPY (SELECT timestamp, model, tenant, {prompt_tokens: prompt_tokens, completion_tokens: completion_tokens,
      total_tokens: prompt_tokens + completion_tokens} AS usage FROM ($(rows_sql "$2"))) TO '$1.part' (FORMAT json)"
  fi
  mv "$1.part" "$1"
}

# One pass over the file: the count, both means, and the most requests in 300 seconds, sliding by seconds.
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

# Prints the median wall time in seconds and the peak memory in MiB. The last output stays in $folder/out.
measure() {
  "$@" >/dev/null 2>&1 # warms the page cache
  for ((i = 0; i < repeats; i++)); do
    local start=$EPOCHREALTIME
    /usr/bin/time -f %M -o "$folder/memory" "$@" >"$folder/out" 2>/dev/null
    echo "$start $EPOCHREALTIME $(<"$folder/memory")"
  done | awk '{print $2 - $1, $3 / 1024}' | sort -n |
    awk '{t[NR] = $1; if ($2 > m) m = $2} END {printf "%.3f %.0f\n", t[int((NR + 1) / 2)], m}'
}

compare() { # file, rows
  local file=$folder/$1 seconds memory peer_seconds peer_memory floor ours theirs
  generate "$file" "$2"
  read -r seconds memory < <(measure "$capplan" profile "$file" --format json)
  ours=$(duckdb -csv -noheader -c "SELECT requests, prompt_tokens.mean, output_tokens.mean, peak_rps
    FROM read_json('$folder/out', maximum_object_size = 100000000)")
  read -r peer_seconds peer_memory < <(measure duckdb -csv -noheader -c "$(peer_sql "$file")")
  theirs=$(<"$folder/out")
  read -r floor _ < <(measure wc -l "$file")
  awk -F, '{for (i = 1; i <= 4; i++) if (($i - $(i + 4)) ^ 2 > 1e-18 * $i ^ 2) exit 1}' <<<"$ours,$theirs" ||
    { echo "the answers differ: capplan $ours, DuckDB $theirs" >&2; exit 1; }
  awk -v f="$1" -v s="$seconds" -v m="$memory" -v ps="$peer_seconds" -v pm="$peer_memory" -v w="$floor" 'BEGIN {
    printf "| %s | %.2f s, %d MiB | %.2f s, %d MiB | %.1f | %.1f |\n", f, s, m, ps, pm, ps / s, s / w}'
}

echo "DuckDB $(duckdb --version), $(nproc) cores, median of $repeats"
echo '| Log | capplan | DuckDB | Times faster | Times wc -l |'
echo '|---|---|---|---|---|'
compare 10m.csv 10000000
compare 5m.jsonl 5000000
compare 10m.csv.gz 10000000
[[ -n ${QUICK:-} ]] || compare 100m.csv 100000000
