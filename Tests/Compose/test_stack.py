"""One stack under a real engine, put through these in order. Each leaves it running and exact."""

import json
import re
import subprocess
import tarfile

import dump
from confluent_kafka.admin import AdminClient, ConfigResource
from stack import ROOT, WORKERS, eventually, http

COMMENTS = {"name": "comments", "where": "type:comment"}


def test_it_starts_and_says_where_the_files_and_the_reader_are(stack, audit):
    stack.await_health()
    audit.everything()
    said = stack.compose("logs folder").stdout
    assert "It is working" in said and "./out-offline" in said and f"http://localhost:{stack.reader_port}" in said
    story = min(stack.thread_ids())
    assert http(f"{stack.reader_url}/api/threads/{story}")[1]["id"] == story
    assert not (stack.folder / "out").exists()
    stack.await_status()


def test_kafka_is_advertised_by_address_and_syncs_every_topic(stack):
    admin = AdminClient({"bootstrap.servers": stack.brokers.replace("127.0.0.1", "localhost"), "log_level": 0})
    cluster = admin.list_topics(timeout=60)
    assert [f"{broker.host}:{broker.port}" for broker in cluster.brokers.values()] == [stack.brokers]
    settings = admin.describe_configs([ConfigResource("topic", name) for name in cluster.topics])
    assert {answer.result(60)["flush.messages"].value for answer in settings.values()} == {"1"}


def test_kafkas_check_fails_while_it_is_frozen(stack):
    (kafka,) = stack.containers("kafka")
    check = kafka["Config"]["Healthcheck"]["Test"][1:]
    # From a container that shares its network, since a paused one runs nothing.
    beside = ("docker", "run", "--rm", "--network", f"container:{kafka['Id']}", "--entrypoint", check[0])
    assert stack.run(*beside, kafka["Image"], *check[1:], check=False).returncode == 0
    stack.compose("pause kafka")
    try:
        assert stack.run(*beside, kafka["Image"], *check[1:], check=False).returncode != 0
    finally:
        stack.compose("unpause kafka")
    stack.await_health()


def test_the_number_of_fetchers_in_env_outlasts_a_later_up(stack, audit):
    stack.compose("up --detach --scale fetcher=3")
    assert len(stack.containers("fetcher")) == 3
    (stack.folder / ".env").write_text("FETCHERS=8\n")
    for _ in range(2):
        stack.compose("up --detach")
        assert len(stack.containers("fetcher")) == 8
    stack.await_health()
    audit.everything()
    (stack.folder / ".env").unlink()
    stack.compose("up --detach")
    assert len(stack.containers("fetcher")) == 2
    stack.await_changes()
    audit.everything()


def test_each_killed_worker_comes_back_by_itself(stack, audit):
    for container in stack.containers(*WORKERS):
        stack.crash(container)
        stack.await_changes(1)
    audit.everything()
    stack.await_health()


def test_nothing_is_lost_when_kafka_is_killed(stack, audit):
    stack.compose("kill kafka")
    stack.await_changes()
    stack.compose("start kafka")
    audit.everything()
    stack.await_health()


def test_a_deleted_output_folder_is_made_again(stack, audit):
    story, held, owner = min(stack.thread_ids()), stack.thread_ids(), stack.out.stat().st_uid
    stack.mark("PUT", story)
    # A write may land in a folder that is being emptied.
    eventually(lambda: subprocess.run(["rm", "-rf", stack.out], check=False).returncode == 0, "it to be deleted")
    eventually(lambda: stack.thread_ids() >= held, "every thread to be written again")
    assert stack.out.stat().st_uid == owner
    audit.everything()
    eventually(lambda: http(f"{stack.reader_url}/api/threads/{story}")[0] == 200, "the reader to see the new folder")
    assert stack.favourites() == {story}
    stack.mark("DELETE", story)
    stack.await_health()


