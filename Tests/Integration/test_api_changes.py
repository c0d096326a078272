"""The stream of /api/changes across restarts, and the rank files across kills."""

import json
import time

import duckdb
from app import App, status_of
from rig import eventually
from test_schemas import check


def comment(rig, story, text="Hello", **fields):
    """A new comment, once it is in its thread's file."""
    number = rig.site.comment(story, text, **fields)
    eventually(lambda: number in [held["id"] for held in rig.read(f"hn/threads/{story}.json")["comments"]])
    return number


def follow(rig):
    pipeline = rig.start("run")
    eventually(lambda: all(rig.read(f"hn/threads/{story}.json") for story in rig.site.top))
    eventually(lambda: "Following changes" in pipeline.said.read_text())
    return pipeline


def event(stream):
    found = stream.event()
    check(found, "openapi.yaml#/components/schemas/ChangeEvent")
    return found


def test_a_stream_resumes_across_a_restart_of_the_reader_with_nothing_lost_or_repeated(rig):
    stories = [rig.site.story(f"Story {number}") for number in range(4)]
    rig.start_broker()
    follow(rig)
    app = App(rig)
    stream = app.changes(where="by:ada")
    first = comment(rig, stories[0], by="ada")
    assert event(stream)["item"]["id"] == first
    app.kill()
    missed = [rig.site.comment(story, "Missed", by="ada") for story in stories]
    comment(rig, stories[0], by="grace")

    app = App(rig)
    for resumed in (
        app.changes(stream.last_id, where="by:ada"),
        app.changes(last_event_id=stream.last_id, where="by:ada"),
    ):
        assert sorted(event(resumed)["item"]["id"] for _ in missed) == missed
    last = comment(rig, stories[1], by="ada")
    assert event(resumed)["item"]["id"] == last


def test_an_id_that_is_unknown_gets_reload_and_then_what_is_new(rig):
    story = rig.site.story("A story")
    app = App(rig, "run --serve 127.0.0.1:0")
    eventually(app.items)
    earlier_run = app.changes().place()
    app.kill()
    app = App(rig, "run --serve 127.0.0.1:0")
    place = app.changes().place().partition("_")[0]
    unknown = [earlier_run, "nonsense", "-1", "z" * 40, "_", f"{place}_99_1", f"{place}_0_1", f"{place}.0"]
    streams = [app.changes(after, where="type:comment") for after in unknown]
    assert [event(stream)["kind"] for stream in streams] == ["reload"] * len(unknown)
    new = comment(rig, story)
    assert {event(stream)["item"]["id"] for stream in streams} == {new}


def test_an_id_from_a_wiped_broker_gets_reload_though_its_offsets_are_in_use_again(rig):
    story = rig.site.story("A story")
    rig.start_broker()
    follow(rig)
    stream = App(rig).changes(where="type:comment")
    comment(rig, story)
    event(stream)
    for process in rig.processes:
        process.kill()
        process.wait()

    rig.start_broker()
    for _ in range(5):
        rig.site.comment(story, "After the wipe")
    follow(rig)
    eventually(lambda: len(rig.records("changes")) >= 5)
    assert event(App(rig).changes(stream.last_id))["kind"] == "reload"


def test_with_no_broker_there_is_no_stream(rig):
    assert status_of(f"{App(rig).url}/api/changes") == 503


def filed(rig):
    """The records of the rank files. A torn line fails to parse."""
    text = "".join(path.read_text() for path in sorted(rig.out.glob("hn/ranks/*.jsonl")))
    return [json.loads(line) for line in text.splitlines()]


def exported(rig):
    return sorted(rig.export("--rows", "ranks"), key=lambda record: record["event_id"])


def assert_files_equal_the_store(rig):
    assert sorted(filed(rig), key=lambda record: record["event_id"]) == exported(rig)


def vote(rig):
    for story in rig.site.top:
        rig.site.items[story]["score"] += 1
    rig.site.updates = list(rig.site.top)


def test_rank_files_have_each_record_once_after_kills_and_duckdb_reads_them(rig):
    stories = [rig.site.story(f"Story {number}") for number in range(20)]
    rig.run("run --once")
    [path] = rig.out.glob("hn/ranks/*.jsonl")
    for _ in range(4):
        size, pipeline = path.stat().st_size, rig.start("run")
        vote(rig)
        # Not `eventually`, whose pauses would let the store note the append before the kill.
        deadline = time.monotonic() + 30
        while path.stat().st_size == size and time.monotonic() < deadline:
            time.sleep(0.0005)
        pipeline.kill()
        pipeline.wait()
    with path.open("a") as file:
        file.write('{"schema":1,"kind":"ra')
    vote(rig)
    rig.run("run --once")

    assert_files_equal_the_store(rig)
    query = (
        f"SELECT id, max(score), min(ranks.top) FROM read_json('{rig.out}/hn/ranks/*.jsonl') GROUP BY id ORDER BY id"
    )
    assert duckdb.sql(query).fetchall() == [(story, 10, place) for place, story in enumerate(stories, 1)]
    history = App(rig).json(f"/api/threads/{stories[0]}/ranks")["items"]
    assert [point["score"] for point in history] == [r["score"] for r in filed(rig) if r["id"] == stories[0]]


def test_a_rank_file_that_is_deleted_or_cut_short_is_written_again_at_the_next_start(rig):
    rig.site.story("A story")
    rig.run("run --once")
    vote(rig)
    rig.run("run --once")
    [path] = rig.out.glob("hn/ranks/*.jsonl")
    whole = path.read_bytes()
    for damage in (path.unlink, lambda: path.write_bytes(whole[:-30])):
        damage()
        rig.run("run --once")
        assert path.read_bytes() == whole


def test_a_rank_file_that_is_deleted_while_records_are_added_is_written_again(rig):
    rig.site.story("A story")
    pipeline = follow(rig)
    [path] = eventually(lambda: list(rig.out.glob("hn/ranks/*.jsonl")))
    path.unlink()
    vote(rig)
    eventually(path.exists)
    pipeline.terminate()
    pipeline.wait(30)
    rig.run("run --once")
    assert_files_equal_the_store(rig)
