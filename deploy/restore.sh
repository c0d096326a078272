#!/bin/sh
# Replaces the Compose stack's databases with a backup's. Nothing is stopped until the backup is checked.
set -eu
[ $# -eq 1 ] || { echo "Usage: restore.sh FILE" >&2; exit 2; }
[ -r "$1" ] || { echo "Cannot read $1." >&2; exit 2; }
project=$(dirname "$0")/..

compose() { (cd "$project" && docker compose "$@"); }
state() (
    export THREADMILL_FEEDS='' THREADMILL_ALERTS=''
    compose run --rm --no-deps -T folder /scripts/state.sh "$1"
)

# A folder is a copy of the materializer's /state.
if [ -d "$1" ]; then tar -C "$1" -cf - . | state stage; else state stage <"$1"; fi

# By container, since Compose would also start what they depend on, and wait for it.
running=$(compose ps --quiet --status running --status restarting materializer reader)
notifier=$(compose ps --quiet --status running --status restarting notifier)
start_again() {
    # shellcheck disable=SC2086 # One word for each container.
    [ -z "$running$notifier" ] || docker start $running $notifier >/dev/null
}
trap start_again EXIT
trap 'exit 1' INT TERM
compose stop materializer reader notifier
state install </dev/null
trap - EXIT
start_again
echo "Restored $1." >&2
[ "$(echo "$running" | wc -w)" -ge 2 ] || echo "The stack is not all running. \`up -d\` starts it." >&2
