"""The offline stack, in a copy of the project, under a name and ports that nothing else has."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

ROOT = Path(__file__).resolve().parents[2]
PARTS = ("Sources", "Tests", "Tools", "deploy", "docs/api", "Package.swift", "docker-compose.yml", ".dockerignore")
PREFIX = "threadmill-demo"
WORKERS = ("producer", "fetcher", "materializer", "reader")


def settle(differences, seconds=180):
    """Waits until `differences` gives none. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while found := differences():
        assert time.monotonic() < deadline, f"after {seconds} s: {found}"
        time.sleep(0.3)


def eventually(holds, what, seconds=180):
    settle(lambda: None if holds() else f"still waiting for {what}", seconds)


def free_ports(count):
    spares = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [spare.getsockname()[1] for spare in spares]
    for spare in spares:
        spare.close()
    return ports


def http(url, method="GET"):
    """The status and the JSON. A status of 0 means no connection."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, method=method), timeout=20) as reply:
            return reply.status, json.loads(reply.read() or "null")
    except urllib.error.HTTPError as error:
        return error.code, None
    except OSError:
        return 0, None


class Stack:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out-offline"
        site, kafka, reader = free_ports(3)
        self.site_url, self.reader_url = f"http://127.0.0.1:{site}", f"http://127.0.0.1:{reader}"
        self.brokers, self.reader_port = f"127.0.0.1:{kafka}", reader
        name = f"threadmill-test-{uuid.uuid4().hex[:8]}"
        self.project = f"{name}-offline"
        foreign = ("COMPOSE_", "THREADMILL_", "OFFLINE_", "FETCHERS", "RUN_AS")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(foreign)} | {
            "OFFLINE_NAME": name,
            "OFFLINE_SITE_PORT": str(site),
            "OFFLINE_KAFKA_PORT": str(kafka),
            "OFFLINE_READER_PORT": str(reader),
        }
        # The tests delete files, so these have to be their user's.
        if "rootless" in self.run("docker", "info", "--format", "{{.SecurityOptions}}").stdout:
            self.env["RUN_AS"] = "0:0"
        elif os.getuid() != 0:
            self.env["RUN_AS"] = f"{os.getuid()}:{os.getgid()}"

    def check_out(self, commit=None):
        """Replaces the project's files with that commit's, or with the working tree's."""
        self.run("rm", "-rf", *PARTS)
        if commit:
            self.run("git", "-C", ROOT, "archive", "--output", self.folder / "release.tar", commit, *PARTS)
            self.run("tar", "-xf", "release.tar")
            return
        for part in PARTS:
            if (ROOT / part).is_dir():
                shutil.copytree(ROOT / part, self.folder / part, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / part, self.folder)

    def name_alerts(self, *alerts):
        """The next `up` starts the notifier with these."""
        (self.folder / "alerts.json").write_text(json.dumps(alerts))
        (self.folder / "alerts.json").chmod(0o644)
        self.env["OFFLINE_ALERTS"] = "./alerts.json"

    @contextmanager
    def notifying(self, *alerts):
        self.name_alerts(*alerts)
        self.compose("up --detach")
        self.await_health()
        yield
        del self.env["OFFLINE_ALERTS"]
        self.compose("up --detach")
        self.await_health()

    def run(self, *command, check=True, **variables):
        done = subprocess.run(
            [*map(str, command)],
            cwd=self.folder,
            env=self.env | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0 or not check, f"{command}\n{done.stdout}{done.stderr}"
        return done

    def compose(self, words, *more, check=True):
        return self.run("deploy/offline.sh", *words.split(), *more, check=check)

    def threadmill(self, *words, check=True):
        return self.compose("exec -T materializer threadmill", *words, check=check)

    def query_notifier(self, query):
        """The values of one column."""
        database = "/state/notifier/alerts.sqlite"
        return self.compose("exec -T notifier sqlite3 -readonly", database, query).stdout.splitlines()

    def containers(self, *services):
        """What the engine says of each."""
        ids = self.compose("ps --all --quiet", *services).stdout.split()
        return json.loads(self.run("docker", "inspect", *ids).stdout) if ids else []

    def await_health(self):
        def unwell():
            states = {container["Name"]: container["State"] for container in self.containers()}
            return [name for name, now in states.items() if (now["Status"], now["Health"]["Status"]) != healthy]

        healthy = ("running", "healthy")
        settle(unwell)

    def await_status(self):
        eventually(
            lambda: self.threadmill("status", "--check", check=False).returncode == 0, "a status with no problems"
        )

    def await_changes(self, count=5):
        newest = self.site("v0/maxitem.json")
        eventually(lambda: self.site("v0/maxitem.json") >= newest + count, "the site to change")

    def await_alert(self):
        newest = self.site("v0/maxitem.json")
        eventually(lambda: max(self.fired(), default=0) > newest, "an alert for a new comment")

    def crash(self, container):
        """Kills the process from within, since `docker kill` would turn the restart policy off."""
        children_of_init = "grep -ls '^PPid:[[:space:]]*1$' /proc/[0-9]*/status | cut -d / -f 3"
        self.run("docker", "exec", container["Id"], "sh", "-c", f"kill -KILL $({children_of_init})", check=False)

        def restarts():
            return int(self.run("docker", "inspect", "--format", "{{.RestartCount}}", container["Id"]).stdout)

        eventually(lambda: restarts() > container["RestartCount"], f"{container['Name']} to restart")

    def site(self, path):
        status, value = http(f"{self.site_url}/{path}")
        assert status == 200, f"the site answered {status} for {path}"
        return value

    def read(self, path):
        try:
            return json.loads((self.out / path).read_bytes())
        except FileNotFoundError:
            return None

    def thread_ids(self):
        return {int(path.stem) for path in self.out.glob("hn/threads/*.json")}

    def departed(self):
        """Threads that have left the front page. Only the store can bring them back."""
        threads = (self.read(f"hn/threads/{number}.json") for number in self.thread_ids())
        return {thread["id"] for thread in threads if thread and not thread["followed"]}

    def records(self, name):
        """The key and the value of each record on a topic, by partition and offset. Each key's are in order."""
        topic = f"{PREFIX}.{name}"
        settings = {"bootstrap.servers": self.brokers, "group.id": "records", "log_level": 0}
        consumer = Consumer(settings | {"enable.partition.eof": True, "enable.auto.commit": False})
        unread = set(consumer.list_topics(topic, timeout=60).topics[topic].partitions)
        assert unread, f"there is no {topic}"
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
        found = {}
        while unread:
            record = consumer.poll(60)
            assert record is not None, f"partitions {unread} of {topic} were not read to their ends"
            if not record.error():
                found[record.partition(), record.offset()] = record.key().decode(), json.loads(record.value() or "null")
            elif record.error().code() == KafkaError._PARTITION_EOF:
                unread.discard(record.partition())
        consumer.close()
        return found

    def table(self, name):
        """The last value of each numeric key, which is None after a tombstone."""
        return {int(key): value for key, value in self.records(name).values()}

    def fired(self):
        """The ID of the item in each record on `alerts`."""
        return [alert["item"]["id"] for _, alert in self.records("alerts").values()]

    def served(self, path):
        """The reader's reply, or None unless that is 200."""
        return http(f"{self.reader_url}/api/{path}")[1]

    def favourites(self):
        """Their IDs, or None while the reader does not answer."""
        status, page = http(f"{self.reader_url}/api/favourites")
        return {int(item["id"]) for item in page["items"]} if status == 200 else None

    def mark(self, method, thread):
        url = f"{self.reader_url}/api/favourites/thread/{thread}"
        eventually(lambda: http(url, method)[0] in range(200, 300), f"the reader to take {method} {url}")
