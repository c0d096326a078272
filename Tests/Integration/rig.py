"""The release binary, a loopback upstream that a test can change, and ways to look at the result."""

import base64
import json
import os
import re
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / ".build/release/threadmill"
# One grey dot.
GIF = base64.b64decode("R0lGODlhAQABAIAAAMzMzAAAACwAAAAAAQABAAACAkQBADs=")


def eventually(look, seconds=60):
    """The first true value of `look`. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := look()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return value


def free_port():
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        return spare.getsockname()[1]


def http(url, method="GET", **headers):
    """The status, headers and body. A status of 0 means no connection."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = opener.open(urllib.request.Request(url, method=method, headers=headers), timeout=20)
    except urllib.error.HTTPError as error:
        reply = error
    except OSError:
        return 0, {}, b""
    with reply:
        return reply.status, reply.headers, reply.read()


class Site:
    def __init__(self):
        self.items, self.top, self.updates, self.comics, self.documents = {}, [], [], {}, {}
        self.items_asked = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                path = self.path.partition("?")[0]
                body = GIF if path.endswith(".gif") else json.dumps(site.answer(path)).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 512

            def handle_error(self, *_):
                pass

        self.server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def answer(self, path):
        if found := re.fullmatch(r"/v0/item/(\d+).json", path):
            self.items_asked.append(int(found[1]))
            return self.items.get(int(found[1]))
        if found := re.fullmatch(r"/xkcd/(?:(\d+)/)?info.0.json", path):
            return self.comics.get(int(found[1] or max(self.comics, default=0)))
        fixed = {
            "/v0/topstories.json": self.top,
            "/v0/maxitem.json": max(self.items, default=1),
            "/v0/updates.json": {"items": self.updates},
        }
        return (fixed | self.documents).get(path)

    def add(self, **fields):
        number = max(self.items, default=1000) + 1
        self.items[number] = {"id": number, "by": "demo_wren", "time": int(time.time()) - 7200} | fields
        return number

    def story(self, title, **fields):
        number = self.add(**{"type": "story", "title": title, "score": 5, "url": "https://site.example/a"} | fields)
        self.top.append(number)
        return number

    def comment(self, parent, text, **fields):
        number = self.add(type="comment", parent=parent, text=text, **fields)
        self.items[parent].setdefault("kids", []).append(number)
        return number

    def comic(self, number, **fields):
        record = {"num": number, "title": f"Comic {number}", "alt": f"Alt {number}", "transcript": f"Words {number}"}
        date = {"year": "2020", "month": "1", "day": "2"}
        self.comics[number] = record | date | {"img": f"{self.url}/xkcd/{number}.gif"} | fields


class Rig:
    def __init__(self, folder):
        self.folder, self.out, self.site, self.processes = folder, folder / "out", Site(), []
        self.env = {
            "PATH": os.environ["PATH"],
            "THREADMILL_HN_URL": f"{self.site.url}/v0",
            "THREADMILL_XKCD_URL": f"{self.site.url}/xkcd",
            "THREADMILL_ALGOLIA_URL": f"{self.site.url}/algolia",
            "THREADMILL_OUT": str(self.out),
            "THREADMILL_COMICS": "none",
            "THREADMILL_POLL_INTERVAL": "0.3",
            "THREADMILL_CONCURRENCY": "16",
        }

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.site.server.shutdown()
        self.site.server.server_close()

    def spawn(self, *command, env=None):
        """The process, whose `.said` is a file with all that it prints."""
        said = self.folder / f"{len(self.processes)}.log"
        with said.open("w") as log:
            process = subprocess.Popen(map(str, command), env=env or self.env, cwd=self.folder, stdout=log, stderr=log)
        process.said = said
        self.processes.append(process)
        return process

    def start(self, words, *more):
        return self.spawn(BINARY, *words.split(), *more)

    def run(self, words, *more, status=0):
        """Runs a command to its end, which must be with this status."""
        command = [BINARY, *words.split(), *map(str, more)]
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stderr
        return done

    def export(self, *flags):
        return [json.loads(line) for line in self.run("export", *flags).stdout.split("\n")[:-1]]

    def request(self, text):
        producer = Producer({"bootstrap.servers": self.env["THREADMILL_BROKERS"], "log_level": 0})
        producer.produce("threadmill.requests", text)
        assert producer.flush(30) == 0

    def start_broker(self, *flags):
        said = self.start("broker", *flags).said
        # Its log goes to the same file as its address.
        self.env["THREADMILL_BROKERS"] = eventually(lambda: re.search(r"(?m)^(\S+:\d+)\n", said.read_text()))[1]

    def reader_url(self, process):
        url = eventually(lambda: re.search(r"at (http://\S+)", process.said.read_text()))[1]
        eventually(lambda: http(f"{url}/readyz")[0] == 200)
        return url

    def read(self, path):
        return json.loads((self.out / path).read_bytes()) if (self.out / path).exists() else None

    def await_file(self, path):
        return eventually(lambda: self.read(path))

    def write(self, path, document):
        (self.out / ".new").write_text(json.dumps(document))
        (self.out / ".new").replace(self.out / path)

    def records(self, name, prefix="threadmill"):
        topic = f"{prefix}.{name}"
        settings = {"group.id": "rig", "enable.partition.eof": True, "fetch.wait.max.ms": 20, "log_level": 0}
        consumer = Consumer(settings | {"bootstrap.servers": self.env["THREADMILL_BROKERS"]})
        known = consumer.list_topics(timeout=30).topics
        unread = set(known[topic].partitions if topic in known else [])
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
        found = []
        while unread and (record := consumer.poll(30)) is not None:
            if record.error():
                unread.discard(record.partition())
            else:
                found.append((record.key().decode(), json.loads(record.value() or "null")))
        consumer.close()
        return found
