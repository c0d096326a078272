"""Compares the files with the site, and the topics with the files.

The site never stops changing, so there is no instant at which all of it agrees. Each document has to agree at some
instant after the audit begins.
"""

import json
import re
import threading
from collections import defaultdict
from datetime import UTC, datetime
from html.parser import HTMLParser

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from stack import PREFIX, settle

PATHS = {"threads": "hn/threads/{}.json", "comics": "xkcd/comics/{}.json", "lists": "{}.json"}


class Words(HTMLParser):
    """An item's text, by the documented rules but without regard to white space."""

    def __init__(self, html):
        super().__init__()
        self.text, self.link = "", None
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        if tag in ("p", "pre", "br"):
            self.text += " "
        elif tag == "a":
            self.link = (len(self.text), dict(attributes).get("href") or "")

    def handle_endtag(self, tag):
        if tag == "pre":
            self.text += " "
        elif tag == "a" and self.link:
            start, target = self.link
            label = self.text[start:]
            if label.endswith("...") and target.startswith(label[:-3]):
                self.text = self.text[:start] + target

    def handle_data(self, data):
        self.text += data


def item_on_site(item):
    state = "deleted" if item.get("deleted") else "dead" if item.get("dead") else "live"
    words = Words(item.get("text", "")).text.split() if state == "live" else []
    time = datetime.fromtimestamp(item["time"], UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"id": item["id"], "state": state, "by": item.get("by"), "time": time, "words": words}


def item_in_file(item):
    return {name: item[name] for name in ("id", "state", "by", "time")} | {"words": item["text"].split()}


def thread_on_site(stack, number):
    """The story and its comments in display order, or None if the site has forgotten it."""

    def below(parent, depth):
        rows = []
        for kid in parent.get("kids", []):
            item = stack.site(f"v0/item/{kid}.json")
            if item is None:
                continue
            row, replies = item_on_site(item) | {"parent": parent["id"], "depth": depth}, below(item, depth + 1)
            if row["state"] == "live" or replies:
                rows += [row, *replies]
        return rows

    story = stack.site(f"v0/item/{number}.json")
    if story is None:
        return None
    head = item_on_site(story) | {name: story.get(name) for name in ("title", "url", "score")}
    return [head | {"complete": True}, *below(story, 0)]


def thread_in_file(thread):
    head = item_in_file(thread) | {name: thread[name] for name in ("title", "url", "score", "complete")}
    places = [{"parent": comment["parent"], "depth": comment["depth"]} for comment in thread["comments"]]
    return [head, *(item_in_file(comment) | place for comment, place in zip(thread["comments"], places, strict=True))]


def each_in_time(keys, difference, before_each_round=lambda: None):
    """Waits until each key has once had no difference."""
    pending = set(keys)
    assert pending, "there is nothing to compare"

    def differences():
        before_each_round()
        found = {key: why for key in sorted(pending) if (why := difference(key))}
        pending.intersection_update(found)
        return found

    settle(differences)


