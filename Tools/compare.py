"""Times an import and a count beside what people would otherwise use, and prints rows of the benchmark's table.

Usage: compare.py BINARY DUMP OUT WORD. It looks for the word, and leaves the imported store and its index in OUT.
"""

import itertools
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import duckdb

REPEATS = 9


@dataclass
class Ending:
    seconds: float
    megabytes: float
    output: bytes


class Archive:
    """A folder, and the commands that work on it."""

    def __init__(self, binary: str, folder: Path) -> None:
        self.binary = binary
        self.folder = folder

    def run(self, *words: str, stdin: bytes = b"") -> Ending:
        # A child of this process would count this one's memory as its own.
        command = ["time", "--format=%M", self.binary, *words, "--out", str(self.folder), "--log-level", "error"]
        began = time.monotonic()
        done = subprocess.run(command, input=stdin, capture_output=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{' '.join(words)} failed: {done.stderr.decode()}")
        return Ending(time.monotonic() - began, int(done.stderr.split()[-1]) / 1024, done.stdout)

    def median(self, *words: str, stdin: bytes = b"") -> Ending:
        endings = sorted((self.run(*words, stdin=stdin) for _ in range(REPEATS)), key=lambda ending: ending.seconds)
        return endings[REPEATS // 2]

    def bytes_each(self, part: str) -> int:
        status = json.loads(self.run("status", "--json").output)
        return int(status["disk_bytes"][part] // status["held"]["items"])


def seconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def load_plain_table(dump: Path, path: Path) -> None:
    fields = ["id", "parent", "by", "time", "title", "url", "text"]
    with closing(sqlite3.connect(path)) as database, database, dump.open() as lines:
        database.execute(f"CREATE TABLE items (id INTEGER PRIMARY KEY, {', '.join(fields[1:])}, kids)")
        rows = ([*map(row.get, fields), json.dumps(row.get("kids"))] for row in map(json.loads, lines))
        database.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def show(work: str, measured: str, beside: str = "") -> None:
    print(f"| {work} | {measured} | {beside} |", flush=True)


def compare_import(work: str, archive: Archive, dump: Path, rows: int) -> float:
    """Returns the import's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        plain = seconds_of(lambda: load_plain_table(dump, Path(folder) / "plain.sqlite"))
    ending = archive.run("import", str(dump))
    pace = (
        f"{rows / ending.seconds:,.0f} rows a second, {ending.megabytes:.0f} MB, {archive.bytes_each('store')} B each"
    )
    show(work, pace, f"{ending.seconds / plain:.2f} times a plain table from Python")
    return ending.seconds


def compare_imports(archive: Archive, dump: Path, word: str, scratch: Path) -> None:
    with dump.open("rb") as lines:
        rows = sum(1 for _ in lines)
        lines.seek(0)
        tenth = list(itertools.islice(lines, rows // 10))
    seconds = []
    for order in ("in order", "shuffled"):
        part = scratch / "tenth.jsonl"
        part.write_bytes(b"".join(tenth))
        work = f"Import of {len(tenth):,} rows, {order}"
        seconds.append(compare_import(work, Archive(archive.binary, scratch / order), part, len(tenth)))
        random.Random(1).shuffle(tenth)
    whole = compare_import(f"Import of {rows:,} rows, in order", archive, dump, rows)
    show("Ten times the rows", f"{whole / seconds[0]:.1f} times as long")
    indexed = archive.run("search", word)
    cost = f"{indexed.seconds / rows * 1e6:.0f} µs an item, {indexed.megabytes:.0f} MB"
    show("Its index", cost, f"{archive.bytes_each('index')} B an item")


def time_commands(archive: Archive, word: str) -> None:
    commands = [f"search {word}", f"search {word} --sort top", "count --by month", "count the --by day", "status"]
    for command in [*commands, "count --by author", "count the --by thread"]:
        ending = archive.median(*command.split())
        show(f"`{command}`, start to exit", f"{ending.seconds * 1000:.0f} ms, {ending.megabytes:.0f} MB")
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    calls = [{"id": 1, "method": "initialize", "params": hello}, {"id": 2, "method": "tools/list"}]
    ending = archive.median(
        "mcp", stdin="".join(json.dumps({"jsonrpc": "2.0", **call}) + "\n" for call in calls).encode()
    )
    tools = json.loads(ending.output.splitlines()[-1])["result"]["tools"]
    show(f"`mcp`, start to its {len(tools)} tools and exit", f"{ending.seconds * 1000:.0f} ms")


def compare_count(archive: Archive, word: str, scratch: Path) -> None:
    records, parquet = scratch / "items.jsonl", scratch / "items.parquet"
    exported = archive.run("export", "--to", str(records))
    duckdb.sql(f"COPY (SELECT time, title, text, url FROM read_json('{records}')) TO '{parquet}' (COMPRESSION zstd)")
    [(rows,)] = duckdb.execute(f"SELECT count(*) FROM '{parquet}'").fetchall()
    show("Its export", f"{rows / exported.seconds:,.0f} items a second", f"{exported.megabytes:.0f} MB")
    query = f"""
        SELECT date_trunc('month', time), count(*) FROM '{parquet}'
        WHERE regexp_matches(concat_ws(' ', title, text, url), '(?i)\\b{word}\\b') GROUP BY 1
    """
    theirs = statistics.median(seconds_of(lambda: duckdb.execute(query).fetchall()) for _ in range(3))
    their_total = sum(count for _, count in duckdb.execute(query).fetchall())
    ours = archive.median("count", word, "--by", "month", "--json")
    measured = f"{ours.seconds * 1000:.0f} ms, {json.loads(ours.output)['total']:,} items"
    beside = f"DuckDB on Parquet: {theirs / ours.seconds:.0f} times as long, {their_total:,} items"
    show("A word's count by month, start to exit", measured, beside)


def main() -> None:
    archive, dump, word = Archive(sys.argv[1], Path(sys.argv[3])), Path(sys.argv[2]), sys.argv[4]
    with tempfile.TemporaryDirectory() as folder:
        compare_imports(archive, dump, word, Path(folder))
        time_commands(archive, word)
        compare_count(archive, word, Path(folder))


if __name__ == "__main__":
    main()
