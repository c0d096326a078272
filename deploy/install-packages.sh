#!/bin/sh
# Installs those of the named Debian packages that are absent.
# COMMAND=PACKAGE asks for a command: the package of that name if Debian has one, else PACKAGE.
set -eu

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so please make sure yourself that you have: $*" >&2
    exit 0
fi

absent=""
for wanted in "$@"; do
    case $wanted in
    *=*) command -v "${wanted%=*}" >/dev/null && continue ;;
    *) [ "$(dpkg-query -W -f '${db:Status-Status}' "$wanted" 2>/dev/null)" = installed ] && continue ;;
    esac
    absent="$absent $wanted"
done
[ -n "$absent" ] || exit 0

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

echo "Installing:$absent" >&2
# One unreachable repository must not stop an install from the others.
as_root apt-get update -qq || true
set --
for wanted in $absent; do
    if apt-cache show "${wanted%=*}" 2>/dev/null | grep -q '^Version'; then
        set -- "$@" "${wanted%=*}"
    else
        set -- "$@" "${wanted#*=}"
    fi
done
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
