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


def median_ms(windows, tool, arguments, calls, before=lambda window, turn: None):
    """Returns each window's time. They take turns, so that other work on the machine slows them alike."""
    times = [[] for _ in windows]
    for turn in range(calls):
        for window, taken in zip(windows, times, strict=True):
            before(window, turn)
            began = time.perf_counter()
            window.text(tool, **arguments(turn))
            taken.append(time.perf_counter() - began)
    return [round(1000 * statistics.median(taken), 1) for taken in times]


def latencies(size, calls):
    def creating(prefix):
        return lambda turn: {"entities": [entity(f"{prefix} {turn}", "a fact")]}

    def observing(turn):
        return {"observations": [{"entityName": "service 0", "contents": [f"a later fact, {turn}"]}]}

    def searching(turn):
        return {"query": f"service {turn},"}

    def pause(window, turn):
        time.sleep(PAUSE_SECONDS)

    def replace_entity(window, turn):
        window.text("delete_entities", entityNames=["replaced"])
        window.text("create_entities", entities=[entity("replaced", f"fact {turn}")])
        pause(window, turn)

    measures = {
        "create_entities": ("create_entities", creating("new"), calls),
        "The same, after a pause": ("create_entities", creating("late"), calls // 2, pause),
        "add_observations": ("add_observations", observing, calls),
        "open_nodes": ("open_nodes", lambda turn: {"names": [f"service {turn}"]}, calls),
        "A window's first search_nodes": ("search_nodes", searching, 1),
        "search_nodes": ("search_nodes", searching, calls),
        "search_nodes after a deletion and an addition": ("search_nodes", searching, calls // 2, replace_entity),
        "search_nodes that finds everything": ("search_nodes", lambda _: {"query": "fact"}, calls // 2),
        "read_graph": ("read_graph", lambda _: {}, calls // 2),
        "read_graph after a deletion and an addition": ("read_graph", lambda _: {}, calls // 2, replace_entity),
        "delete_entities": ("delete_entities", lambda turn: {"entityNames": [f"service {size - 1 - turn}"]}, calls),
    }
    with windows_of(OURS, 1, size) as ours, windows_of(THEIRS, 1, size) as theirs:
        for name, arguments in measures.items():
            times = median_ms([*ours, *theirs], *arguments)
            yield {f"{size:,} entities": name} | dict(zip((OURS, THEIRS), times, strict=True))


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
    for size in options.sizes:
        print_table(list(latencies(size, options.calls)))
    print("Times are medians in milliseconds.")


if __name__ == "__main__":
    main()
