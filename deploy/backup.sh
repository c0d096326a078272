#!/bin/sh
# Copies the Compose stack's databases into one tar file. The stack may be running, and is not stopped.
set -eu
if [ $# -ne 1 ] || [ -d "$1" ]; then
    echo "Usage: backup.sh FILE" >&2
    exit 2
fi
project=$(dirname "$0")/..

# An earlier backup of that name is replaced only by a whole one.
partial=$(mktemp "$1.XXXXXX")
trap 'rm -f "$partial"' EXIT
trap 'exit 1' INT TERM
# No feeds or alerts file is needed, so a wrong path to one must not get in the way.
export THREADMILL_FEEDS='' THREADMILL_ALERTS=''
(cd "$project" && docker compose run --rm --no-deps -T folder /scripts/state.sh pack) </dev/null >"$partial"
tar -tf "$partial" ./store.sqlite >/dev/null || { echo "The backup did not arrive whole. Try again." >&2; exit 1; }
mv "$partial" "$1"
echo "Backed up to $1." >&2
