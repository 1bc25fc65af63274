# shellcheck shell=bash
# Sourced by the other scripts: installs the packages that are missing, and says so.

# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build ccache libboost-dev libcctz-dev libcli11-dev libcurl4-openssl-dev libfmt-dev
  libicu-dev libisal-dev libsimdjson-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev tzdata zlib1g-dev)

install_missing() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed; docs/how-to/install.md lists what the build needs." >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | head -n 1) == installed ]] && continue
    # Any TLS flavour of libcurl will do, but not a copy that came along with a conda package on PATH.
    [[ $package == libcurl4-* && -x /usr/bin/curl-config ]] && continue
    missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing missing packages: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# install_from_conda PROGRAM PACKAGE: for what Debian lacks. Unless the program is on PATH, puts it there.
install_from_conda() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/capplan/$1
  command -v "$1" >/dev/null && return
  if [[ ! -x $prefix/bin/$1 ]]; then
    command -v micromamba >/dev/null || { echo "Put $1 on PATH, or install micromamba." >&2; return 1; }
    echo "Installing $2 from conda-forge into $prefix" >&2
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$2" >&2
  fi
  export PATH=$PATH:$prefix/bin
}
