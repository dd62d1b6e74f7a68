"""The graph tools beside `@modelcontextprotocol/server-memory`: writes kept, and latency as the graph grows.

Example: python -m bench.graph --sizes 100 10000
"""

import argparse
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.home import Home
from tests.support.reference_memory import VERSION, entity, reference_windows, relation
from tests.support.window import ToolFailed

OURS, THEIRS = "local-recall", f"server-memory {VERSION}"
# Longer than the leader keeps polling after a write: an agent's writes mostly find it idle.
PAUSE_SECONDS = 0.4


@contextmanager
def windows_of(server, count, size=0):
    """Windows on one file of `size` entities, each with three observations and a relation."""
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder).resolve())
        with (file := home.root / "memory.jsonl").open("w", encoding="utf-8") as out:
            for number in range(size):
                facts = (f"fact {turn} about service {number}, noted while reading its code" for turn in range(3))
                print(json.dumps({"type": "entity", **entity(f"service {number}", *facts)}), file=out)
                link = relation(f"service {number}", "calls", f"service {number // 2}")
                print(json.dumps({"type": "relation", **link}), file=out)
        try:
            if server == THEIRS:
                with reference_windows(home, file, count) as windows:
                    yield windows
            else:
                windows = home.windows(count, "--tools", "graph", env={"MEMORY_FILE_PATH": str(file)})
                windows[0].call("open_nodes", names=[])
                home.run("index")
                yield windows
        finally:
            home.close()


def writes_kept(server, count, writes):
    def write(window):
        acknowledged = []
        for turn in range(writes):
            with suppress(ToolFailed):
                acknowledged += window.call("create_entities", entities=[entity(f"{window.pid}-{turn}", "a fact")])
        return acknowledged

    with windows_of(server, count) as windows, ThreadPoolExecutor(count) as pool:
        acknowledged = [made["name"] for part in pool.map(write, windows) for made in part]
        kept = {found["name"] for found in windows[0].call("read_graph")["entities"]}
    return {"acknowledged": len(acknowledged), "kept": len(kept.intersection(acknowledged))}


def median_ms(window, tool, arguments, calls, pause=0.0):
    times = []
    for turn in range(calls):
        time.sleep(pause)
        began = time.perf_counter()
        window.text(tool, **arguments(turn))
        times.append(time.perf_counter() - began)
    return round(1000 * statistics.median(times), 1)


def latencies(server, size, calls):
    def creating(prefix):
        return lambda turn: {"entities": [entity(f"{prefix} {turn}", "a fact")]}

    def observing(turn):
        return {"observations": [{"entityName": "service 0", "contents": [f"a later fact, {turn}"]}]}

    with windows_of(server, 1, size) as (window,):
        return {
            "create_entities": median_ms(window, "create_entities", creating("new"), calls),
            "after a pause": median_ms(window, "create_entities", creating("late"), calls // 2, PAUSE_SECONDS),
            "add_observations": median_ms(window, "add_observations", observing, calls),
            "open_nodes": median_ms(window, "open_nodes", lambda turn: {"names": [f"service {turn}"]}, calls),
            "search_nodes": median_ms(window, "search_nodes", lambda turn: {"query": f"service {turn},"}, 7),
            "read_graph": median_ms(window, "read_graph", lambda _: {}, 5),
            "delete_entities": median_ms(
                window, "delete_entities", lambda turn: {"entityNames": [f"service {size - 1 - turn}"]}, calls
            ),
        }


def print_table(rows):
    print("| " + " | ".join(rows[0]) + " |\n" + "|---" * len(rows[0]) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row.values())) + " |")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000], help="entities in the graph")
    parser.add_argument("--calls", type=int, default=40, help="timed calls of each kind")
    options = parser.parse_args()
    print_table(
        [
            {"server": server, "windows x writes": f"{count} x {writes}", **writes_kept(server, count, writes)}
            for count, writes in ((2, 10), (8, 50))
            for server in (OURS, THEIRS)
        ]
    )
    print_table(
        [
            {"server": server, "entities": size} | latencies(server, size, options.calls)
            for size in options.sizes
            for server in (OURS, THEIRS)
        ]
    )
    print("Times are medians in milliseconds.")


if __name__ == "__main__":
    main()
