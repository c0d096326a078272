"""Real output, held to the schemas and to the AsyncAPI and OpenAPI files."""

import json
import re
from functools import cache

import pytest
import yaml
from jsonschema import Draft202012Validator, ValidationError
from openapi_spec_validator import validate as validate_openapi
from referencing import Registry
from referencing.jsonschema import DRAFT202012
from rig import ROOT, eventually, http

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
    eventually(lambda: rig.read("status.json")["whole_site"])
    orphan = site.add(type="comment", parent=5, text="Its parent cannot be read")
    status = eventually(lambda: (now := rig.read("status.json"))["orphans"] and now)
    check(status, "status.schema.json")
    assert (status["whole_site"]["first_id"], status["archive"]["unreadable_ids"]) == (orphan, [1000])


def test_every_route_answers_as_the_openapi_file_says(rig):
    description = load("openapi.yaml")
    validate_openapi(description, base_uri=API.as_uri() + "/")
    url = rig.reader_url(rig.start("run --demo --comics all --serve 127.0.0.1:0 --poll-interval 1000"))
    eventually(lambda: rig.read("feeds/ads.json") and rig.read("xkcd/comics/3.json") and rig.read("xkcd/index.json"))
    eventually(lambda: json.loads(http(f"{url}/api/search?q=backup&kind=hit")[2]).get("total"))
    story = rig.read("hn/lists/top.json")["stories"][0]["id"]
    eventually(lambda: rig.read(f"hn/threads/{story}.json"))
    calls = f"""
        GET /api/sources 200; GET /api/lists/top 200; GET /api/lists/nope 404; GET /api/lists/top?limit=x 400
        GET /api/searches/backup 200; GET /api/feeds/ads 200; GET /api/feeds/ads/ad-1 200; GET /api/feeds/ads/9 404
        GET /api/comics 200; GET /api/comics/3 200; GET /api/threads/{story} 200; GET /api/threads/1 404
        GET /api/search?q=backup 200; GET /api/search?q=3 200; GET /api/search?q=a&kind=nope 400
        PUT /api/favourites/feed:ads/ad-1 200; PUT /api/favourites/thread/{story} 200; PUT /api/favourites/comic/999 404
        GET /api/favourites 200; GET /api/favourites/feed:ads/ad-1 200; DELETE /api/favourites/feed:ads/ad-1 200
        PUT /api/hidden/comic/3 200; GET /api/hidden 200; GET /api/marks/comic/3 200; DELETE /api/hidden/comic/3 200
        PUT /api/hidden/nope/3 400; POST /api/requests/xkcd:3 202; POST /api/requests/nope 400; GET /api/session 200
        GET /media/xkcd/images/3.png 200; GET /media/xkcd/index.json 404
    """
    tried = {("/api/events", "get")}  # It never ends, so the browser's tests read it.
    for method, target, status in (call.split() for call in re.split(r"[;\n]", calls) if call.strip()):
        got, headers, body = http(url + target, method)
        assert got == int(status), (method, target, body)
        [route] = (
            route
            for route in description["paths"]
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", route.replace("{path}", ".+")), target.partition("?")[0])
        )
        tried.add((route, method.lower()))
        responses = description["paths"][route][method.lower()]["responses"]
        pointer = f"#/paths/{route.replace('/', '~1')}/{method.lower()}/responses/{status}"
        if headers["Content-Type"] == "application/json":
            pointer = responses[status].get("$ref", pointer)
            check(json.loads(body), f"openapi.yaml{pointer}/content/application~1json/schema", unchanged)
        else:
            assert headers["Content-Type"] in responses[status]["content"]
    described = {(route, verb) for route, item in description["paths"].items() for verb in item if verb != "parameters"}
    assert tried == described
