#!/bin/sh
# Usage: make-deb.sh BINARY FOLDER
set -eu
binary=$1
folder=$2
version=$("$binary" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

umask 022
install -D -s "$binary" "$work/root/usr/bin/threadmill"
install -D -m 644 LICENSE "$work/root/usr/share/doc/threadmill/copyright"
cp -r README.md docs examples "$work/root/usr/share/doc/threadmill/"
mkdir -p "$work/debian" "$work/root/DEBIAN" "$folder"
touch "$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/threadmill 2>/dev/null | sed 's/^shlibs:Depends=//')
[ -n "$depends" ] || { echo "dpkg-shlibdeps found no libraries." >&2; exit 1; }

cat >"$work/root/DEBIAN/control" <<END
Package: threadmill
Version: $version
Architecture: $architecture
Maintainer: Threadmill maintainers
Section: net
Priority: optional
Depends: $depends, ca-certificates
Description: Kafka pipeline for Hacker News threads, xkcd comics and JSON feeds
 Keeps whole, ordered and cleaned threads as JSON files and Kafka topics,
 and serves a reader over them.
END
dpkg-deb --root-owner-group --build "$work/root" "$folder/threadmill_${version}_$architecture.deb"
