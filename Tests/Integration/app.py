"""The reader's API, as an app calls it."""

import json
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from rig import eventually, http


class App:
    """Starts a command that serves the reader, and waits for its index."""

    def __init__(self, rig, command="serve --listen 127.0.0.1:0", token=None):
        self.process = rig.start(command, *(["--token", token] if token else []))
        self.url = rig.reader_url(self.process)
        self.key = {"Authorization": f"Bearer {token}"} if token else {}
        eventually(lambda: not self.json("/api/sources")["indexing"])

    def get(self, path, **parameters):
        return http(f"{self.url}{path}?{urlencode(parameters)}", **self.key)

    def text(self, path, **parameters):
        status, _, body = self.get(path, **parameters)
        assert status == 200, (path, parameters, body)
        return body.decode()

    def json(self, path, **parameters):
        return json.loads(self.text(path, **parameters))

    def items(self, where="", **parameters):
        return [item["id"] for item in self.json("/api/items", where=where, **parameters)["items"]]

    def hits(self, route="search_by_date", **parameters):
        return [int(hit["objectID"]) for hit in self.json(f"/api/v1/{route}", **parameters)["hits"]]

    def changes(self, after=None, **parameters):
        def attempt():
            stream = Stream(f"{self.url}/api/changes?{urlencode(parameters)}", after, **self.key)
            return stream.status == 200 and stream

        return eventually(attempt)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Stream:
    """Server-Sent Events. `last_id` is what a browser would resume from."""

    def __init__(self, url, after=None, **headers):
        parts = urlsplit(url)
        self.connection, self.last_id = HTTPConnection(parts.netloc, timeout=20), after
        headers |= {"Last-Event-ID": after} if after else {}
        self.connection.request("GET", f"{parts.path}?{parts.query}", headers=headers)
        self.reply = self.connection.getresponse()
        self.status = self.reply.status

    def place(self):
        """Reads as far as the next ID."""
        while not (line := self.line()).startswith("id: "):
            pass
        self.last_id = line[4:]
        return self.last_id

    def event(self):
        # The limit ends a stream that sends only its place, as it does every 5 s.
        for _ in range(12):
            line = self.line()
            if line.startswith("id: "):
                self.last_id = line[4:]
            elif line.startswith("data: "):
                return json.loads(line[6:])
        raise AssertionError("no event came")

    def line(self):
        line = self.reply.readline()
        assert line, "the stream ended"
        return line.decode().rstrip("\n")


def status_of(url, **headers):
    """Of a GET whose reply may never end."""
    stream = Stream(url, **headers)
    stream.connection.close()
    return stream.status
