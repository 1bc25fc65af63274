#!/usr/bin/env bash
# In a real browser, a name or reason that holds markup stays text, and page one is one sheet.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need chromium --version
need pdftotext -v

markup='</title></svg></td><script>document.title="ran"</script><img src=x onerror="document.title=1"><b id="planted">x'
capplan "$root/plans/chat.yaml" -o plan.html --set "name=$markup" --set "factors.zones={value: 3, reason: '$markup'}" >/dev/null 2>&1
# Without the page's own policy, so that escaping alone has to do it.
grep -v Content-Security-Policy plan.html >bare.html

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
  --disable-sync --user-data-dir="$PWD/profile")
((EUID == 0)) && flags+=(--no-sandbox)
chromium "${flags[@]}" --dump-dom "file://$PWD/bare.html" >dom.html 2>/dev/null

! grep -E '<(script|img|b )' dom.html || fail "markup became elements"
[[ $(grep -cF '&lt;b id="planted"&gt;x' dom.html) == 3 ]] || fail "the title, the heading and the whole reason should show it as text"

# print_as PAPER PAGE: the text of each sheet is in page.txt, ended by a form feed.
print_as() {
  sed "s|</style>|@page{size:$1}</style>|" "$2" >sized.html
  chromium "${flags[@]}" --no-pdf-header-footer --print-to-pdf=page.pdf "file://$PWD/sized.html" >/dev/null 2>&1
  pdftotext page.pdf page.txt
  sheets=$(tr -cd '\f' <page.txt | wc -c)
}

for plan in "$root"/plans/*.yaml "$root"/tests/fixtures/crowded/*.yaml; do
  capplan "$plan" --brief -o page.html -o page.md >/dev/null 2>&1 || [[ $? == 1 ]]
  for paper in A4 letter; do
    print_as $paper page.html
    [[ $sheets == 1 ]] || fail "page one of $plan takes $sheets sheets of $paper"
    grep -q 'When to plan again' page.txt || fail "page one of $plan lacks its end"
  done
  [[ $plan == */crowded/* ]] && continue
  for text in page.txt page.md; do
    words=$(tr -s '[:space:]' '\n' <$text | grep -c '[[:alnum:]]')
    ((words <= 550)) || fail "page one of $plan has $words words in $text"
  done
done

capplan "$root/plans/chat.yaml" -o whole.html >/dev/null 2>&1
print_as A4 whole.html
[[ $(awk -v RS='\f' 'NR == 2 {print $1}' page.txt) == Contents ]] || fail "the second sheet should start with the contents"
