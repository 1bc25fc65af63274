#!/usr/bin/env bash
# Runs the `sh` blocks of the manual and the examples, and checks their links, the index and the man page.
# A `text` block quotes what they print, with … for what is left out. A `bash` block is one that needs a server, a GPU, root or another tool.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need git --version

export GIT_CONFIG_GLOBAL=/dev/null

# Prints the anchor that each heading of a page gets on GitHub.
list_anchors() {
  awk '/^```/ {inside = !inside} !inside && /^#+ /' "$1" | sed -E 's/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g' | tr '[:upper:]' '[:lower:]'
}

check_links() {
  local page=$1 link target
  while read -r link; do
    target=$root/$(dirname "$page")/${link%%#*}
    [[ $link == '#'* ]] && target=$root/$page
    [[ -e $target ]] || fail "$page links to $link, which does not exist"
    [[ $link != *'#'* ]] || grep -qxF -- "${link#*#}" <(list_anchors "$target") || fail "$page links to $link, which is no heading"
  done < <(grep -oE '\]\([^)]+' "$root/$page" | cut -c 3- | grep -v '^http')
}

# Each page runs in a copy of its own, so that it cannot rely on a file that another page wrote.
check_commands() {
  local page=$1 folder=. commands printed quoted
  [[ $page == examples/* ]] && folder=$(dirname "$page")
  commands=$(awk '/^```/ {inside = $0 == "```sh"; next} inside' "$root/$page")
  [[ $page != examples/[!w]* || -n $commands ]] || fail "$page has no commands"

  rm -rf copy && mkdir copy && cp -r "$root"/{examples,plans} copy
  (cd "copy/$folder" && bash -euo pipefail -c "$commands") >log 2>&1 || { tail -n 20 log; fail "$page"; }
  ! grep -E '^capplan: error|: error: ' log | grep -vxFf "$root/$page" || fail "$page has a command that could not be done"
  printed=$(tr -s '[:space:]' ' ' <log)
  while read -r quoted; do
    [[ $printed == *"$quoted"* ]] || fail "$page quotes what its commands do not print: $quoted"
  done < <(awk '/^```/ {inside = $0 == "```text"; next} inside' "$root/$page" | sed 's/…/\n/g' | tr -s ' ')
}

mapfile -t pages < <(cd "$root" && find ./*.md docs examples -name '*.md' | sed 's|^\./||' | sort)
for page in "${pages[@]}"; do
  check_links "$page"
  check_commands "$page"
  [[ $page != docs/*.md || $page == docs/README.md ]] || grep -qF "](${page#docs/}" "$root/docs/README.md" ||
    fail "the manual's index lacks $page"
done

for command in plan estimate measure simulate headroom diff check profile capacity fit chargeback export init schema; do
  for flag in $(capplan $command --help | grep -oE -- '--[a-z][a-z0-9-]*'); do
    grep -qF -- "${flag//-/\\-}" "$root/packaging/capplan.1" || fail "the man page lacks $flag"
  done
done
