"""The processor time of a call through MCP, beside that of another release's `episodic_search`."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil

from bench import scale
from bench.answers import data
from bench.harness import row

_WARM_UP = 10


def build_stores(corpus, stores, command=None):
    """Build the corpus's store and one of ten copies, by `command` if given. Each copy takes its original's vector."""
    small, large = stores / corpus.name, stores / "ten-copies"
    data.build_store(corpus, small, command)
    if large.exists():
        return
    with tempfile.TemporaryDirectory() as folder:
        data.build_store(scale.multiply(corpus, Path(folder)), large, command, embedding=False)
    scale.lend_vectors(SimpleNamespace(store=small), SimpleNamespace(store=large))


def report(store, baseline_store, queries, baseline_command):
    """Each tool has a window of its own, and the three take turns, so that other load falls on all alike."""
    with data.home_of(store) as home, data.home_of(baseline_store, baseline_command) as baseline_home:
        windows = [("recall_ask", home.window()), ("episodic_search", home.window())]
        windows.append(("episodic_search", baseline_home.window()))

        def seconds_used(asked):
            for query in asked:
                for tool, window in windows:
                    window.text(tool, query=query, project="all")
            return [sum(psutil.Process(window.pid).cpu_times()[:2]) for _, window in windows]

        before, after = seconds_used(queries[:_WARM_UP]), seconds_used(queries[_WARM_UP:])
        ((count,),) = home.rows("SELECT count(*) FROM memories")
    *ours, baseline = (1000 * (end - start) / len(queries[_WARM_UP:]) for start, end in zip(before, after, strict=True))
    for (tool, _), used in zip(windows, ours, strict=False):
        row(f"`{tool}`, {count:,} memories", f"{used:.1f} ms, {used / baseline:.2f} times", f"{baseline:.1f} ms")
