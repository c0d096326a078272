#!/bin/sh
# The Compose stack against a made-up site, apart from any real stack.
#   offline.sh                       Builds and starts it.
#   offline.sh backup|restore FILE   As backup.sh and restore.sh.
#   offline.sh ARGUMENTS             As `docker compose ARGUMENTS`, such as `down --volumes`.
set -eu
deploy=$(cd "$(dirname "$0")" && pwd)

# These win over .env, which is the real stack's.
export COMPOSE_PROJECT_NAME="${OFFLINE_NAME:-threadmill}-offline"
export COMPOSE_PATH_SEPARATOR=:
export COMPOSE_FILE=docker-compose.yml:deploy/offline.yml
export THREADMILL_FEEDS=
# Made-up items must not reach the real stack's hooks.
export THREADMILL_ALERTS="${OFFLINE_ALERTS:-}"

[ $# -gt 0 ] || set -- up --build
case $1 in
backup | restore)
    script=$deploy/$1.sh
    shift
    exec "$script" "$@"
    ;;
*)
    cd "$deploy/.."
    exec docker compose "$@"
    ;;
esac
