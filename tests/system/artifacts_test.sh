#!/usr/bin/env bash
# The committed artifacts and key reference are current, and their bytes depend on nothing but the inputs.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"

"$root/scripts/artifacts" "$build/capplan" --verify

capplan "$root/examples/from-files/complete.yaml" -o here.json -o here.html >/dev/null 2>&1
# The same plan runs from another folder and in another time zone. tests/cli/locale_test.cpp changes the locale.
cp -r "$root/examples/from-files" moved
(cd moved/results && TZ=Asia/Kathmandu capplan ../complete.yaml -o ../../there.json -o ../../there.html >/dev/null 2>&1)
cmp here.json there.json
cmp here.html there.html
