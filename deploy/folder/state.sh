#!/bin/sh
# The part of backup.sh and restore.sh that runs in the service `folder`, where the volumes are mounted.
#   pack     Writes a tar of the databases to stdout.
#   stage    Reads such a tar from stdin, checks it, and leaves it beside the databases.
#   install  Puts what was staged in their place. The materializer, the reader and the notifier must be stopped.
set -eu

# Each is VOLUME/PATH. Copies are made on the volumes, because a store may be larger than memory.
databases="store/store.sqlite reader/marks.sqlite notifier/notifier/alerts.sqlite"
# The offline stack's backups hold a file of this name.
marker=made-up
staged=/store/.restore

fail() {
    echo "$*" >&2
    exit 1
}

pack() {
    [ -f /store/store.sqlite ] || fail "There is no store to back up. Start the stack first."
    # The lock makes it safe to clear what a killed backup left.
    work=/store/.backup
    exec 9>>/store/.backup.lock
    flock -n 9 || fail "Another backup is under way."
    rm -rf $work
    mkdir $work
    trap 'rm -rf $work' EXIT
    for database in $databases; do
        [ -f "/$database" ] || continue
        # A writer that closes last deletes the -wal and -shm files, which the reader needs and cannot make.
        sqlite3 -readonly -cmd '.timeout 30000' "/$database" "VACUUM INTO '$work/${database##*/}'" >&2
    done
    [ -z "${OFFLINE:-}" ] || touch $work/$marker
    tar -C $work -cf - .
}

stage() {
    rm -rf $staged
    mkdir $staged
    trap 'rm -rf $staged' EXIT
    tar -C $staged -xf - --no-same-owner --no-same-permissions -m || fail "That is not a whole backup."
    [ -s $staged/store.sqlite ] || fail "That is not a backup: it has no store.sqlite."
    if [ -e $staged/$marker ]; then
        [ -n "${OFFLINE:-}" ] || fail "That is a backup of the offline stack, and this is a real one."
    else
        [ -z "${OFFLINE:-}" ] || fail "That is a backup of a real stack, and this is the offline one."
    fi
    for database in $databases; do
        name=${database##*/}
        [ -e "$staged/$name" ] || continue
        # Opening it also folds in the -wal file of a copied folder.
        [ "$(sqlite3 "$staged/$name" 'PRAGMA quick_check')" = ok ] || fail "The backup's $name is damaged."
        # Out of WAL mode, the reader can open it before the materializer has.
        sqlite3 "$staged/$name" 'PRAGMA journal_mode = DELETE' >/dev/null
    done
    trap - EXIT
}

install() {
    [ -s $staged/store.sqlite ] || fail "Nothing is staged."
    for database in $databases; do
        copy=$staged/${database##*/}
        [ -e "$copy" ] || continue
        mkdir -p "/${database%/*}"
        mv "$copy" "/$database.new"
        chown "$RUN_AS" "/${database%/*}" "/$database.new" 2>/dev/null || true
        sync "/$database.new"
        # SQLite would apply the old database's journal to the new one.
        rm -f "/$database-wal" "/$database-shm" "/$database-journal"
        mv "/$database.new" "/$database"
        sync "/${database%/*}"
    done
    rm -rf $staged
}

command -v sqlite3 >/dev/null || fail "The image is older than this checkout. Run \`docker compose build\` first."
case $1 in
pack) pack ;;
stage) stage ;;
install) install ;;
*) fail "Usage: state.sh pack|stage|install" ;;
esac
