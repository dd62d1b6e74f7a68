"""The cost of the model and of starting: python -m bench.footprint CORPUS [--baseline OLDER_COMMAND] [--stores DIR]

It measures embedding, the memory of eight windows and their leader, and the time of a search as a command.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import psutil

from bench.answers.data import build_store, home_of
from bench.harness import heading, row, seconds
from bench.quality import queries_of
from tests.support.home import wait_until

SECTIONS = ("embedding", "memory", "commands")
WINDOWS, SEARCHES, RUNS = 8, 20, 15


def timed(action):
    """Returns the time that an action takes, and the processor time of the processes that it waits for."""
    before = os.times()
    took = seconds(action)
    after = os.times()
    return took, after.children_user + after.children_system - before.children_user - before.children_system


def embedding(corpus, store, command):
    """Builds the store, and returns how fast it was embedded. The model is fetched first."""
    with home_of(store.with_name("warm-up"), command) as home:
        home.run("add", "a note")
        home.run("index", "--embed")
    build_store(corpus, store, command, embedding=False)
    with home_of(store, command, corpus) as home:
        count = home.json("status")["backlog"]["unembedded"]
        took, cpu = timed(lambda: home.run("index", "--embed"))
    return f"{count / took:.0f} memories/s; {count / cpu:.0f} for each second of a core" if count else "done before"


def memory(home, queries):
    """Returns the proportional set size (PSS) of windows that have searched, and of a leader that has embedded."""
    windows = home.windows(WINDOWS)
    with ThreadPoolExecutor(WINDOWS) as threads:
        # All at once and straight away, as when an editor restores its windows.
        list(threads.map(lambda window: window.search(queries[-1], project="all"), windows))
    saved = windows[0].save("This note makes the leader load the model.", wait=True)
    wait_until(lambda: not windows[0].call("recall_status")["backlog"]["unembedded"], 120)
    for number, window in enumerate(windows):
        for query in queries[number::WINDOWS][:SEARCHES]:
            found = window.call("episodic_search", query=query, project="all")
            assert not any("keyword only" in warning for warning in found["warnings"])
    leader = json.loads(home.run("status", "--json").stdout)["leader"]["pid"]
    sizes = [psutil.Process(pid).memory_full_info().pss / 1e6 for pid in (leader, *(each.pid for each in windows))]
    home.run("forget", saved["id"])
    return f"{sum(sizes):.0f} MB PSS, of which the leader has {sizes[0]:.0f}"


def commands(homes, queries):
    """Yields each command's time in each home. They take turns with a Python that imports NumPy."""
    with closing(sqlite3.connect(homes[0].store / "recall.db")) as db:
        (project,) = db.execute("SELECT project FROM memories GROUP BY 1 ORDER BY count(*) DESC").fetchone()

    def search(home, query, env):
        home.run("search", query, "--project", "all", env=env)

    def hook(home, query, env):
        given = {"cwd": project, "session_id": str(uuid.uuid4()), "prompt": query}
        home.run("hook", "user-prompt-submit", input=json.dumps(given), env=env)

    measures = {
        "`search` from the CLI": partial(search, env={}),
        "The same, keywords only": partial(search, env={"LOCAL_RECALL_EMBEDDER": "off"}),
        "The prompt hook as a command": partial(hook, env={}),
    }
    bare, times = [], defaultdict(list)
    for query in queries[:RUNS]:
        for name, run in measures.items():
            bare.append(
                timed(lambda: subprocess.run([sys.executable, "-c", "import numpy"], env=homes[0].env, check=True))
            )
            for home in homes:
                times[name, home].append(timed(partial(run, home, query)))

    def typical(taken):
        # Processor time is counted in hundredths of a second, so only its mean is exact.
        return statistics.median(wall for wall, _ in taken), statistics.mean(cpu for _, cpu in taken)

    bare_wall, bare_cpu = typical(bare)
    yield "A Python that imports NumPy", f"{bare_wall:.2f} s; {bare_cpu:.2f} s of a core"
    for name in measures:
        figures = (typical(times[name, home]) for home in homes)
        yield (
            name,
            *(f"{w:.2f} s, {w / bare_wall:.1f} times; {c / bare_cpu:.1f} times in processor time" for w, c in figures),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=lambda path: Path(path).resolve())
    parser.add_argument("--baseline", help="the `local-recall` command of the release to compare with")
    parser.add_argument("--stores", type=Path, help="keep the stores here between runs, since embedding takes minutes")
    parser.add_argument("--only", choices=SECTIONS, action="append")
    arguments = parser.parse_args()
    corpus, sections = arguments.corpus, arguments.only or SECTIONS
    queries = [labelled["query"] for labelled in queries_of(corpus)]
    with ExitStack() as stack:
        stores = (arguments.stores or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        releases = [(stores / corpus.name, None)]
        if arguments.baseline:
            releases.append((stores / "baseline" / corpus.name, arguments.baseline))
        heading()
        if "embedding" in sections:
            row("Embedding", *(embedding(corpus, *release) for release in releases))
        for release in releases:
            build_store(corpus, *release)
        if "memory" in sections:
            sizes = []
            for release in releases:
                with home_of(*release, corpus) as home:
                    sizes.append(memory(home, queries))
            row(f"{WINDOWS} windows that have searched with the model, and their leader", *sizes)
        if "commands" in sections:
            homes = [stack.enter_context(home_of(*release, corpus)) for release in releases]
            for name, *figures in commands(homes, queries):
                row(f"{name}, with no window open", *figures)
            for home in homes:
                window = home.window()
                home.run("index")
                window.search(queries[-1], project="all")
            for name, *figures in commands(homes, queries):
                row(f"{name}, with a window open", *figures)


if __name__ == "__main__":
    main()
