"""Real output, held to the schemas and to the AsyncAPI file."""

import json
from functools import cache

import pytest
import yaml
from jsonschema import Draft202012Validator, ValidationError
from referencing import Registry
from referencing.jsonschema import DRAFT202012
from rig import ROOT, eventually

API = ROOT / "docs/api"


def load(name):
    return yaml.safe_load((API / name).read_text())


def closed(schema, name=""):
    """Consumers must allow unknown fields. We must not send any that the schema leaves out."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value, key) for key, value in schema.items()}
    # A shared group of fields stays open, since the schema that includes it adds more.
    is_whole_object = ("required" in schema or "allOf" in schema) and not name.endswith("Fields")
    return copy | {"unevaluatedProperties": False} if is_whole_object else copy


def unchanged(schema):
    return schema


@cache
def registry(transform):
    """Every file of the folder under its name, so that a $ref from one to another resolves."""
    names = [path.name for path in API.glob("*.schema.json")] + ["openapi.yaml"]
    return Registry().with_resources((name, DRAFT202012.create_resource(transform(load(name)))) for name in names)


def check(value, reference, transform=closed):
    Draft202012Validator({"$ref": reference}, registry=registry(transform)).validate(value)


@pytest.mark.parametrize("path", sorted(API.glob("*.schema.json")), ids=lambda path: path.name)
def test_each_schema_is_one(path):
    Draft202012Validator.check_schema(json.loads(path.read_text()))


def test_a_field_that_is_unknown_or_absent_is_noticed_through_the_shared_parts():
    thread = json.loads((ROOT / "Tests/UnitTests/Fixtures/v1/hn/threads/1.json").read_text())
    check(thread, "thread.schema.json")
    for wrong in (
        thread | {"unknown": 1},
        thread | {"comments": [thread["comments"][0] | {"unknown": 1}]},
        thread | {"updated_at": "yesterday"},
        {key: value for key, value in thread.items() if key != "permalink"},
    ):
        with pytest.raises(ValidationError):
            check(wrong, "thread.schema.json")


def test_documents_of_the_first_release_still_fit():
    documents = [json.loads(path.read_text()) for path in (ROOT / "Tests/UnitTests/Fixtures/v1").glob("*/**/*.json")]
    assert {document["kind"] for document in documents} >= {"feed", "comic"}
    for document in documents:
        check(document, f"{document['kind']}.schema.json")


def check_topics(rig, prefix):
    description, kinds = load("asyncapi.yaml"), set()
    for name in ("threads", "comics", "lists", "items", "ranks", "changes"):
        channel = description["channels"][name]
        assert channel["address"] == f"{{prefix}}.{name}"
        for _, value in rig.records(name, prefix):
            if value is not None:
                message = channel["messages"]["change" if name == "changes" else value["kind"]]
                check(value, message["payload"]["schema"]["$ref"].removeprefix("./"))
                kinds.add(value["kind"])
    return kinds


def test_every_kind_of_document_fits_its_schema(rig):
    rig.start_broker("--topic-prefix", "threadmill-demo")
    assert rig.start("run --once --demo --comics all").wait(60) == 0
    for path in rig.out.glob("*/**/*.json"):
        document = json.loads(path.read_bytes())
        check(document, f"{document['kind']}.schema.json")
    check(rig.read("status.json"), "status.schema.json")
    documents = {"thread", "list", "comic", "comic-index", "search", "feed"}
    assert check_topics(rig, "threadmill-demo") == documents | {"item", "rank", "added"}
    for kind in ("item", "rank", "thread"):
        check(rig.export("--demo", "--rows", f"{kind}s")[-1], f"{kind}.schema.json")


def test_a_list_that_is_no_longer_configured_fits_its_schema(rig):
    rig.site.story("A story")
    assert rig.start("run --once").wait(60) == 0
    assert rig.start("run --once --lists none").wait(60) == 0
    retired = rig.read("hn/lists/top.json")
    assert retired["followed"] is False
    check(retired, "list.schema.json")


def test_every_kind_of_event_and_every_gap_fits_its_schema(rig):
    site = rig.site
    story, bare = site.story("A story"), site.add(dead=True, time=None, by=None, kids=[5])
    edited, deleted = site.comment(story, "One"), site.comment(story, "Two")
    site.top += [bare, 6]
    rig.start_broker()
    rig.start("run --retain 0 --retry-for 0.2")
    eventually(lambda: rig.read(f"hn/threads/{story}.json") and rig.read(f"hn/threads/{bare}.json"))
    site.items[edited]["text"], site.items[deleted]["deleted"], site.updates = "Uno", True, [edited, deleted]
    eventually(lambda: [c["text"] for c in rig.read(f"hn/threads/{story}.json")["comments"]] == ["Uno"])
    site.top.remove(story)
    eventually(lambda: (str(story), None) in rig.records("threads"))
    assert check_topics(rig, "threadmill") == {
        "thread",
        "list",
        "item",
        "rank",
        "added",
        "edited",
        "removed",
        "expired",
    }


def test_the_thread_of_a_requested_comment_fits_its_schema(rig):
    site = rig.site
    story = site.add(type="story", title="On no list")
    comment = site.comment(story, "Asked for")
    reply = site.comment(comment, "Below it")
    site.comic(7)
    rig.start_broker()
    rig.request(f"hn:{comment}")
    rig.request("https://xkcd.com/7/")
    rig.start("run --lists none")
    eventually(lambda: len(rig.records("changes")) == 5 and rig.records("comics") and rig.records("items"))
    assert check_topics(rig, "threadmill") >= {"thread", "comic", "item", "added"}
    assert rig.read(f"hn/threads/{comment}.json")["story_id"] == story
    events = {(int(key), event.get("story_id")) for key, event in rig.records("changes")}
    assert events == {(story, None), (comment, story)}
    assert dict(rig.records("items"))[str(reply)]["thread_id"] == story
    check(json.loads(rig.run("get --format json --max-depth 0", comment).stdout), "thread.schema.json")


def test_the_status_of_the_whole_site_and_of_a_backfill_fits_its_schema(rig):
    site = rig.site
    site.story("Before the start")
    rig.run("backfill --ids 1000-1001", status=3)
    rig.start("run --whole-site --lists none")
    eventually(lambda: rig.await_file("status.json")["whole_site"])
    orphan = site.add(type="comment", parent=5, text="Its parent cannot be read")
    status = eventually(lambda: (now := rig.read("status.json"))["orphans"] and now)
    check(status, "status.schema.json")
    assert (status["whole_site"]["first_id"], status["archive"]["unreadable_ids"]) == (orphan, [1000])
