#!/usr/bin/env bash
# The packages hold what they should, declare their libraries, and run a plan away from the checkout.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need dpkg-shlibdeps --version
need file --version
need dpkg --search "$(realpath "$(ldd "$build/capplan" | awk '/libfmt/ {print $3}')")" # built on the system's libraries

cpack --config "$build/CPackConfig.cmake" -B packages >log 2>&1 || { cat log; fail cpack; }
dpkg-deb --extract packages/*.deb deb
mkdir tarball && tar -xzf packages/*.tar.gz -C tarball --strip-components 1
for library in libcurl libfmt libsimdjson libyaml-cpp libzstd libisal libcctz tzdata; do
  dpkg-deb --field packages/*.deb Depends | grep -q $library || fail "the package does not depend on $library"
done
for prefix in deb/usr tarball; do
  for file in man/man1/capplan.1 bash-completion/completions/capplan zsh/site-functions/_capplan \
    fish/vendor_completions.d/capplan.fish capplan/plan.schema.json capplan/artifact.schema.json; do
    [[ -s $prefix/share/$file ]] || fail "$prefix lacks $file"
  done
  exits 0 "33 replicas" $prefix/bin/capplan $prefix/share/capplan/plans/chat.yaml
  exits 0 "Replay" $prefix/bin/capplan $prefix/share/capplan/examples/from-files/complete.yaml
done

# shellcheck source=packaging/capplan.bash
source tarball/share/bash-completion/completions/capplan
COMP_WORDS=(capplan diff --max-i) COMP_CWORD=2
_capplan capplan
[[ ${COMPREPLY[*]} == --max-increase ]] || fail "completion gave ${COMPREPLY[*]}"
