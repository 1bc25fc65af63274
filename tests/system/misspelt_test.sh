#!/usr/bin/env bash
# A misspelt key or finding code does not compile, and no key in the code goes unchecked.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"

compiles() {
  printf '#include "capplan/catalog/finding.h"\nusing namespace capplan;\nauto x = %s;\n' "$1" |
    "${CXX:-c++}" -std=c++20 -fsyntax-only -I "$root/include" -x c++ - 2>/dev/null
}
for right in '"traffic.peak_rps"_key' '"fleet.on_order."_key' '"events.launch.scale"_key' FindingCode::kKvTight; do
  compiles "$right" || fail "$right does not compile"
done
for wrong in '"traffic.peek_rps"_key' '"events.launch.size"_key' '"cost.gpu_hour.low"_key' FindingCode::kKvTite; do
  ! compiles "$wrong" || fail "$wrong compiles"
done

# cost.per_1k_good_requests is a row of a check, capacity.json is a file, and a wrapped message may end in a key.
sections='slo|traffic|capacity|model|replica|factors|events|fleet|cost|autoscaling|monitoring|actual'
! grep -rnP --exclude-dir={logs,benchmarks,model,prometheus} "^[^/]*\"($sections)\.[a-z_.*0-9]*\"(?!_key)" "$root/src" |
  grep -vE 'per_1k_good_requests|"capacity\.json"|: +"[a-z_.]+\."[,;]$' || fail "a key lacks _key"
