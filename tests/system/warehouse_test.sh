#!/usr/bin/env bash
# A plan from the SQL rollup, or from Parquet, has the peak and means of the plan from the raw rows.
# Spark runs too where it is installed.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need duckdb --version

# A day with a wave, a burst that no bin lines up with, and 3% failures.
duckdb requests.db -c "
CREATE TABLE requests AS
WITH drawn AS (SELECT i, hash(i) % 86400000 / 86400000 AS x, hash(i, 1) % 100 < 3 AS failed FROM range(400000) AS r(i))
SELECT make_timestamp((1e6 * (1790812800 + CASE WHEN i % 100 = 0 THEN 40137 + 420 * x ELSE 86400 * (x + 0.1 * sin(2 * pi() * x)) END))::BIGINT) AS started_at,
       'm' || i % 3 AS model, 't' || hash(i, 2) % 5 AS tenant, failed, CASE WHEN failed THEN 500 ELSE 200 END AS status,
       CASE WHEN failed THEN 0 ELSE 500 + hash(i, 3) % 3000 END::INT AS prompt_tokens,
       CASE WHEN failed THEN 0 ELSE 1 + hash(i, 4) % 500 END::INT AS output_tokens,
       CASE WHEN failed THEN 0 ELSE hash(i, 5) % 500 END::INT AS cached_tokens
FROM drawn;
COPY (SELECT started_at AS timestamp, * EXCLUDE (started_at, failed) FROM requests) TO 'raw.csv';
COPY requests TO 'requests.parquet';"

demand() { capplan - --format json --set "traffic.from=$1" <<<'capacity.rps: 1' 2>/dev/null | jq -c '.pools[0].demand'; }
agrees() {
  jq -n --argjson raw "$(demand raw.csv)" --argjson rollup "$(demand "$1")" \
    '[("peak_rps", "mean_rps", "mean_prompt_tokens", "mean_output_tokens", "prefix_cache_hit") as $key | {($key): ($rollup[$key] / $raw[$key])}] | add' |
    tee ratios.json
  expect ratios.json 'length == 5 and all(.[]; near(1))'
}

duckdb requests.db -f "$root/examples/warehouse/rollup.duckdb.sql"
agrees rollup.csv

duckdb -c "COPY (FROM 'raw.csv') TO 'raw.parquet'"
agrees raw.parquet

if command -v spark-sql >/dev/null; then
  echo "CREATE TEMPORARY VIEW requests USING parquet OPTIONS (path 'requests.parquet');" >view.sql
  SPARK_LOCAL_IP=127.0.0.1 spark-sql --master 'local[2]' --conf spark.ui.enabled=false --conf spark.sql.catalogImplementation=in-memory \
    -i view.sql -f "$root/examples/warehouse/rollup.spark.sql" >spark.log 2>&1 || { tail -n 20 spark.log; fail Spark; }
  agrees rollup
fi
