#!/usr/bin/env bash
# From a log and a real llama.cpp server to an order. It checks what the commands say, and not how fast the server is.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need command -v llama-server python3 curl
need llama-server --version
# shellcheck source=tests/system/llama.sh
source "$root/tests/system/llama.sh"
serve_toy_model || fail "llama-server did not start"

# With a window this short, a busy machine can spoil a measurement or leave it without a result. The next call goes on.
measure_until_done() {
  for _ in 1 2 3 4; do
    capplan measure "$1" --url "$url" --time 20s >said 2>&1 && grep -q "requests/s at the SLO" said && return
    grep -qE "no longer responds|speed has changed|measure (command )?again" <(tr '\n' ' ' <said) || break
    curl -s --noproxy '*' --max-time 90 "$url/completion" -d '{"prompt": "a", "n_predict": 1}' >/dev/null
  done
  fail "$(cat said)"
}

"$root/examples/measure/toy_log.sh" >requests.csv
# In 20 seconds there is time for enough requests to show a p90, and not a p99.
capplan init requests.csv -o plan.yaml --set traffic.window=2s --set slo.ttft=2s --set slo.tpot=200ms --set cost.gpu_hour=1 \
  --set slo.percentile=90 --set "accept.short-log=the log is made up"
exits 2 "capplan measure" capplan plan.yaml
measure_until_done plan.yaml
expect capacity.json '.kind == "measurement" and .finished and .requests > 0 and (.model | test("toy"))'
# The server counted the prompts that were meant, and had none of them in its cache.
# shellcheck disable=SC2016  # the variables are those of jq
expect capacity.json '[.record.runs[].tokens] | (map(.prompt) | add) as $counted
  | ($counted / (map(.prompt_asked) | add) - 1 | fabs) < 0.03 and (map(.cached) | add) < 0.05 * $counted'
capplan plan.yaml -o plan.json >/dev/null
expect plan.json '.pools[0].capacity.grade == "replayed" and .provisional == false and .totals.replicas > 1'
capplan plan.yaml --brief | tr '\n' ' ' | tr -s ' ' | grep -qE 'replaying this log on [0-9]{4}-' ||
  fail "page one lacks the measurement's date"
exits 0 "No changes" capplan diff plan.json plan.yaml
exits 0 "Peak" capplan check plan.json requests.csv

# The turns of a conversation are sent with their own text, so the server finds much of it in its cache.
"$root/examples/measure/toy_sessions.sh" >sessions.csv
capplan init sessions.csv -o sessions.yaml --set traffic.window=2s --set slo.ttft=2s --set slo.tpot=200ms \
  --set slo.percentile=80 --set fleet.router=sticky --set capacity.from=sessions.json --set "accept.short-log=the log is made up"
measure_until_done sessions.yaml
# shellcheck disable=SC2016  # the variables are those of jq
expect sessions.json '.record.reuse.session_share > 0.5 and .prefix_cache_hit > 0.3 and (.record.searched_because | test("slots"))
  and ([.record.runs[].tokens] | (map(.cached // 0) | add) as $cached | $cached > 0 and $cached < 1.1 * (map(.cached_asked) | add))'
capplan sessions.yaml -o sessions-plan.json >/dev/null
expect sessions-plan.json '.provisional == false and .pools[0].demand.prefix_cache_hit > 0.3'

exits 1 "No fleet will meet this SLO" capplan measure plan.yaml --url "$url/v1/chat/completions" \
  --set traffic.mean_prompt_tokens=1500 --set slo.ttft=30s --set slo.percentile=99 --time 200s -o long.json
