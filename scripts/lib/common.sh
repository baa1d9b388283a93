# shellcheck shell=bash
# Helpers that every script shares. Messages go to stderr, because stdout may be fed to `eval`.
# What an ordinary user runs must suit a Mac: bash 3.2, in which an empty array counts as unset, and no GNU options.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Outside the checkout, so that every clone shares one engine and its image cache.
ENGINE_DIR=${SMITH_ENGINE_DIR:-/var/tmp/smith-engine}
export ROOT ENGINE_DIR
HOST_CA=/etc/ssl/certs/ca-certificates.crt

say() { printf '%s\n' "$*" >&2; }
die() { say "error: $1"; [ $# -lt 2 ] || say "hint: $2"; exit 1; }
has() { command -v "$1" >/dev/null 2>&1; }
is_root_on_linux() { [ "$(id -u)" = 0 ] && [ "$(uname)" = Linux ]; }
is_root_on_debian() { is_root_on_linux && [ -f /etc/debian_version ]; }

# need COMMAND:PACKAGE...  Installs what is missing as root on Debian, and names it elsewhere.
need() {
  local pair missing=()
  for pair in "$@"; do has "${pair%%:*}" || missing+=("${pair##*:}"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  is_root_on_debian ||
    die "these packages are missing: ${missing[*]}" "install them (the names are Debian's) and run this again"
  say "Installing Debian packages: ${missing[*]}"
  # A package index that fails to update matters only if the install then fails.
  apt-get update -qq >&2 || true
  (
    # Debian would start each server that it installs, and Docker's would then change the firewall.
    if [ ! -e /usr/sbin/policy-rc.d ]; then
      trap 'rm -f /usr/sbin/policy-rc.d' EXIT
      printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
    fi
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  )
}

# conda_env NAME PACKAGE...  Puts programs from conda-forge on PATH.
conda_env() {
  local prefix=$ENGINE_DIR/conda/$1
  shift
  if [ ! -d "$prefix/bin" ]; then
    has micromamba || die "$* must come from conda-forge, and micromamba is missing" "install micromamba"
    say "Installing from conda-forge: $*"
    micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2
  fi
  PATH=$prefix/bin:$PATH
}

# Prints a file for SMITH_CA_FILE: the user's, or the authorities that were added to this machine, or else all that it trusts.
ca_file() {
  local added=$ENGINE_DIR/authorities.pem
  find /usr/local/share/ca-certificates -name '*.crt' -exec awk 1 {} + >"$added.$$" && mv "$added.$$" "$added"
  [ -s "$added" ] || added=$HOST_CA
  echo "${SMITH_CA_FILE:-$added}"
}

# The processes that this shell starts will no longer preempt each other when they wake, which saves time on busy cores.
schedule_as_batch() { ! has chrt || chrt --batch --pid 0 $$; }

# With this variable glibc's malloc takes its memory in huge pages, which spares Node a sixth of the work of its start.
# shellcheck disable=SC2034
HUGE_PAGES=GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x1000000:glibc.malloc.arena_max=1

# wait_for SECONDS COMMAND...
wait_for() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt "$deadline" ] || return 1
    sleep 0.2
  done
}
