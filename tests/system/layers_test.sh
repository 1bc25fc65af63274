#!/usr/bin/env bash
# Dependencies point one way, and the stages, the analyses and the search see no file, format or clock.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"

only() { # folder, the folders that it may use
  local own=$1
  shift
  ! grep -rnE '#include "' "$root/src/$own" "$root/include/capplan/$own" |
    grep -vE "#include \"(capplan/)?($(IFS='|' && echo "$own|$*"))/" || fail "$own uses a layer above it"
}
only core core
only stages core
only http core
only evidence core http
only plan core stages evidence
only analysis core stages plan
only measure core stages plan
only openai core http evidence measure
only report core stages evidence plan analysis
! grep -rnE '#include <(nlohmann|yaml|fstream|filesystem|ctime|chrono)' "$root"/{src,include/capplan}/{stages,analysis,measure} || fail "not pure"
! grep -rln '#include <curl' "$root"/{src,include} | grep -v /src/http/ || fail "libcurl is used outside src/http"
