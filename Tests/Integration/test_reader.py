"""The reader's rules and its recovery, from outside."""

import json
import os
import shutil
import socket
from urllib.parse import quote, urlsplit

import pytest
from app import App, Stream
from rig import BINARY, eventually, http


@pytest.fixture
def serve(rig):
    assert rig.start("run --once --demo --comics all").wait(60) == 0

    def start(flags=""):
        rig.reader = rig.start(f"serve --listen 127.0.0.1:0 {flags}")
        return rig.reader_url(rig.reader)

    return start


def found(url, query):
    return [item["id"] for item in json.loads(http(f"{url}/api/search?{query}")[2]).get("items", [])]


def test_the_token_host_and_origin_rules_hold_on_every_route(serve):
    url, key = serve("--token s3cret --allow-host reader.test"), {"Authorization": "Bearer s3cret"}
    reads = ["/", "/api/sources", "/api/lists/top", "/api/search?q=a", "/media/xkcd/images/1.png", "/metrics"]
    for path in [*reads, "/api/events", "/nope"]:
        assert http(url + path)[0] == http(url + path, Authorization="Bearer s3cre")[0] == 401
        assert http(url + path, Host="elsewhere.test", **key)[0] == 403
    for path in reads:
        status, headers, _ = http(url + path, Host="reader.test:80", **key)
        assert status == 200 and headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    for method, path, status in (("PUT", "/api/hidden/comic/1", 200), ("POST", "/api/requests/xkcd:1", 503)):
        assert http(url + path, method)[0] == 401
        for origin in ("null", "http://127.0.0.1:1", "https://elsewhere.test"):
            assert http(url + path, method, Origin=origin, **key)[0] == 403
        assert http(url + path, method, Origin=url, **key)[0] == status
    url = serve("--read-only")
    assert {http(f"{url}/api/{path}", "PUT")[0] for path in ("hidden/comic/2", "favourites/comic/2")} == {403}
    assert http(f"{url}/api/requests/xkcd:1", "POST")[0] == 403


def test_media_serves_only_pictures_that_are_named(rig, serve):
    url = serve()
    (rig.out / "xkcd/images/1.gif").write_bytes((rig.out / "xkcd/images/1.png").read_bytes())
    paths = ["xkcd/images/1.gif", "status.json", ".state/marks.sqlite", "xkcd/images/..%2F..%2FDEMO.txt", "feeds/../x"]
    assert {http(f"{url}/media/{path}")[0] for path in paths} == {404}
    assert http(f"{url}/api/lists/..%2F..%2Fxkcd%2Findex")[0] == 404


def test_a_match_names_the_comment_with_the_word_that_the_title_lacks(rig):
    story = rig.site.story("Zebra crossing")
    rig.site.comment(story, "a zebra is here")
    wanted = rig.site.comment(story, "quagga too")
    rig.run("run --once")
    [match] = App(rig).json("/api/search", q="zebra quagga")["items"]
    assert (match["id"], match["comment_id"], match["snippet"]) == (story, wanted, "quagga too")


@pytest.mark.parametrize("has_log_files", [True, False])
def test_a_store_that_it_may_not_write_beside_is_served_and_followed(rig, has_log_files):
    first = rig.site.story("Zebra crossing")
    rig.run("run --once")
    store = rig.out / ".state"
    if not has_log_files:
        for name in ("store.sqlite-wal", "store.sqlite-shm"):
            (store / name).unlink()
    for path in (*store.glob("store.*"), store):
        path.chmod(0o555)
    # Root may write anywhere, unless it gives that up.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    flags = ("--listen", "127.0.0.1:0", "--store", store, "--state", rig.folder / "reader")
    url = rig.reader_url(rig.spawn(*unprivileged, BINARY, "serve", *flags))
    eventually(lambda: found(url, "q=zebra") == [first])
    assert (store / "store.sqlite-wal").exists() == has_log_files

    if os.getuid() != 0:
        for path in (store, *store.glob("store.*")):
            path.chmod(0o755)
    second = rig.site.story("Another zebra")
    rig.run("run --once")
    eventually(lambda: sorted(found(url, "q=zebra")) == [first, second])


def test_a_poll_is_found_by_the_words_of_a_choice(rig):
    poll = rig.site.story("Which stripe?", type="poll")
    rig.site.items[poll]["parts"] = [rig.site.add(type="pollopt", poll=poll, text="The widest", score=3)]
    rig.run("run --once")
    app = App(rig)
    assert [(match["id"], match["snippet"]) for match in app.json("/api/search", q="wide")["items"]] == [
        (poll, "The widest")
    ]
    assert app.items() == [poll]