def test_a_database_copied_in_as_root_is_handed_over(stack, audit, tmp_path):
    stack.compose("stop materializer")
    stack.compose("cp materializer:/state", tmp_path / "copy")
    stack.compose("cp", tmp_path / "copy/store.sqlite", "materializer:/state/")
    stack.compose("start materializer")
    stack.await_changes()
    audit.everything()
    stack.await_health()


def test_a_mistyped_feeds_path_stops_up_and_makes_no_folder(stack):
    both_files = ("--file", "docker-compose.yml", "--file", "deploy/offline.yml")
    compose = ("docker", "compose", "--project-name", f"{stack.project}-typo", *both_files)
    for service in (*WORKERS, "notifier", "folder", "site"):
        stack.run("docker", "tag", f"{stack.project}-{service}", f"{stack.project}-typo-{service}")
    try:
        done = stack.run(*compose, "up", "--detach", check=False, THREADMILL_FEEDS="./feds.json")
    finally:
        stack.run(*compose, "down", "--volumes", "--rmi", "local")
    assert done.returncode != 0 and "does not exist" in done.stderr and "feds.json" in done.stderr
    assert not (stack.folder / "feds.json").exists()


def test_a_dump_piped_in_is_served_and_published_with_no_event_and_news_goes_on(stack, audit):
    (line,) = re.findall(r"`docker compose ([^`]* import -)`", (ROOT / "docs/dumps.md").read_text())
    dump.write(stack.folder / "dump.jsonl.gz")
    with stack.notifying({"name": "any", "where": "type:comment OR score>=1"}):
        stack.await_alert()
        done = stack.run("sh", "-c", f"gzip -dc dump.jsonl.gz | deploy/offline.sh {line}")
        assert f"Took {len(dump.ROWS):,} items" in done.stderr

        for story in dump.STORIES:
            thread = stack.served(f"threads/{story}")
            assert (thread["title"], thread["complete"], thread["followed"]) == (dump.ROWS[story]["title"], True, False)
            assert [(comment["id"], comment["text"]) for comment in thread["comments"]] == dump.comments(story)
        eventually(lambda: stack.served("items?where=quokka")["total"] == len(dump.ROWS), "the reader to find them all")
        items = stack.table("items")
        for number, row in dump.ROWS.items():
            assert (items[number]["by"], items[number]["text"]) == (row["by"], row["text"])

        # An alert for a later comment has come by way of a later event.
        stack.await_alert()
        audit.store_only |= set(dump.STORIES)
        audit.everything()
        assert not dump.ROWS.keys() & stack.table("changes").keys()
        assert not dump.ROWS.keys() & set(stack.fired())


def count_by_author(stack):
    """Of the dump's items, as the command and the reader agree."""
    counts = json.loads(stack.threadmill("count", "quokka", "--by", "author", "--json").stdout)
    eventually(lambda: stack.served("counts?where=quokka&by=author") == counts, f"the reader to count {counts}")
    return {row["key"]: row["count"] for row in counts["counts"]}


def test_search_count_and_status_answer_from_the_running_stack(stack):
    best = stack.threadmill("search", "quokka type:story", "--sort", "top", "--limit", "3", "--json").stdout
    by_score = sorted(dump.STORIES, key=lambda story: -dump.ROWS[story]["score"])
    assert [json.loads(line)["id"] for line in best.splitlines()] == by_score[:3]
    assert count_by_author(stack) == dump.AUTHORS
    assert dump.ROWS[by_score[0]]["title"] in stack.threadmill("get", by_score[0], "--offline").stdout

    stack.await_status()
    held = json.loads(stack.threadmill("status", "--json").stdout)["held"]
    assert held["from"].startswith(dump.DAY) and held["items"] > len(dump.ROWS)
    assert min(first for first, _ in held["lacking_ranges"]) == max(dump.ROWS) + 1


