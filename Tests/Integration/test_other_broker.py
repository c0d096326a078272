"""What the embedded broker cannot show, on an independent one: making topics, large records, and restarts."""

import random
import socket
from pathlib import Path

import noida_db
import pytest
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic
from rig import eventually, free_port


@pytest.fixture
def start_broker(rig):
    port = free_port()
    rig.env |= {"THREADMILL_BROKERS": f"127.0.0.1:{port}", "THREADMILL_PARTITIONS": "3"}

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start(folder):
        flags = f"start --only kafka --host 127.0.0.1 --kafka-port {port} --data-dir".split()
        # The program itself, since its launcher passes no signal on.
        broker = rig.spawn(Path(noida_db.__file__).with_name("noida-db"), *flags, rig.folder / folder)
        eventually(is_listening)
        return broker

    return start


def admin(rig):
    return AdminClient({"bootstrap.servers": rig.env["THREADMILL_BROKERS"]})


def test_topics_are_made_on_purpose_and_a_record_of_megabytes_passes(rig, start_broker):
    start_broker("data")
    story, noise = rig.site.story("Large"), random.Random(1)
    for _ in range(12):
        rig.site.comment(story, noise.randbytes(150_000).hex())
    run = rig.start("run --once")
    assert run.wait(90) == 0, run.said.read_text()

    assert (rig.out / f"hn/threads/{story}.json").stat().st_size > 7_000_000
    assert rig.records("threads") == [(str(story), rig.read(f"hn/threads/{story}.json"))]
    client = admin(rig)
    assert len(client.list_topics(timeout=30).topics["threadmill.threads"].partitions) == 3
    for topic, policy in (("threads", "compact"), ("changes", "delete")):
        [answer] = client.describe_configs([ConfigResource("topic", f"threadmill.{topic}")]).values()
        assert answer.result(30)["cleanup.policy"].value == policy


def test_a_topic_that_would_lose_records_is_refused(rig, start_broker):
    start_broker("data")
    client = admin(rig)
    [made] = client.create_topics([NewTopic("threadmill.threads", 3, 1, config={"cleanup.policy": "delete"})]).values()
    made.result(30)
    run = rig.start("materialize")
    assert run.wait(60) == 2
    assert "cleanup.policy=delete" in run.said.read_text()


def test_workers_outlast_a_restart_and_fill_an_empty_broker_with_no_false_events(rig, start_broker):
    broker = start_broker("data")
    story, untouched = rig.site.story("Changing"), rig.site.story("Untouched")
    run = rig.start("run")
    eventually(lambda: rig.read(f"hn/threads/{story}.json") and len(rig.records("changes")) == 2)

    def restart(folder, comment_count):
        complaints = run.said.read_text().count("Waiting, and trying again")
        broker.terminate()
        broker.wait(30)
        eventually(lambda: run.said.read_text().count("Waiting, and trying again") >= complaints + 3)
        comment = rig.site.comment(story, "Posted while the broker was away")
        fresh = start_broker(folder)
        eventually(lambda: rig.read(f"hn/threads/{story}.json")["comment_count"] == comment_count)
        files = {str(number): rig.read(f"hn/threads/{number}.json") for number in (story, untouched)}
        eventually(lambda: dict(rig.records("threads")) == files)
        return fresh, comment

    broker, _ = restart("data", 1)
    broker, comment = restart("empty", 2)
    assert {event["item"]["id"] for _, event in eventually(lambda: rig.records("changes"))} == {comment}
    run.terminate()
    assert run.wait(25) == 0
