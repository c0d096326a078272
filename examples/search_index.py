#!/usr/bin/env python3
"""Keeps a SQLite full-text index of every live story and comment. Needs confluent-kafka.

Each start builds it anew from `items`. To search:  SELECT rowid, text FROM items WHERE items MATCH 'word'
"""

import argparse
import json
import sqlite3
from contextlib import suppress

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brokers", default="127.0.0.1:9092")
    parser.add_argument("--topic-prefix", default="threadmill")
    parser.add_argument("--index", default="search-index.sqlite")
    options = parser.parse_args()

    topic = f"{options.topic_prefix}.items"
    consumer = Consumer({"bootstrap.servers": options.brokers, "group.id": "search-index", "enable.auto.commit": False})
    partitions = consumer.list_topics(topic, timeout=30).topics[topic].partitions
    if not partitions:
        raise SystemExit(f"There is no topic {topic}. Start Threadmill first.")
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in partitions])

    # Tombstones do not last for good, so an index from an earlier run may hold items that the topic has forgotten.
    index = sqlite3.connect(options.index)
    index.executescript("""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        DROP TABLE IF EXISTS items;
        CREATE VIRTUAL TABLE items USING fts5(text);
    """)
    while True:
        with index:
            for record in consumer.consume(1000, 0.2):
                if (error := record.error()) is not None:
                    if error.fatal():
                        raise KafkaException(error)
                elif (value := record.value()) is None:
                    index.execute("DELETE FROM items WHERE rowid = ?", [int(record.key() or 0)])
                else:
                    item = json.loads(value)
                    text = f"{item['title'] or ''}\n{item['text']}".strip()
                    index.execute("INSERT OR REPLACE INTO items (rowid, text) VALUES (?, ?)", [item["id"], text])


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
