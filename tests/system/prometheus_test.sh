#!/usr/bin/env bash
# `capplan check --prometheus` against a real server on loopback, backfilled with nine days of made-up metrics.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need prometheus --version
need promtool --version
need curl --version

# Nine days of minutes are more than one query may return. Each of two replicas serves 5 requests/s, and 15 for an
# hour on the ninth day. One restarts on day 3, and both are silent for six hours on day 5. The model "old" has the
# names of an older vLLM, "both" exports old and new names together, and "sg" is SGLang.
start=$((($(date +%s) / 86400 - 12) * 86400))
awk -v start=$start '
function series(name, labels, each, gauge,    replica, minute, total) {
  for (replica = 0; replica < 2; replica++) {
    total = 0
    for (minute = 0; minute <= 9 * 1440; minute++) {
      if (replica == 0 && minute == 3000) total = 0
      total += 60 * each * (minute > 12000 && minute <= 12060 ? 15 : 5)
      if (minute < 6000 || minute >= 6360)
        printf "%s{%s,instance=\"r%d\"} %.10g %d\n", name, labels, replica, gauge ? each : total, start + 60 * minute
    }
  }
}
BEGIN {
  chat = "model_name=\"chat\""
  series("vllm:request_success_total", chat ",finished_reason=\"stop\"", 1)
  series("vllm:prompt_tokens_total", chat, 2000)
  series("vllm:generation_tokens_total", chat, 200)
  series("vllm:prefix_cache_hits_total", chat, 1000)
  series("vllm:prefix_cache_queries_total", chat, 2000)
  series("vllm:time_to_first_token_seconds_bucket", chat ",le=\"0.75\"", 0.97)
  series("vllm:time_to_first_token_seconds_bucket", chat ",le=\"2.5\"", 0.99)
  series("vllm:time_to_first_token_seconds_bucket", chat ",le=\"+Inf\"", 1)
  series("vllm:request_time_per_output_token_seconds_bucket", chat ",le=\"0.05\"", 0.99)
  series("vllm:request_time_per_output_token_seconds_bucket", chat ",le=\"+Inf\"", 1)
  series("vllm:request_queue_time_seconds_sum", chat, 0.2)
  series("vllm:request_queue_time_seconds_count", chat, 1)
  series("vllm:num_requests_running", chat, 20, 1)
  series("vllm:kv_cache_usage_perc", chat, 0.4, 1)
  series("vllm:request_success_total", "model_name=\"old\"", 2)
  series("vllm:gpu_cache_usage_perc", "model_name=\"old\"", 0.7, 1)
  series("vllm:gpu_prefix_cache_hits_total", "model_name=\"old\"", 1)
  series("vllm:gpu_prefix_cache_queries_total", "model_name=\"old\"", 4)
  series("vllm:request_success_total", "model_name=\"both\"", 1)
  series("vllm:prefix_cache_hits_total", "model_name=\"both\"", 1)
  series("vllm:gpu_prefix_cache_hits_total", "model_name=\"both\"", 1)
  series("vllm:prefix_cache_queries_total", "model_name=\"both\"", 10)
  series("sglang:num_requests_total", "model_name=\"sg\"", 3)
  print "# EOF"
}' >metrics.txt
promtool tsdb create-blocks-from openmetrics --max-block-duration=500h metrics.txt data >/dev/null

echo 'global: {}' >prometheus.yml
for _ in 1 2 3 4 5; do # another port if that one is taken
  url=http://127.0.0.1:$((20000 + RANDOM % 10000))
  prometheus --config.file=prometheus.yml --storage.tsdb.path=data --storage.tsdb.retention.time=1y \
    --web.listen-address="${url#http://}" >server.log 2>&1 &
  for _ in $(seq 300); do
    kill -0 $! 2>/dev/null || break
    grep -q 'ready to receive' server.log && break 2
    sleep 0.1
  done
done
curl --silent --fail --noproxy '*' "$url/-/ready" >/dev/null || { cat server.log; fail "Prometheus did not start"; }

day() { date -u -d "@$((start + $1 * 86400))" +%F; }
check() { capplan check "$root/examples/production/plan.yaml" --prometheus "$url" --from "$(day 0)" --to "$(day 8)" --format json "$@"; }

check >chat.json 2>/dev/null && fail "a peak of 30 requests/s is past the trigger of 20"
expect chat.json 'row("traffic.peak_rps") | (.actual | near(30)) and .verdict == "tripped"'
expect chat.json 'row("traffic.mean_rps").actual | near(10.095)'
expect chat.json 'row("traffic.mean_prompt_tokens").actual | near(2000)'
expect chat.json 'row("traffic.mean_output_tokens").actual | near(200)'
expect chat.json 'row("traffic.prefix_cache_hit").actual | near(0.5)'
expect chat.json 'row("actual.attainment") | [.actual, .actual_high | . * 1000 | round] == [960, 990] and .verdict == "ok"'
expect chat.json '.pools[0].engine | (.mean_queue_seconds | near(0.2)) and .peak_running == 40 and .peak_kv_use == 0.4'
expect chat.json '[.findings[].code] | index("log-gaps") and index("actuals-caveat")'

check --set monitoring.labels.model_name=old >old.json 2>/dev/null || true
expect old.json '(row("traffic.peak_rps").actual | near(60)) and (row("traffic.prefix_cache_hit").actual | near(0.25))'
expect old.json '.pools[0].engine.peak_kv_use == 0.7 and (.pools[0].not_checked | index("actual.attainment"))'
check --set monitoring.labels.model_name=both >both.json 2>/dev/null || true
expect both.json 'row("traffic.prefix_cache_hit").actual | near(0.1)'
check --set monitoring=null --label 'model_name=s*' >sglang.json 2>/dev/null || true
expect sglang.json 'row("traffic.peak_rps").actual | near(90)'
exits 2 "nothing to check" check --set 'monitoring.labels.model_name=x"} or vector(1) #'
