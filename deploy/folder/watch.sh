#!/bin/sh
# The service `folder`: keeps the output and the volumes in the hands of the workers' user, and says where things are.
set -u
trap 'exit 0' TERM INT

# Some mounts refuse a change of owner and need none, so a refusal holds nothing up.
hand_over() {
    for folder in "$@"; do
        case $RUN_AS in
        *:*) give_away "$folder" ! -user "${RUN_AS%:*}" -o ! -group "${RUN_AS#*:}" ;;
        *) give_away "$folder" ! -user "$RUN_AS" ;;
        esac
    done
}

# Usage: give_away FOLDER TESTS
# A backup's copies are left alone: tar fails if the owner of a file changes while it reads.
give_away() {
    top=$1
    shift
    find "$top" -path /store/.backup -prune -o \( "$@" \) -exec chown -h "$RUN_AS" {} + 2>/dev/null
}

# Not the lists, which are written before anything is fetched.
has_documents() {
    [ -n "$(find /out/hn/threads /out/xkcd/comics /out/feeds -name '*.json' -print -quit 2>/dev/null)" ]
}

hand_over /out /store /reader /notifier
touch /tmp/done

echo "The files go to $OUT_ON_HOST, and the reader is at $READER_URL"
read -r _ root_on_host _ </proc/self/uid_map
if [ "${root_on_host:-0}" != 0 ] && [ "${RUN_AS%:*}" != 0 ]; then
    echo "This engine maps user IDs, so $OUT_ON_HOST will not be yours. If it is rootless, put RUN_AS=0:0 in .env."
fi

awaits_documents=true
if has_documents; then awaits_documents=false; fi

# A deleted folder has no links.
while links=$(stat -c %h /out) && [ "$links" -gt 0 ]; do
    if $awaits_documents && has_documents; then
        echo "It is working: the first files are in $OUT_ON_HOST. Read them at $READER_URL"
        awaits_documents=false
    fi
    # `docker compose cp` gives its files to root.
    hand_over /store /reader /notifier
    sleep 2 &
    wait $!
done
echo "$OUT_ON_HOST was deleted. Starting again with a new one."
exit 1