def test_it_needs_no_files_and_writes_nothing_beside_the_store(rig):
    story = rig.site.story("Airships")
    rig.run("run --once --state store")
    shutil.rmtree(rig.out)

    def contents():
        return {path.name: path.name.endswith("-shm") or path.read_bytes() for path in rig.folder.glob("store/*")}

    before = contents()
    app = App(rig, "serve --store store --state own --listen 127.0.0.1:0")
    assert app.items("airships") == [story] and app.json(f"/api/threads/{story}")["title"] == "Airships"
    assert contents() == before and not rig.out.exists()


def test_files_with_no_store_are_refused_with_the_remedy(rig):
    rig.site.story("Airships")
    rig.run("run --once --state store")
    assert "--store" in rig.run("serve --listen 127.0.0.1:0", status=1).stderr


def test_an_index_that_is_ahead_of_a_restored_store_is_made_again(rig):
    story = rig.site.story("Airships")
    rig.run("run --once --state store")
    shutil.copytree(rig.folder / "store", rig.folder / "backup")
    rig.site.items[story]["title"] = "Gliders"
    rig.run("run --once --state store")
    app = App(rig, "serve --store store --state own --listen 127.0.0.1:0")
    assert app.items("gliders") == [story]
    shutil.rmtree(rig.folder / "store")
    (rig.folder / "backup").rename(rig.folder / "store")
    eventually(lambda: app.items("airships") == [story])
    assert "restored" in app.process.said.read_text()


def test_two_readers_on_one_folder_both_find_and_announce_a_change(rig):
    story = rig.site.story("Airships")
    rig.run("run --once")
    apps = [App(rig), App(rig)]
    streams = [Stream(f"{app.url}/api/events") for app in apps]
    comment = rig.site.comment(story, "Helium")
    rig.run("run --once")
    for app, stream in zip(apps, streams, strict=True):
        assert stream.event()["id"] == story
        assert app.items("helium") == [comment]


def test_search_input_is_never_syntax(serve):
    url = serve()
    assert eventually(lambda: found(url, "q=CAFE+grandm"))
    for text in ('"', "a OR", "title:x", "NEAR(a b)", "*", "^a -b", "c++", "\0", "'; --", "東京", "9" * 30):
        assert http(f"{url}/api/search?q={quote(text)}")[0] == 200, text
    assert not found(url, "q=nothingatall+OR+backup")


def test_marks_outlast_a_kill_and_a_damaged_index(rig, serve):
    url = serve()
    assert http(f"{url}/api/favourites/comic/1", "PUT")[0] == http(f"{url}/api/hidden/comic/2", "PUT")[0] == 200
    eventually(lambda: not json.loads(http(f"{url}/api/sources")[2])["indexing"])
    rig.reader.kill()
    rig.reader.wait()
    for path in (rig.out / ".state").glob("index.sqlite*"):
        path.write_bytes(b"damage" * 5000)

    url = serve()
    eventually(lambda: found(url, "q=cache&kind=comic") == [3])
    eventually(lambda: found(url, "q=grandmother&kind=thread"))
    assert json.loads(http(f"{url}/api/favourites")[2])["items"][0]["entry"]["title"] == "Backups"
    assert 2 not in [comic["id"] for comic in json.loads(http(f"{url}/api/comics")[2])["items"]]


def test_event_streams_have_a_limit_and_idle_clients_hold_up_no_one(rig):
    story = rig.site.story("Airships")
    rig.run("run --once")
    app, clients = App(rig), []
    url = app.url
    for number in range(600):
        clients.append(socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30))
        head = b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n"
        clients[-1].sendall(head + b"\r\n" if number < 520 else head)
    statuses = [client.recv(12)[-3:] for client in clients[:520]]
    assert (statuses.count(b"200"), statuses.count(b"503")) == (512, 8)
    assert http(f"{url}/api/lists/top")[0] == 200

    rig.site.comment(story, "Helium")
    rig.run("run --once")
    event = next(line for line in clients[statuses.index(b"200")].makefile() if line.startswith("data:"))
    assert json.loads(event[5:]) == {"kind": "thread", "id": story, "path": f"hn/threads/{story}.json", "revision": 2}
    app.process.terminate()
    assert app.process.wait(25) == 0
    for client in clients:
        client.close()
