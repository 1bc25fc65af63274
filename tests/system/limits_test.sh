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
exits 0 "over a million values" capped capplan profile <(echo time,tenant && seq -f '1790812800,%.0f' 1000001)

echo old >kept.html
no_room() { (ulimit -f 1 && "$@" 2>&1 >/dev/null | cat; exit "${PIPESTATUS[0]}"); }
exits 2 "cannot write" no_room capplan "$chat" -o kept.html
exits 2 "create its folder" capplan "$chat" -o kept.html -o no/folder.md
if [[ -e /dev/full ]]; then
  full() { "$@" >/dev/full; }
  exits 2 "No space left" full capplan "$chat" -o kept.html
fi
closed_pipe() { "$@" | true; return "${PIPESTATUS[0]}"; }
exits 2 "Broken pipe" closed_pipe capplan <(echo "${small}pools:" && seq -f '  p%g:' 100)
[[ $(<kept.html) == old && $(find . -name '.capplan-*') == '' ]] || fail "a failed run touched a file"
