"""A small dump as ClickHouse spells it. The site has none of its items, and only they have the word quokka."""

import gzip
import json
import random
from collections import Counter

DAY = "2015-04-18"
THREAD_SIZE = 20
STORIES = range(1, 2001, THREAD_SIZE)
FORGOTTEN = "dump_shy"


def row(number):
    place = (number - 1) % THREAD_SIZE
    absent = {"deleted": 0, "dead": 0, "parent": 0, "poll": 0, "score": 0, "title": "", "url": "", "text": ""}
    common = absent | {"id": number, "time": f"{DAY} 12:00:{place:02}", "kids": [], "parts": []}
    if place:
        by = "dump_keen" if place % 5 else FORGOTTEN
        return common | {"type": "comment", "by": by, "parent": number - place, "text": f"I saw quokka {number} today."}
    # Against the order of IDs, so that the order can only have come from here.
    kids = list(range(number + THREAD_SIZE - 1, number, -1))
    title = f"Quokka census {number}"
    return common | {"type": "story", "by": "dump_host", "title": title, "score": number * 7 % 101 + 1, "kids": kids}


ROWS = {number: row(number) for number in range(STORIES.start, STORIES.stop)}
AUTHORS = Counter(row["by"] for row in ROWS.values())
AUTHORS_LEFT = {name: count for name, count in AUTHORS.items() if name != FORGOTTEN}


def comments(story):
    """The ID and the text of each, in display order."""
    return [(kid, ROWS[kid]["text"]) for kid in ROWS[story]["kids"]]


def write(path):
    """In no order, so that most comments come before their stories or long after."""
    rows = random.Random(1).sample(list(ROWS.values()), len(ROWS))
    path.write_bytes(gzip.compress("".join(f"{json.dumps(row)}\n" for row in rows).encode()))
