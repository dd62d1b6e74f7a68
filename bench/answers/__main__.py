"""Fit the passage ranker and score it out of fold, or time it.

    python -m bench.answers fit CORPORA QUESTIONS --stores DIR [--write]
    python -m bench.answers speed CORPORA QUESTIONS --stores DIR --baseline OLDER_COMMAND

CORPORA holds `coding-sessions/` and `locomo/`. QUESTIONS has a row for each question on `coding-sessions`, with
its `type`, `query`, `cwd`, `sessions`, the spans that are `answers`, and any `stale` spans that once were.
DIR keeps the stores between runs, since embedding takes minutes.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import mean

from bench.answers import data, fitting, scoring, speed
from bench.harness import heading


def score(items, models):
    """Print each measure's mean. A query is scored with the weights that were fitted without its fold."""
    marks = defaultdict(lambda: ([], []))
    for column, is_embedded in enumerate((True, False)):
        for item in items:
            with fitting.using(models[item.fold]), data.embeddings(is_embedded):
                for name, mark in scoring.marks_of(item).items():
                    marks[name][column].append(float(mark))
    print("\n| Out of fold | With embeddings | Keywords only |\n|---|---|---|")
    for name, columns in sorted(marks.items()):
        cells = (f"{mean(values):.3f} of {len(values)}" if values else "" for values in columns)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=("fit", "speed"))
    parser.add_argument("corpora", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--stores", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0, help="decides which sessions are in which fold")
    parser.add_argument("--write", action="store_true", help="put the fitted weights in the source")
    parser.add_argument("--baseline", help="the `local-recall` command of the release to compare with")
    arguments = parser.parse_args()
    if arguments.action == "speed" and not arguments.baseline:
        parser.error("speed needs --baseline")
    corpora, stores = arguments.corpora.resolve(), arguments.stores.resolve()
    for name in ("coding-sessions", "locomo"):
        data.build_store(corpora / name, stores / name)
    items = data.load(corpora, arguments.questions, stores, arguments.seed)

    if arguments.action == "fit":
        models = fitting.fit_folds(items)
        print(models[data.NO_FOLD], flush=True)
        if arguments.write:
            fitting.write_weights(models[data.NO_FOLD])
        score(items, models)
    else:
        speed.build_stores(corpora / "coding-sessions", stores)
        speed.build_stores(corpora / "coding-sessions", stores / "baseline", arguments.baseline)
        queries = [item.row["query"] for item in items if item.data_set == "questions"]
        heading()
        for name in ("coding-sessions", "ten-copies"):
            speed.report(stores / name, stores / "baseline" / name, queries, arguments.baseline)


main()