def test_a_forgotten_user_leaves_the_reader_the_topics_and_the_export(stack, audit):
    theirs = {number for number, row in dump.ROWS.items() if row["by"] == dump.FORGOTTEN}
    stack.threadmill("forget", "--user", dump.FORGOTTEN)
    assert stack.threadmill("forget", "--list").stdout == f"user {dump.FORGOTTEN}\n"
    assert http(f"{stack.reader_url}/api/items/{min(theirs)}")[0] == 404
    assert count_by_author(stack) == dump.AUTHORS_LEFT
    items = stack.table("items")
    assert {number for number in dump.ROWS if items[number] is None} == theirs
    exported = stack.threadmill("export", "--rows", "raw").stdout + json.dumps(stack.table("threads"))
    assert {number for number, row in dump.ROWS.items() if row["text"] not in exported} == theirs
    audit.everything()


def test_the_reader_starts_alone_on_a_store_that_it_cannot_write(stack, audit, tmp_path):
    def serves():
        story = dump.STORIES[0]
        eventually(lambda: stack.served(f"threads/{story}") == thread, "the reader to serve the store", seconds=60)
        left = sum(dump.AUTHORS_LEFT.values())
        eventually(lambda: stack.served("items?where=quokka")["total"] == left, "the reader to search the store")

    thread = stack.served(f"threads/{dump.STORIES[0]}")
    assert "Read-only" in stack.compose("exec -T reader touch /store/file", check=False).stderr
    stack.compose("stop materializer reader")
    stack.compose("cp materializer:/state", tmp_path / "state")
    (tmp_path / "state/made-up").touch()
    # Neither a backup nor a restore may leave a store that needs a writer before it can be read.
    stack.compose("backup", tmp_path / "backup.tar")
    stack.compose("start reader")
    serves()
    for backup in ("state", "backup.tar"):
        stack.compose("restore", tmp_path / backup)
        serves()

    stack.compose("start materializer")
    stack.await_changes()
    audit.everything()
    story = stack.site("v0/topstories.json")[0]
    eventually(
        lambda: stack.served(f"threads/{story}") == stack.read(f"hn/threads/{story}.json") is not None,
        "the reader to follow the writer",
    )
    stack.await_health()


def test_a_backup_that_outlasts_a_round_of_handing_over_is_whole(stack):
    """The pipe is held up, as by a large store or a slow disk."""
    script = "{ sh /scripts/state.sh pack; echo status $? >&2; } | { sleep 5; tar -tf -; }"
    done = stack.compose("exec -T folder sh -c", script)
    assert done.stderr == "status 0\n" and "./store.sqlite" in done.stdout


