#!/usr/bin/env bash
# Each stated limit under a cap on memory and processor time, and output that cannot be written.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
chat=$root/plans/chat.yaml

capped() { (ulimit -v 1000000 -t 10 && "$@"); }
repeat() { head -c "$2" /dev/zero | tr '\0' "$1"; }
small=$'traffic.peak_rps: 3\ncapacity.rps: 1\n'

exits 2 "1 MiB" capped capplan <(yes 'name: x')
exits 2 "nested more than 32" capped capplan <(repeat '[' 900000)
exits 2 "100,000 values" capped capplan <(printf 'a: [' && yes 1, | head -n 200000 && echo ']')
exits 2 "more than 1000 pools" capped capplan <(echo "${small}pools:" && seq -f '  p%g:' 1001)
exits 2 "more than 100 scenarios" capped capplan <(echo "${small}scenarios:" && seq -f '  s%g:' 101)
exits 2 "more than 5,000" capped capplan <(echo "${small}pools:" && seq -f '  p%g:' 100 && echo scenarios: && seq -f '  s%g:' 60)
exits 2 "ten million" capped capplan "$chat" --set traffic.scale=1e9 --set capacity.basis=throughput
# The count is from the Erlang B recurrence, run from 0.
exits 0 "9,003,185 replicas" capped capplan - --set traffic.peak_rps=9M --set capacity.basis=throughput <<<"$small"
exits 2 "longer than 64 MiB" capped capplan profile <(printf 'time,note\n1790812800,"' && repeat x 150000000)
exits 2 "nested more than 100" capped capplan capacity <(printf '{"a":' && repeat '[' 900000) --ttft 1s
exits 2 "64 MiB" capped capplan fit <(repeat ' ' 70000000) --gpu H100
exits 2 "64 MiB" capped capplan diff <(echo '{"kind": "plan", "format_version": "1.0"' && repeat ' ' 70000000) "$chat"

# Large JSON of any shape is skipped where it is not used, and is otherwise refused before the memory runs out.
tight() { (ulimit -v "$1" -t 20 && "${@:2}"); }
list() { printf '[' && awk -v item="$1" -v count="$2" 'BEGIN { while (count--) printf "%s,", item }' && printf '0]'; }
keys() { printf '{' && seq -f '"k%.0f":0,' "$1" && printf '"k":0}'; }
config='"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 64, "vocab_size": 9'
run='"request_rate": 2, "completed": 900, "duration": 450, "p99_ttft_ms": 300'
list 0 10000000 >numbers
list '{"a":1}' 2500000 >objects
keys 1600000 >members
for unused in numbers objects members; do
  { printf '{"unused": ' && cat "$unused" && echo ", $config}"; } >config.json
  exits 0 "H100" tight 200000 capplan fit config.json --gpu H100
  { printf '{"unused": ' && cat "$unused" && echo ", $run}"; } >run.json
  exits 0 "serves 2 requests/s" tight 200000 capplan capacity run.json --ttft 1s
done
exits 2 "1,000,000 keys" tight 600000 capplan fit members --gpu H100
saved() { printf '{"kind": "%s", "format_version": "1.0", "a": ' "$1" && cat "$2" && echo '}'; }
exits 2 "256 MiB of memory" tight 600000 capplan diff <(saved plan numbers) "$chat"
exits 2 "256 MiB of memory" tight 600000 capplan profile <(saved profile objects)
exits 2 "256 MiB of memory" tight 600000 capplan capacity <(saved measurement numbers) --ttft 1s
exits 0 "over a million values" capped capplan profile <(echo time,tenant && seq -f '1790812800,%.0f' 1000001)

capplan - -o kept.html <<<"$small" >/dev/null 2>&1
old=$(<kept.html)
no_room() { (ulimit -f 1 && "$@" 2>&1 >/dev/null | cat; exit "${PIPESTATUS[0]}"); }
exits 2 "cannot write" no_room capplan "$chat" -o kept.html
exits 2 "create its folder" capplan "$chat" -o kept.html -o no/folder.md
if [[ -e /dev/full ]]; then
  full() { "$@" >/dev/full; }
  exits 2 "No space left" full capplan "$chat" -o kept.html
fi
closed_pipe() { "$@" | true; return "${PIPESTATUS[0]}"; }
exits 2 "Broken pipe" closed_pipe capplan <(echo "${small}pools:" && seq -f '  p%g:' 100)
[[ $(<kept.html) == "$old" && $(find . -name '.capplan-*') == '' ]] || fail "a failed run touched a file"
