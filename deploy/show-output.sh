#!/bin/sh
# Ends `make demo` and `make run`: shows the first thread, where the files are, and how to open the reader.
set -eu
binary=$1
out=$2
"$(dirname "$0")/install-packages.sh" jq

id=$(jq '[.stories[] | select(.comment_count > 0)][0].id' "$out/hn/lists/top.json")
if [ "$id" != null ]; then
    jq -r '
        def line: gsub("[[:cntrl:][:space:]]+"; " ") | if length > 84 then .[:83] + "…" else . end;
        "", (.title // "" | line), "\(.score) points, \(.comment_count) comments", "",
        (.comments[:10][] | ("  " * (.depth + 1)) + ("\(.by // .state): \(.text)" | line)), "  …"
    ' "$out/hn/threads/$id.json"
fi
cat <<END

That was $out/hn/threads/$id.json. Beside it:
  $out/hn/lists/top.json   the front page
  $out/hn/threads/         $(find "$out/hn/threads" -name '*.json' | wc -l) threads
  $out/xkcd/               comics and their pictures

To read it all at http://localhost:8080, run:
  $binary serve --out $out
END
