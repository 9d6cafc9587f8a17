#!/usr/bin/env bash
# usage: debian_programs.sh FOLDER servers|browser
# Unpacks Debian's MariaDB and PgBouncer, or its Chromium, which conda-forge lacks, into FOLDER. It
# needs no root, and changes nothing else on the machine. Their commands are then in FOLDER/bin.
set -euo pipefail

folder=$1
packages=(mariadb-server-core mariadb-client-core pgbouncer)
[[ $2 == servers ]] || packages=(chromium fonts-dejavu-core)
rm -rf "$folder"
mkdir -p "$folder"/{apt/{lists,archives}/partial,bin}
apt=(apt-get -qq -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)"
  -o "Dir::State::lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt")
"${apt[@]}" update
"${apt[@]}" install --download-only --reinstall --no-install-recommends "${packages[@]}"
for package in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done
rm -rf "$folder/apt"

# wrap PATH [ARGUMENT]: a command that finds the unpacked libraries and fonts.
wrap() {
  local libraries command=$folder/bin/${1##*/}
  libraries=$folder/usr/lib/$(uname -m)-linux-gnu
  printf '#!/usr/bin/env bash\nLD_PRELOAD= LD_LIBRARY_PATH=%q XDG_DATA_HOME=%q exec %q "$@" %s\n' \
    "$libraries:$libraries/pulseaudio:${libraries/usr\/lib/lib}" "$folder/usr/share" "$folder/$1" "${2:+$(printf %q "$2")}" >"$command"
  chmod 755 "$command"
}
if [[ $2 == servers ]]; then
  wrap usr/sbin/mariadbd "--basedir=$folder/usr"
  wrap usr/bin/mariadb-install-db "--basedir=$folder/usr"
  wrap usr/bin/mariadb
  wrap usr/sbin/pgbouncer
else
  wrap usr/lib/chromium/chromium
fi
touch "$folder/.complete"
