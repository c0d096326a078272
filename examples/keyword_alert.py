#!/usr/bin/env python3
"""Prints one line of JSON for each new story or comment that holds a keyword. Needs confluent-kafka.

A new story's events are `initial`, and so are those of the pipeline's first crawl. To tell the two apart, the first
start stays silent about old items until the flood has ended.
"""

import argparse
import json
import re
import sqlite3
import time
from datetime import datetime

from confluent_kafka import Consumer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keywords", nargs="+")
    parser.add_argument("--brokers", default="127.0.0.1:9092")
    parser.add_argument("--topic-prefix", default="threadmill")
    parser.add_argument("--group", default="keyword-alert")
    parser.add_argument("--state", default="keyword-alert.sqlite", help="remembers what has been seen")
    parser.add_argument("--quiet", type=float, default=15, help="seconds of calm that end the first flood")
    options = parser.parse_args()
    keyword = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, options.keywords))})(?!\w)", re.IGNORECASE)

    state = sqlite3.connect(options.state, isolation_level=None)
    state.execute("CREATE TABLE IF NOT EXISTS seen (item INTEGER PRIMARY KEY)")
    (is_armed,) = state.execute("PRAGMA user_version").fetchone()
    started, last_old = time.time(), None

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
        record = consumer.poll(0.2)
        if not is_armed and last_old is not None and time.time() - last_old > options.quiet:
            is_armed = True
            state.execute("PRAGMA user_version = 1")
        if record is None or record.error():
            continue
        event = json.loads(record.value() or b"{}")
        if event.get("kind") == "added":
            item = event["item"]
            posted = datetime.fromisoformat(item["time"]).timestamp() if item["time"] else 0
            is_old = not is_armed and (event["initial"] or record.timestamp()[1] / 1000 < started) and posted < started
            if is_old:
                last_old = time.time()
            match = keyword.search(f"{item.get('title') or ''}\n{item['text']}")
            # By the item's ID rather than `event_id`, since a comment that is moved is added a second time.
            if match and not state.execute("SELECT 1 FROM seen WHERE item = ?", [item["id"]]).fetchone():
                if not is_old:
                    print(json.dumps({"keyword": match[0], "id": item["id"], "thread": event["thread"]}), flush=True)
                state.execute("INSERT INTO seen VALUES (?)", [item["id"]])
        consumer.store_offsets(record)


if __name__ == "__main__":
    main()
