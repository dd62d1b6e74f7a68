"""Forgetting a note in a small and a large store, and searching a long topic: python -m bench.erasing CORPUS"""

import shutil
import sqlite3
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench.harness import heading, median_ms, row, seconds, throwaway_home
from bench.scale import multiply

NOTES = 7


def forgetting(corpus):
    """Returns the number of memories, and the median seconds: with no leader, with a window open, and of a VACUUM."""
    with throwaway_home(corpus) as home:
        count = home.json("index")["added"]

        def forget_one(number):
            key = home.json("add", f"the account code is zanzibar{number}", "--wait")["id"]
            home.run("index")
            took = seconds(lambda: home.run("forget", key))
            assert not home.files_holding(f"zanzibar{number}")
            return took

        alone = statistics.median(map(forget_one, range(NOTES)))
        shutil.copy(home.store / "recall.db", copy := home.root / "copy.db")
        with closing(sqlite3.connect(copy)) as db:
            vacuum = seconds(lambda: db.execute("VACUUM"))
        home.window()
        return count, alone, statistics.median(map(forget_one, range(NOTES, 2 * NOTES))), vacuum


def long_topic():
    with throwaway_home() as home:
        window, written = home.window(), 0
        for writes in (200, 2000):
            for number in range(written, writes):
                key = window.save(f"Service s{number} has a timeout of {number} ms and a pool of 5.", topic="cfg")["id"]
            written = writes
            home.run("index")
            took = median_ms(lambda number: window.search(f"timeout of service s{number}"), range(50))
            page = len(window.text("episodic_get", id=key).encode())
            row(f"A topic of {writes:,} writes: a search; `episodic_get`", f"{took:.1f} ms; {page / 1000:.0f} KB")


def main(corpus):
    heading()
    with tempfile.TemporaryDirectory() as folder:
        for source in (corpus, multiply(corpus, Path(folder))):
            count, alone, led, vacuum = forgetting(source)
            measure = f"`forget` of one note in {count:,} memories: with no leader; with a window open"
            row(measure, f"{alone:.2f} s; {led:.2f} s", f"`VACUUM` alone: {vacuum:.2f} s")
    long_topic()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
