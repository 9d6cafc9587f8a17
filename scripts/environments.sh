# shellcheck shell=bash
# Makes conda environments in the cache, for ./dev and for the benchmarks.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/scoter
# PostgreSQL refuses to run as root, and the user that runs it instead can't enter root's home.
((EUID != 0)) || cache=/var/cache/scoter
cache=${SCOTER_CACHE:-$cache}

say() { echo "dev: $*" >&2; }
die() { say "$@"; exit 1; }

# Runs a set-up step while no other ./dev does.
exclusively() {
  mkdir -p "$cache"
  (flock 9 && "$@") 9>"$cache/lock" >&2
}

prefix_for() { echo "$cache/env-$(sha256sum <"$root/$1" | cut -c1-12)"; }

create_environment() {
  local file=$1 prefix=$2 tool
  [[ -e $prefix/.complete ]] && return
  tool=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "needs micromamba, mamba or conda on PATH." \
      "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  say "creating the environment of $file"
  rm -rf "$prefix"
  PIP_ROOT_USER_ACTION=ignore "$tool" env create --yes --quiet --prefix "$prefix" \
    --file "$root/$file" </dev/null || return
  touch "$prefix/.complete"
}
