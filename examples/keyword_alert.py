#!/usr/bin/env python3
"""Prints one line of JSON for each new story or comment that holds a keyword. Needs confluent-kafka.

The old items of the pipeline's first crawl are not `news`, so it stays silent about those.
"""

import argparse
import json
import re
import sqlite3
from contextlib import suppress

from confluent_kafka import Consumer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keywords", nargs="+")
    parser.add_argument("--brokers", default="127.0.0.1:9092")
    parser.add_argument("--topic-prefix", default="threadmill")
    parser.add_argument("--group", default="keyword-alert")
    parser.add_argument("--state", default="keyword-alert.sqlite", help="remembers what has been seen")
    parser.add_argument("--quiet", help=argparse.SUPPRESS)  # Ignored, so that older command lines still work.
    options = parser.parse_args()
    keyword = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, options.keywords))})(?!\w)", re.IGNORECASE)

    state = sqlite3.connect(options.state, isolation_level=None)
    state.execute("CREATE TABLE IF NOT EXISTS seen (item INTEGER PRIMARY KEY)")

    consumer = Consumer(
        {
            "bootstrap.servers": options.brokers,
            "group.id": options.group,
            "auto.offset.reset": "earliest",
            "enable.auto.offset.store": False,
            "session.timeout.ms": 6000,
            "heartbeat.interval.ms": 1000,
        }
    )
    consumer.subscribe([f"{options.topic_prefix}.changes"])
    while True:
        record = consumer.poll(1)
        if record is None or record.error():
            continue
        event = json.loads(record.value() or b"{}")
        # An event with `story_id` is of a comment that was requested. Its story's thread tells of the same item.
        if event.get("kind") == "added" and "story_id" not in event:
            item = event["item"]
            match = keyword.search(f"{item.get('title') or ''}\n{item['text']}")
            # By the item's ID rather than `event_id`, since a comment that moves to another thread is added again.
            if match and not state.execute("SELECT 1 FROM seen WHERE item = ?", [item["id"]]).fetchone():
                if event.get("news"):
                    print(json.dumps({"keyword": match[0], "id": item["id"], "thread": event["thread"]}), flush=True)
                state.execute("INSERT INTO seen VALUES (?)", [item["id"]])
        consumer.store_offsets(record)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
