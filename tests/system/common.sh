# shellcheck shell=bash
# Sourced by each system test, whose argument is the program. Leaves it in an empty folder, with capplan on PATH.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(cd "$(dirname "$1")" && pwd)
export root build PATH=$build:$PATH
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; wait; rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Skips the test, or in CI fails it, unless the command succeeds.
need() {
  "$@" >/dev/null 2>&1 && return
  [[ ${CI:-} == true ]] && fail "needs: $*"
  echo "skipped, since it needs: $*"
  exit 77
}

# expect FILE JQ-CONDITION. `near(x)` is within one percent.
expect() {
  jq -e "def near(\$x): (. - \$x | fabs) <= 0.01 * \$x; def row(\$key): .pools[0].rows[] | select(.key == \$key); $2" "$1" >/dev/null ||
    { head -c 6000 "$1" >&2; fail "$2"; }
}

# exits CODE TEXT COMMAND...: the command ends with that code and says that text.
exits() {
  local wanted=$1 text=$2 code=0
  shift 2
  "$@" >said 2>&1 || code=$?
  [[ $code == "$wanted" ]] && grep -qF -- "$text" said && return
  head -c 2000 said >&2
  fail "exit $code, and wanted $wanted with \"$text\": $*"
}
