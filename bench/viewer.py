"""How long each page of the viewer takes, beside a page that reads nothing.

    python -m bench.viewer STORE [--query TEXT]...

The store is only read. The viewer's CPU time is given too, since it says more than the clock on a busy machine.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import psutil

from tests.support.home import Home
from tests.support.viewer import start_viewer

QUERIES = ["error", "why did the test fail after the merge", '"go test"']


def pages(home, viewer, queries):
    [(session, turns)] = home.rows("SELECT session_id, count(*) FROM turns GROUP BY 1 ORDER BY 2 DESC LIMIT 1")
    turn = "SELECT id FROM turns t JOIN memories USING (seq) WHERE t.session_id = ? ORDER BY position LIMIT 1 OFFSET ?"
    [(middle,)] = home.rows(turn, session, turns // 2)
    [(sessions,)] = home.rows("SELECT count(*) FROM sessions WHERE ended_at IS NOT NULL")
    yield "baseline: no such page", "/nowhere"
    yield "start", "/"
    for query in queries:
        yield f"search {query}", "/?" + urlencode({"q": query})
    yield "search, third page", "/?" + urlencode({"q": queries[0], "page": 3})
    yield "filter by kind and date", "/?kind=prompt&since=2020-01-01"
    for (file,) in home.rows("SELECT path FROM session_files WHERE changed GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"):
        yield "filter by file", "/?" + urlencode({"file": file})
    yield "sessions", "/sessions"
    yield "sessions, a late page", f"/sessions?page={sessions // 50 + 1}"
    yield f"longest session ({turns:,})", f"/sessions/{session}?" + urlencode({"around": middle, "mark": queries[0]})
    yield "notes", "/notes"
    for note in viewer.get("/notes").rows()[:1]:
        yield "a note", note
    yield "lost lines", "/lost"
    yield "confirm forgetting a memory", f"/forget?id={middle}"
    yield "confirm forgetting a session", f"/forget?session={session}"
    yield "health", "/health"


def measure(viewer, path, repeats):
    """Milliseconds: the first request, the median and the slowest of the later ones, and the mean CPU time."""
    process, times = psutil.Process(viewer.process.pid), []
    cpu_before = sum(process.cpu_times()[:2])
    for _ in range(repeats):
        began = time.perf_counter()
        status, _, _ = viewer.exchange(viewer.signed(path))
        times.append(1000 * (time.perf_counter() - began))
        assert status == (404 if path == "/nowhere" else 200), f"{path} gave {status}"
    cpu = 1000 * (sum(process.cpu_times()[:2]) - cpu_before) / repeats
    return times[0], statistics.median(times[1:]), max(times[1:]), cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path, help="a store that holds at least one session")
    parser.add_argument("--query", action="append")
    parser.add_argument("--embedder", choices=["on", "off"], default="on")
    options = parser.parse_args()
    if not (options.store / "recall.db").is_file():
        parser.error(f"{options.store} has no recall.db")
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.store = options.store.absolute()
        try:
            env = {"LOCAL_RECALL_HOME": str(home.store), "LOCAL_RECALL_EMBEDDER": options.embedder}
            viewer = start_viewer(home, env=env)
            viewer.get("/", q="opens the index")
            heading = f"{home.rows('SELECT count(*) FROM memories')[0][0]:,} memories, ms"
            print(f"{heading:<46}   first  median slowest     CPU")
            for name, path in pages(home, viewer, options.query or QUERIES):
                print(f"{name[:46]:<46}" + "".join(f"{figure:8.0f}" for figure in measure(viewer, path, 10)))
        finally:
            home.close()


if __name__ == "__main__":
    main()