class Audit:
    def __init__(self, stack):
        self.stack = stack
        # Threads that only a lost store knew. They keep their files, but cannot be published again.
        self.files_only = set()
        # Threads that rightly have no file. The reader's copy stands in for it.
        self.store_only = set()
        self._highest_in_files, self._falls = {}, []
        self._highest_on_topics = {}
        self._consumer = None
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch_files)
        self._watcher.start()

    def close(self):
        self._done.set()
        self._watcher.join()
        self.forget_topics()

    def forget_topics(self):
        """For a broker that starts empty. What it gets must not be older than what the last one had."""
        if self._consumer is not None:
            self._consumer.close()
        self._consumer = None

    def everything(self, events=True):
        self.files_against_site()
        self.topics_against_files()
        if events:
            self.events_against_files()
        assert self._watcher.is_alive() and self._highest_in_files
        assert not self._falls

    def files_against_site(self):
        stack = self.stack

        def thread(number):
            is_listed = number in stack.site("v0/topstories.json")
            wanted, document = thread_on_site(stack, number), stack.read(f"hn/threads/{number}.json")
            if document is None:
                return "has no file" if is_listed else None
            if is_listed and not document["followed"]:
                return "is listed, but not followed"
            if wanted is None or wanted == (found := thread_in_file(document)):
                return None
            unmatched = [row for row in wanted + found if (row in wanted) != (row in found)]
            return f"differs in {unmatched[:2]}" if unmatched else "is out of order"

        def front_page(path):
            found = [story["id"] for story in (stack.read(path) or {"stories": []})["stories"]]
            return None if found == stack.site("v0/topstories.json") else "is not the site's list"

        def comic(number):
            document = stack.read(f"xkcd/comics/{number}.json")
            if document is None or document["alt"] != stack.site(f"xkcd/{number}/info.0.json")["alt"]:
                return "is not the site's"
            return "has no picture" if document["image"] and not (stack.out / document["image"]).exists() else None

        each_in_time(set(stack.site("v0/topstories.json")) | stack.thread_ids(), thread)
        each_in_time(["hn/lists/top.json"], front_page)
        each_in_time(range(1, stack.site("xkcd/info.0.json")["num"] + 1), comic)

    def topics_against_files(self):
        fileless = {PATHS["threads"].format(number): number for number in self.store_only}

        def difference(path):
            record, document = self._latest.get(path), self.stack.read(path)
            if path in fileless:
                assert document is None, f"{path} should not exist"
                if (document := self.stack.served(f"threads/{fileless[path]}")) is None:
                    return "is not served"
            revisions = [value and value["revision"] for value in (record, document)]
            return None if record == document else f"the topic and the file have revisions {revisions}"

        self._read_topics()
        exempt = {PATHS["threads"].format(number) for number in self.files_only}
        paths = (set(self._documents()) - exempt) | set(self._latest) | set(fileless)
        each_in_time(paths, difference, self._read_topics)

    def events_against_files(self):
        def difference(number):
            thread = self.stack.read(f"hn/threads/{number}.json")
            live = {item["id"]: item["text"] for item in [thread, *thread["comments"]] if item["state"] == "live"}
            unequal = {item for item, _ in live.items() ^ self._replayed[number].items()}
            return f"its events do not give {sorted(unequal)}" if unequal else None

        each_in_time(self.stack.thread_ids(), difference, self._read_topics)

    def _documents(self):
        paths = (str(path.relative_to(self.stack.out)) for path in self.stack.out.glob("*/**/*.json"))
        return [path for path in paths if not re.search(r"(^|/)\.", path)]

    def _watch_files(self):
        while not self._done.wait(0.25):
            try:
                paths = self._documents()
            except FileNotFoundError:
                continue
            for path in paths:
                if document := self.stack.read(path):
                    self._note(self._highest_in_files, path, document["revision"], "file")

    def _note(self, highest, path, revision, where):
        if revision < highest.get(path, 0):
            self._falls.append(f"the {where} of {path} fell from revision {highest[path]} to {revision}")
        highest[path] = revision

    def _read_topics(self):
        if self._consumer is None:
            settings = {"bootstrap.servers": self.stack.brokers, "group.id": "audit", "log_level": 0}
            self._consumer = Consumer(settings | {"enable.auto.commit": False, "fetch.wait.max.ms": 50})
            self._latest, self._replayed, self._event_ids = {}, defaultdict(dict), set()
            known = self._consumer.list_topics(timeout=60).topics
            topics = [f"{PREFIX}.{name}" for name in (*PATHS, "changes")]
            self._consumer.assign(
                [TopicPartition(topic, part, OFFSET_BEGINNING) for topic in topics for part in known[topic].partitions]
            )
        while records := self._consumer.consume(10_000, 0.2):
            for record in records:
                if not record.error():
                    self._take(record.topic().rpartition(".")[2], record.key().decode(), json.loads(record.value()))

    def _take(self, topic, key, value):
        if topic in PATHS:
            path = PATHS[topic].format(key)
            self._latest[path] = value
            self._note(self._highest_on_topics, path, value["revision"], "record")
        elif value["event_id"] not in self._event_ids:
            self._event_ids.add(value["event_id"])
            items, item = self._replayed[int(key)], value["item"]
            if value["kind"] == "removed":
                items.pop(item["id"], None)
            else:
                items[item["id"]] = item["text"]
