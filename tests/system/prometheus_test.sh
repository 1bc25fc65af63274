#!/usr/bin/env bash
# `capplan check --prometheus` and `profile` against Prometheus and VictoriaMetrics on loopback,
# backfilled with nine days of made-up metrics.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need prometheus --version
need promtool --version
need victoria-metrics --version
need curl --version

# Nine days of minutes are more than one query may return. Each of two replicas serves 5 requests/s, and 15 for an
# hour on the ninth day. One restarts on day 3, and both are silent for six hours on day 5. The model "old" has the
# names of an older vLLM, "both" exports old and new names together, and "sg" is SGLang, with priorities,
# aborts and no cache hit. Of "cut", a fifth of the requests are aborted, and its names have _ for :. The models after it
# are served in other ways, and for the first day only.
start=$((($(date +%s) / 86400 - 12) * 86400))
awk -v start=$start '
function series(name, labels, each, gauge,    replica, minute, total) {
  for (replica = 0; replica < 2; replica++) {
    total = 0
    for (minute = 0; minute <= days * 1440; minute++) {
      if (replica == 0 && minute == 3000) total = 0
      total += 60 * each * (minute > 12000 && minute <= 12060 ? 15 : 5)
      if (minute < 6000 || minute >= 6360)
        printf "%s{%s,instance=\"%s%d\"} %.10g %d\n", name, labels, host, replica, gauge ? each : total, start + 60 * minute
    }
  }
}
BEGIN {
  days = 9
  host = "r"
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
  series("vllm:num_requests_waiting", chat, 0, 1)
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
  series("sglang:prompt_tokens_total", "model_name=\"sg\"", 300)
  series("sglang:num_aborted_requests_total", "model_name=\"sg\"", 1)
  series("sglang:num_running_reqs", "model_name=\"sg\"", 7, 1)
  series("sglang:num_running_reqs", "model_name=\"sg\",priority=\"1\"", 7, 1)
  cut = "model_name=\"cut\""
  series("vllm_request_success_total", cut, 4)
  series("vllm_prompt_tokens_total", cut, 5000)
  series("vllm_request_prompt_tokens_sum", cut, 4000)
  series("vllm_request_prompt_tokens_count", cut, 4)
  series("vllm_prefix_cache_queries_total", cut, 0)
  series("vllm_time_to_first_token_seconds_count", cut, 5)
  series("vllm_time_to_first_token_seconds_bucket", cut ",le=\"0.75\"", 5)
  series("vllm_time_to_first_token_seconds_bucket", cut ",le=\"+Inf\"", 5)
  series("vllm_num_requests_waiting", cut, 0, 1)

  days = 1
  series("ray_vllm:request_success", "model_name=\"ray\"", 1)
  series("ray_vllm_request_success", "model_name=\"ray2\"", 1)
  series("ray_vllm_request_success_total", "model_name=\"ray2\"", 1)
  series("vllm:request_success_total", "model_name=\"twice\",job=\"pods\"", 1)
  series("vllm:request_success_total", "model_name=\"twice\",job=\"services\",service=\"s\"", 1)
  four = "model_name=\"four\""
  series("vllm:request_success_total", four ",finished_reason=\"stop\"", 4)
  series("vllm:request_params_n_count", four, 1)
  series("vllm:prompt_tokens_total", four, 4000)
  series("vllm:generation_tokens_total", four, 400)
  series("vllm:prefix_cache_queries_total", four, 4000)
  series("vllm:prefix_cache_hits_total", four, 3200)
  queue = "model_name=\"queue\""
  series("vllm:request_success_total", queue, 1)
  series("vllm:num_requests_waiting", queue, 30, 1)
  series("vllm:time_to_first_token_seconds_bucket", queue ",le=\"0.75\"", 1)
  series("vllm:time_to_first_token_seconds_bucket", queue ",le=\"+Inf\"", 1)
  mixed = "model_name=\"mixed\""
  series("sglang:num_requests_total", mixed, 1)
  series("sglang:num_queue_reqs", mixed, 0, 1)
  series("sglang:time_to_first_token_seconds_bucket", mixed ",is_streaming=\"true\",le=\"0.75\"", 0.7)
  series("sglang:time_to_first_token_seconds_bucket", mixed ",is_streaming=\"true\",le=\"+Inf\"", 0.7)
  series("sglang:time_to_first_token_seconds_bucket", mixed ",is_streaming=\"false\",le=\"0.75\"", 0)
  series("sglang:time_to_first_token_seconds_bucket", mixed ",is_streaming=\"false\",le=\"+Inf\"", 0.3)
  series("vllm:request_success_total", "model_name=\"split\"", 1)
  series("vllm:generation_tokens_total", "model_name=\"split\"", 200)
  series("sglang:num_requests_total", "model_name=\"roles\",engine_type=\"decode\"", 1)
  series("vllm:request_success_total", "model_name=\"classes\"", 0.25)
  series("vllm:generation_tokens_total", "model_name=\"classes\"", 50)
  host = "localhost:800"
  series("vllm:request_success_total", "model_name=\"local\",job=\"east\"", 0.5)
  series("vllm:request_success_total", "model_name=\"local\",job=\"west\"", 0.5)
  series("vllm:request_success_total", "model_name=\"classes\"", 0.75)
  series("vllm:generation_tokens_total", "model_name=\"classes\"", 0.75)
  host = "10.0.0."
  series("vllm:request_success_total", "model_name=\"split\"", 1)
  series("vllm:generation_tokens_total", "model_name=\"split\"", 1)
  series("sglang:num_requests_total", "model_name=\"roles\",engine_type=\"prefill\"", 1)
  for (minute = 0; minute <= 1440; minute += 10)
    printf "vllm:request_success_total{model_name=\"slow\"} %d %d\n", 60 * minute, start + 60 * minute
  print "# EOF"
}' >metrics.txt
promtool tsdb create-blocks-from openmetrics --max-block-duration=500h metrics.txt data >/dev/null

