"""The consumers in examples/, against the real binary."""

import json
import signal
import sqlite3
import sys
import time
from contextlib import closing

from rig import ROOT, eventually


def start_example(rig, name, *flags):
    return rig.spawn(sys.executable, ROOT / "examples" / name, "--brokers", rig.env["THREADMILL_BROKERS"], *flags)


def press_ctrl_c(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=30) == 0 and "Traceback" not in process.said.read_text()


def query(path, sql):
    try:
        with closing(sqlite3.connect(path)) as database:
            return database.execute(sql).fetchall()
    except sqlite3.OperationalError:
        return None


def test_the_alert_fires_once_for_each_new_story_and_comment_and_not_for_old_ones(rig):
    site = rig.site
    old = site.story("Old zeppelin news")
    reply = site.comment(old, "A zeppelin, long ago")
    rig.start_broker()
    first = start_example(rig, "keyword_alert.py", "zeppelin")
    rig.start("run")

    def alerts(process):
        return [json.loads(line)["id"] for line in process.said.read_text().splitlines() if line.startswith("{")]

    eventually(lambda: query(rig.folder / "keyword-alert.sqlite", "SELECT item FROM seen") == [(old,), (reply,)])
    site.comment(old, "Nothing of interest")
    site.story("An old zeppelin story that joins the list")
    new = [site.comment(old, "Another Zeppelin!"), site.story("Zeppelin returns", time=int(time.time()))]
    eventually(lambda: len(alerts(first)) >= 2)
    first.kill()
    # A new group reads every event again.
    second = start_example(rig, "keyword_alert.py", "--group", "again", "--quiet", "1", "zeppelin")
    last = site.comment(old, "The last zeppelin")
    eventually(lambda: last in alerts(second))
    assert (sorted(alerts(first)), alerts(second)) == (new, [last])
    press_ctrl_c(second)


def test_the_index_loads_follows_and_forgets(rig):
    site = rig.site
    kept, gone_before, gone_after = (site.story(title) for title in ("Kept", "Gone before", "Gone after"))
    edited, deleted = site.comment(kept, "First words"), site.comment(kept, "Soon deleted")
    site.comment(gone_after, "Goes with its story")
    rig.start_broker()
    rig.start("run --retain 0")
    eventually(lambda: all(rig.read(f"hn/threads/{story}.json") for story in site.top))
    site.top.remove(gone_before)
    eventually(lambda: (str(gone_before), None) in rig.records("items"))

    def holds(*texts):
        rows = query(rig.folder / "search-index.sqlite", "SELECT text FROM items")
        return sorted(rows or []) == sorted((text,) for text in texts)

    first = start_example(rig, "search_index.py")
    eventually(lambda: holds("Kept", "First words", "Soon deleted", "Gone after", "Goes with its story"))
    site.items[edited]["text"], site.items[deleted]["deleted"], site.updates = "Second words", True, [edited, deleted]
    site.comment(kept, "A newcomer")
    site.top.remove(gone_after)
    eventually(lambda: holds("Kept", "Second words", "A newcomer"))
    first.kill()
    site.items[edited]["deleted"], site.updates = True, [edited]
    second = start_example(rig, "search_index.py")
    eventually(lambda: holds("Kept", "A newcomer"))
    press_ctrl_c(second)
