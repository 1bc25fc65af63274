#!/usr/bin/env bash
# In a real browser, a name or reason that holds markup stays text.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need chromium --version

markup='</title></svg></td><script>document.title="ran"</script><img src=x onerror="document.title=1"><b id="planted">x'
capplan "$root/plans/chat.yaml" -o plan.html --set "name=$markup" --set "factors.zones={value: 3, reason: '$markup'}" >/dev/null 2>&1
# Without the page's own policy, so that escaping alone has to do it.
grep -v Content-Security-Policy plan.html >bare.html

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
  --disable-sync --user-data-dir="$PWD/profile")
((EUID == 0)) && flags+=(--no-sandbox)
chromium "${flags[@]}" --dump-dom "file://$PWD/bare.html" >dom.html 2>/dev/null

! grep -E '<(script|img|b )' dom.html || fail "markup became elements"
[[ $(grep -cF '&lt;b id="planted"&gt;x' dom.html) == 4 ]] || fail "the title, the heading and both reasons should show it as text"