# serve READY COMMAND...: the last argument gets the address, and the log says READY.
serve() {
  local ready=$1 address
  shift
  for _ in 1 2 3 4 5; do # another port if that one is taken
    address=127.0.0.1:$((20000 + RANDOM % 10000))
    url=http://$address
    "${@:1:$#-1}" "${!#}$address" >server.log 2>&1 &
    for _ in $(seq 300); do
      kill -0 $! 2>/dev/null || break
      grep -q "$ready" server.log && curl --silent --noproxy '*' "$url/metrics" >/dev/null && return
      sleep 0.1
    done
  done
  cat server.log
  fail "$1 did not start"
}

day() { date -u -d "@$((start + $1 * 86400))" +%F; }
check() { capplan check "$root/examples/production/plan.yaml" --prometheus "$url" --from "$(day 0)" --to "$(day 8)" --format json "$@"; }

answers_rightly() {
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
  check --set monitoring=null --label 'model_name=sg*' >sglang.json 2>/dev/null || true
  expect sglang.json 'row("traffic.peak_rps").actual | near(90)'
  exits 2 "nothing to check" check --set 'monitoring.labels.model_name=x"} or vector(1) #'
  expect sglang.json 'row("traffic.prefix_cache_hit").actual == 0 and .pools[0].engine.peak_running == 14'
  expect sglang.json 'any(.findings[].message; startswith("33% of requests were aborted"))'
  check --set monitoring.labels.model_name=cut --set slo.tpot=null >cut.json 2>/dev/null || true
  expect cut.json '(row("traffic.mean_prompt_tokens").actual | near(1000)) and row("traffic.prefix_cache_hit").actual == 0'
  expect cut.json 'row("actual.attainment").actual | near(0.8)'

  for model in ray ray2 twice local classes four split roles queue mixed; do
    capplan check "$root/examples/production/plan.yaml" --prometheus "$url" --from "$(day 0)" --to "$(day 0)" --format json \
      --set "monitoring={labels: {model_name: $model}}" --set slo.tpot=null >"$model.json" 2>/dev/null || true
    expect "$model.json" 'row("traffic.peak_rps").actual | near(10)'
  done
  expect four.json '[row("traffic.mean_prompt_tokens", "traffic.mean_output_tokens", "traffic.prefix_cache_hit").actual * 10 | round] == [10000, 4000, 2]'
  expect split.json 'row("traffic.mean_output_tokens").actual | near(200)'
  expect queue.json '.pools[0].not_checked | index("actual.attainment")'
  expect mixed.json 'row("actual.attainment").actual | near(1)'

  capplan profile --prometheus "$url" --from "$(day 0)" --to "$(day 8)" --label model_name=chat -o traffic.json >/dev/null 2>&1
  capplan - --format json <<<'{traffic.from: traffic.json, capacity.rps: 1}' >plan.json 2>/dev/null
  expect plan.json '.pools[0].demand | (.peak_rps | near(30)) and (.mean_prompt_tokens | near(2000)) and (.prefix_cache_hit | near(0.5))'
  expect plan.json '.pools[0].replay != null'

  # KEDA takes the answer to each of its queries only if that is one series.
  local keda="{traffic.from: traffic.json, capacity.rps: 10, autoscaling.metric_lag: 5m, monitoring: {prometheus: '$url', labels.model_name: queue}}" query
  capplan - --format json <<<"$keda" >plan.json 2>/dev/null
  capplan export - keda <<<"$keda" | sed -n "s/^ *query: '\(.*\)'$/\1/p" | while read -r query; do
    curl --silent --fail --noproxy '*' "$url/api/v1/query" --data-urlencode "query=$query" --data "time=$((start + 3600))"
  done | jq -s 'map(.data.result | map(.value[1] | tonumber))' >answers.json
  expect answers.json "map(length) == [1, 1] and .[1][0] == 60 and
    (.[0][0] | near(10 + $(jq '.pools[0].autoscaling.recommended.headroom_rps' plan.json)))"
}

# So few samples a query that the first pages are too large.
echo 'global: {}' >prometheus.yml
serve 'ready to receive' prometheus --config.file=prometheus.yml --storage.tsdb.path=data \
  --storage.tsdb.retention.time=1y --query.max-samples=15000 --web.listen-address=
answers_rightly
exits 2 "fewer than two scrapes" check --set traffic.window=1m --set monitoring.labels.model_name=slow

serve 'starting http server' victoria-metrics -storageDataPath=victoria -retentionPeriod=12 -httpListenAddr=
sed '/^#/d; s/$/000/' metrics.txt | curl --silent --fail --noproxy '*' --data-binary @- "$url/api/v1/import/prometheus"
curl --silent --fail --noproxy '*' "$url/internal/force_flush"
answers_rightly
