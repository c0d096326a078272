"""A stack of the previous release, upgraded as docs/upgrading.md says. It needs the project's git history."""

from collections import Counter

import pytest
from stack import WORKERS, eventually, settle

RELEASE, COMMIT = "0.2.0", "5a201ff40064a1d13d508f6d43ea981e7d331340"
# Nothing listens there in the notifier's container, so its posts wait.
ALERT = {"name": "comments", "where": "type:comment", "webhook": "http://127.0.0.1:9/"}
WAITING_POSTS = "SELECT CAST(record AS TEXT) ->> '$.item.id' FROM posts"


@pytest.fixture(scope="module")
def stack(new_stack):
    new_stack.check_out(COMMIT)
    new_stack.name_alerts(ALERT)
    new_stack.compose("up --detach --build")
    return new_stack


def live_texts(threads):
    items = (item for thread in threads for item in [thread, *thread["comments"]])
    return {item["id"]: item["text"] for item in items if item["state"] == "live"}


def files(stack):
    return {number: stack.read(f"hn/threads/{number}.json") for number in stack.thread_ids()}


def test_an_upgrade_keeps_everything_and_announces_only_what_is_new(stack, audit):
    stack.await_health()
    assert stack.threadmill("--version").stdout.split()[1] == RELEASE
    audit.everything()
    stack.threadmill("backfill", "--since", "2024-03-01", "--until", "2024-03-02", "--store-only")
    archived = {number for number, thread in stack.table("threads").items() if thread["time"].startswith("2024")}
    eventually(stack.departed, "a thread to leave the front page", seconds=300)
    favourites = {min(stack.departed()), stack.site("v0/topstories.json")[0]}
    for story in favourites:
        stack.mark("PUT", story)
    stack.await_alert()
    loaded_at = stack.query_notifier("SELECT loaded_at FROM alerts")
    waiting = set(map(int, stack.query_notifier(WAITING_POSTS)))

    # Kafka stays a moment longer, to be read. The site stays throughout, since it would start afresh.
    stack.compose("stop notifier", *WORKERS)
    old_files, old_threads, at_rest = files(stack), stack.table("threads"), stack.departed() | archived
    old_records = {name: stack.records(name) for name in ("threads", "items", "changes")}
    stack.compose("down kafka folder notifier", *WORKERS)
    assert archived and waiting and len(stack.containers()) == 1
    stack.compose("backup", "before.tar")
    stopped_at = stack.site("v0/maxitem.json")
    stack.await_changes(10)
    meanwhile = range(stopped_at + 1, stack.site("v0/maxitem.json") + 1)

    stack.check_out()
    stack.compose("up --detach --build --no-recreate")
    stack.await_health()
    assert stack.threadmill("--version").stdout.split()[1] != RELEASE
    stack.await_status()
    stack.await_alert()
    audit.store_only = archived
    audit.everything()

    assert stack.favourites() == favourites
    for number, thread in old_threads.items():
        served = stack.served(f"threads/{number}")
        assert served == thread if number in at_rest else served["revision"] >= thread["revision"]
    assert stack.thread_ids() >= old_files.keys()

    def published(name):
        return [value for place, (_, value) in stack.records(name).items() if place not in old_records[name]]

    assert not at_rest & {thread["id"] for thread in published("threads")}
    assert not at_rest & {item["thread_id"] for item in published("items") if item}
    texts = live_texts(old_files.values())
    for event in published("changes"):
        number, text = event["item"]["id"], event["item"].get("text")
        assert texts.get(number) != text, f"this changes nothing: {event}"
        assert not (event["initial"] and event["thread"]["id"] in old_threads), event
        texts[number] = text

    def missed_alerts():
        threads = files(stack)
        comments = {number for number in live_texts(threads.values()) if number in meanwhile and number not in threads}
        assert comments
        return comments - set(stack.fired())

    settle(missed_alerts)
    assert max(Counter(stack.fired()).values()) == 1
    assert stack.query_notifier("SELECT loaded_at FROM alerts") == loaded_at
    dropped = waiting - set(map(int, stack.query_notifier(WAITING_POSTS)))
    assert not dropped & live_texts(files(stack).values()).keys()


def test_a_backup_from_before_the_upgrade_can_be_restored_after_it(stack, audit):
    favourites = stack.favourites()
    stack.mark("DELETE", min(favourites))
    stack.compose("restore", "before.tar")
    eventually(lambda: stack.favourites() == favourites, "the backup's favourites")
    stack.await_alert()
    audit.everything(events=False)
    stack.await_health()
