"""Prints the table of docs/benchmarks.md: python -m bench CODING_CORPUS [OTHER_CORPUS...]

A corpus is a folder with claude/, optionally codex/, and queries.jsonl. The first is also used for speed.
"""

import argparse
import tempfile
from pathlib import Path

from bench import quality, scale, windows
from bench.harness import heading, row, seconds, throwaway_home

SECTIONS = ("corpora", "freshness", "windows", "idle")


def measure_corpus(corpus, *, for_speed):
    once = scale.backfill(corpus) if for_speed else None
    with throwaway_home(corpus, embedding=True) as home:
        count = home.json("index")["added"]
        row(f"Embedding `{corpus.name}`", f"{count / seconds(lambda: home.run('index', '--embed')):.0f} memories/s")
        quality.report(home, corpus)
        if not for_speed:
            return
        queries = [labelled["query"] for labelled in quality.queries_of(corpus)]
        scale.search_speed(home, queries)
        with tempfile.TemporaryDirectory() as folder:
            copies = scale.multiply(corpus, Path(folder))
            with throwaway_home(copies, embedding=True) as large:
                took = seconds(lambda: large.run("index"))
                scale.report_backfill(copies, f"Ten times the data: {took / once:.1f} times the time", took)
                scale.lend_vectors(home, large)
                scale.search_speed(large, queries)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("corpora", type=lambda path: Path(path).resolve(), nargs="*")
parser.add_argument("--only", choices=SECTIONS, action="append")
parser.add_argument("--baseline", help="the `local-recall` command of a release to compare freshness with")
arguments = parser.parse_args()
sections = arguments.only or SECTIONS
heading()
if "corpora" in sections:
    for number, path in enumerate(arguments.corpora):
        measure_corpus(path, for_speed=not number)
if "freshness" in sections:
    windows.freshness(arguments.baseline)
if "windows" in sections:
    windows.start_and_save()
    windows.takeover()
if "idle" in sections:
    windows.idle()
