"""Backfill and search, on a corpus and on ten copies of it."""

import re
import sqlite3
import statistics
from contextlib import closing

import msgspec
import numpy as np
import psutil

from bench.baselines import decode_all, fts5_searcher, whoosh_searcher
from bench.harness import median_ms, row, seconds, throwaway_home
from indexer.index.tables import read_vector_state, write_vector_state
from indexer.index.vectors import VectorFile
from logs.db.connection import snapshot
from logs.store import Store

COPIES = 10
_UUID_START = re.compile(rb"[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-)")


def multiply(corpus, target):
    """Copies in which every session and message has a new id."""
    for copy in range(COPIES):

        def renamed(data, copy=copy):
            return _UUID_START.sub(lambda found: b"%08x" % (int(found[0], 16) ^ copy << 28), data)

        for path in corpus.glob("c*/**/*.jsonl"):
            twin = target / renamed(str(path.relative_to(corpus)).encode()).decode()
            twin.parent.mkdir(parents=True, exist_ok=True)
            twin.write_bytes(renamed(path.read_bytes()))
    return target


def backfill(corpus):
    """Returns the median time."""
    times = []
    for _ in range(3):
        with throwaway_home(corpus) as home:
            times.append(seconds(lambda home=home: home.run("index")))
    return report_backfill(corpus, f"Backfill of `{corpus.name}`", statistics.median(times))


def report_backfill(corpus, label, took):
    paths = list(corpus.glob("c*/**/*.jsonl"))
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    decoding = seconds(lambda: decode_all(paths))
    row(label, f"{megabytes / took:.1f} MB/s ({took:.1f} s)", f"decoding the JSON: {megabytes / decoding:.0f} MB/s")
    return took


def lend_vectors(small, large):
    """Give each copy its original's vector, which is what embedding it would give, much later."""
    with snapshot(Store(small.store)) as db:
        state = read_vector_state(db)
        seq_of = dict(db.execute("SELECT content, seq FROM memories"))
    rows = np.fromfile(small.store / "index" / state.file, [("scale", "<f4"), ("steps", "i1", state.dimensions)])
    # Not through a `Writer`, which would migrate a store that an earlier release must still open.
    with closing(sqlite3.connect(large.store / "recall.db")) as db, db:
        twins = {seq: seq_of.get(content, 1) for seq, content in db.execute("SELECT seq, content FROM memories")}
        borrowed = rows[list(twins.values())]
        VectorFile(large.store / "index", state).write(list(twins), borrowed["steps"] * borrowed["scale"][:, None])
        write_vector_state(db, msgspec.structs.replace(state, reached=max(twins)))


def search_speed(home, queries):
    rows = home.rows("SELECT content, session_id, project FROM memories")
    whoosh = median_ms(whoosh_searcher([content for content, *_ in rows], home.root / "whoosh"), queries)
    fts5 = median_ms(fts5_searcher(rows), queries)
    window = home.window()
    window.search("load the model", project="all")
    ours = median_ms(lambda query: window.search(query, project="all"), queries)
    size = f"{len(rows):,} memories"
    row(f"Search through MCP, {size}", f"{ours:.1f} ms", f"Whoosh's searcher {whoosh:.0f} ms, FTS5 {fts5:.0f} ms")
    memory = psutil.Process(window.pid).memory_info()
    row(f"That window's private memory, {size}", f"{(memory.rss - getattr(memory, 'shared', 0)) / 1e6:.0f} MB")
    window.close()
    status = median_ms(lambda _: home.run("status"), range(9))
    search = median_ms(lambda query: home.run("search", query, "--project", "all"), queries[:9])
    row(f"`status`; `search` from the CLI, {size}", f"{status / 1000:.2f} s; {search / 1000:.2f} s")
