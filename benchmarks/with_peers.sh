#!/usr/bin/env bash
# Installs the engines that $SCOTER_PEERS names, and runs suite.py with them and these arguments.
set -euo pipefail
# shellcheck source=scripts/environments.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/environments.sh"

# What a peer's environment file can't say.
finish_peer() {
  local name=$1 prefix=$2
  [[ -e $prefix/.finished ]] && return
  case $name in
  ballista) # pip would refuse the wheel, as it goes by the machine's glibc
    "$prefix/bin/python" -m pip install --quiet --root-user-action ignore --only-binary :all: --upgrade \
      --platform manylinux_2_39_x86_64 --platform manylinux_2_28_x86_64 \
      --target "$prefix/lib/python3.13/site-packages" ballista==54.1.0 || return
    ;;
  datafusion)
    say "building datafusion-distributed, which takes 45 minutes of CPU time"
    mkdir -p "$cache/peers" && cp -ru "$root/benchmarks/engines/datafusion" "$cache/peers"
    (cd "$cache/peers/datafusion" && PATH=$prefix/bin:$PATH cargo build --quiet --release &&
      cp target/release/datafusion-peer "$prefix/bin") || return
    ;;
  esac
  touch "$prefix/.finished"
}

peers=()
for name in ${SCOTER_PEERS-duckdb2 hyper polars chdb ballista daft datafusion spark vane}; do
  file=benchmarks/engines/$name.yml
  [[ -e $root/$file ]] || die "SCOTER_PEERS names $name, but there is no $file"
  prefix=$(prefix_for "$file")
  { exclusively create_environment "$file" "$prefix" && exclusively finish_peer "$name" "$prefix"; } ||
    say "$name could not be installed"
  peers+=(--peer "$name" "$prefix")
done
exec python "$root/benchmarks/suite.py" "$@" "${peers[@]}"
