#!/usr/bin/env python3
"""Keeps a SQLite full-text index of every live story and comment. Needs confluent-kafka.

It loads `threads`, then follows `changes`. To search:  SELECT rowid, text FROM items WHERE items MATCH 'word'
"""

import argparse
import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE VIRTUAL TABLE IF NOT EXISTS items USING fts5(text);
    -- An item that is being moved can be in two threads for a moment.
    CREATE TABLE IF NOT EXISTS places (thread INTEGER, item INTEGER, PRIMARY KEY (thread, item));
    CREATE INDEX IF NOT EXISTS places_by_item ON places (item);
    CREATE TRIGGER IF NOT EXISTS last_place AFTER DELETE ON places
    WHEN NOT EXISTS (SELECT 1 FROM places WHERE item = old.item)
    BEGIN DELETE FROM items WHERE rowid = old.item; END;
"""


def records(brokers: str, topic: str, *, stop_at_end: bool) -> Iterator[Message]:
    consumer = Consumer(
        {
            "bootstrap.servers": brokers,
            "group.id": "search-index",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
        }
    )
    unread = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
    if not unread:
        raise SystemExit(f"There is no topic {topic}. Start Threadmill first.")
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
    while unread or not stop_at_end:
        if (record := consumer.poll(1)) is None:
            continue
        if (error := record.error()) is None:
            yield record
        elif error.code() == KafkaError._PARTITION_EOF:
            unread.discard(record.partition() or 0)
        elif error.fatal():
            raise KafkaException(error)
    consumer.close()


def put(index: sqlite3.Connection, thread: int, item: dict[str, Any]) -> None:
    text = f"{item.get('title') or ''}\n{item['text']}".strip()
    index.execute("INSERT OR REPLACE INTO items (rowid, text) VALUES (?, ?)", [item["id"], text])
    index.execute("INSERT OR IGNORE INTO places VALUES (?, ?)", [thread, item["id"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brokers", default="127.0.0.1:9092")
    parser.add_argument("--topic-prefix", default="threadmill")
    parser.add_argument("--index", default="search-index.sqlite")
    options = parser.parse_args()
    index = sqlite3.connect(options.index)
    index.executescript(SCHEMA)

    # The last record of a key is its current value, and a null one means that the thread is gone.
    revisions: dict[int, int] = {}
    with index:
        index.execute("DELETE FROM places")
        for record in records(options.brokers, f"{options.topic_prefix}.threads", stop_at_end=True):
            thread = int(record.key() or 0)
            index.execute("DELETE FROM places WHERE thread = ?", [thread])
            if (value := record.value()) is not None:
                document = json.loads(value)
                revisions[thread] = document["revision"]
                for item in (document, *document["comments"]):
                    if item["state"] == "live":
                        put(index, thread, item)
    print("Loaded; following changes.", flush=True)

    # Only the latest revision's events are ever repeated, and applying those twice does no harm.
    for record in records(options.brokers, f"{options.topic_prefix}.changes", stop_at_end=False):
        event = json.loads(record.value() or b"")
        thread = event["thread"]["id"]
        if event["revision"] <= revisions.get(thread, 0):
            continue
        with index:
            if event["kind"] in ("added", "edited"):
                put(index, thread, event["item"])
            elif event["kind"] == "removed":
                index.execute("DELETE FROM places WHERE thread = ? AND item = ?", [thread, event["item"]["id"]])
            elif event["kind"] == "expired":
                index.execute("DELETE FROM places WHERE thread = ?", [thread])


if __name__ == "__main__":
    main()