def test_a_backup_stops_nothing_and_a_bad_one_is_refused_before_anything_stops(stack, tmp_path):
    def starts():
        return {container["Id"]: container["State"]["StartedAt"] for container in stack.containers()}

    def altered(name, change):
        with tarfile.open(backup) as archive:
            for member in archive:
                if member.isfile():
                    (tmp_path / name).mkdir(exist_ok=True)
                    (tmp_path / name / member.name).write_bytes(archive.extractfile(member).read())
        change(tmp_path / name)
        return tmp_path / name

    def damage(folder):
        whole = (folder / "store.sqlite").read_bytes()
        (folder / "store.sqlite").write_bytes(whole[:8192] + b"\xff" * (len(whole) - 8192))

    before, backup, cut = starts(), tmp_path / "a backup.tar", tmp_path / "cut.tar"
    stack.compose("backup", backup)
    cut.write_bytes(backup.read_bytes()[: backup.stat().st_size // 2 + 1])
    refusals = {
        tmp_path / "absent.tar": "Cannot read",
        cut: "not a whole backup",
        altered("empty", lambda folder: (folder / "store.sqlite").unlink()): "no store.sqlite",
        altered("damaged", damage): "store.sqlite is damaged",
        altered("real", lambda folder: (folder / "made-up").unlink()): "a real stack",
    }
    for path, reason in refusals.items():
        done = stack.compose("restore", path, check=False)
        assert done.returncode != 0 and reason in done.stderr, done.stderr
    assert starts() == before


def test_a_restore_under_the_running_stack_brings_back_favourites_and_catches_up(stack, audit, tmp_path):
    kept, later = sorted(stack.thread_ids())[:2]
    stack.mark("PUT", kept)
    stack.compose("backup", tmp_path / "backup.tar")
    stack.mark("DELETE", kept)
    stack.mark("PUT", later)
    stack.await_changes(10)
    stack.compose("restore", tmp_path / "backup.tar")
    eventually(lambda: stack.favourites() == {kept}, "the backup's favourites")
    audit.everything(events=False)
    assert count_by_author(stack) == dump.AUTHORS_LEFT
    stack.await_health()


def test_a_restore_after_every_volume_is_lost_fills_the_topics_again(stack, audit, tmp_path):
    eventually(stack.departed, "a thread to leave the front page", seconds=300)
    gone, favourites, held = stack.departed(), stack.favourites(), stack.thread_ids()
    stack.compose("backup", tmp_path / "backup.tar")
    stack.await_changes(10)
    # The site stays, since it would start afresh.
    stack.compose("rm --stop --force --volumes kafka folder", *WORKERS)
    stack.run("docker", "volume", "rm", *(f"{stack.project}_{name}" for name in ("kafka", "store", "reader")))
    audit.forget_topics()
    audit.files_only = stack.thread_ids() - held
    assert not gone & audit.files_only

    stack.compose("restore", tmp_path / "backup.tar")
    stack.compose("up --detach")
    stack.await_health()
    audit.everything(events=False)
    assert stack.favourites() == favourites
    assert count_by_author(stack) == dump.AUTHORS_LEFT
    assert stack.threadmill("forget", "--list").stdout == f"user {dump.FORGOTTEN}\n"


def test_naming_an_alerts_file_starts_the_notifier_whose_state_a_backup_holds(stack, tmp_path):
    assert not stack.containers("notifier")
    with stack.notifying(COMMENTS):
        stack.await_alert()
        (notifier,) = stack.containers("notifier")
        stack.crash(notifier)
        stack.await_alert()

        (first,) = stack.query_notifier("SELECT loaded_at FROM alerts")
        stack.compose("backup", tmp_path / "backup.tar")
        stack.compose("stop notifier")
        stack.compose("exec -T folder rm -r /notifier/notifier")
        stack.compose("restore", tmp_path / "backup.tar")
        stack.compose("up --detach")
        stack.await_health()
        stack.await_alert()
        assert stack.query_notifier("SELECT loaded_at FROM alerts") == [first]
    assert not stack.containers("notifier")


def test_the_manuals_lines_for_backfill_export_get_and_audit(stack):
    """It comes after every audit of events, since the past makes none."""
    lines = re.findall(r"(?m)^docker compose (.*)", (ROOT / "docs/archive.md").read_text())
    backfill, export, get, compare = (f"deploy/offline.sh {line}" for line in lines)
    assert "Covered" in (done := stack.run("sh", "-c", backfill)).stdout + done.stderr
    eventually(lambda: stack.read("status.json")["archive"], "the status to show the backfill")

    stack.run("sh", "-c", export)
    items = [json.loads(line) for line in (stack.folder / "items.jsonl").read_bytes().splitlines()]
    past = {item["thread_id"] for item in items if item["time"].startswith("2024-03-0")}
    assert past and past <= stack.thread_ids()

    assert stack.run("sh", "-c", get).stdout.startswith("Title: xkcd 3:")
    # The site goes on changing, also in threads that are no longer followed.
    done = stack.run("sh", "-c", compare, check=False)
    assert done.returncode in (0, 3) and "Checked 20 threads" in done.stdout, done.stdout + done.stderr
    assert not re.search(r"(?m)^Thread \d+:", done.stdout)


def test_every_service_of_ours_stops_cleanly(stack):
    stack.compose("stop")
    codes = {found["Name"]: found["State"]["ExitCode"] for found in stack.containers(*WORKERS, "folder", "site")}
    assert set(codes.values()) == {0}, codes
