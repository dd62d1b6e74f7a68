"""Where a backfill's time goes: python -m bench.backfill CORPUS [--baseline OLDER_CHECKOUT]

Every figure is a multiple of the time that decoding the corpus's JSON takes, measured just before it.
"""

import argparse
import statistics
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.baselines import decode_all
from bench.harness import heading, row, seconds, throwaway_home

RUNS = 5
MEASURES = ("Until keyword-searchable", "Processor time of the command", "Of the leader", "Of the index's builder")


def backfill(corpus, env):
    """Returns each of `MEASURES` for one run. Processor time is sampled, so a process's last moment is missed."""
    began = time.process_time()
    decoding = seconds(lambda: decode_all(corpus.glob("c*/**/*.jsonl")))
    decoding_cpu, cpu = time.process_time() - began, [0.0, 0.0, 0.0]
    with throwaway_home(corpus) as home:
        began, command = time.perf_counter(), home.start("index", env=env)
        family = []
        while command.poll() is None:
            with suppress(psutil.Error):
                if len(family) < len(cpu) or not family[-1].is_running():
                    family = [parent := psutil.Process(command.pid), *parent.children(recursive=True)]
                for generation, process in enumerate(family[: len(cpu)]):
                    cpu[generation] = max(cpu[generation], sum(process.cpu_times()[:2]))
            time.sleep(0.03)
        took = time.perf_counter() - began
        assert command.returncode == 0
    return [took / decoding, *(used / decoding_cpu for used in cpu)]


def medians(runs):
    return [f"{statistics.median(figures):.1f}" for figures in zip(*runs, strict=True)] or [""] * len(MEASURES)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("corpus", type=lambda path: Path(path).resolve())
parser.add_argument(
    "--baseline", type=lambda path: Path(path).resolve(), help="a folder with an earlier release's code"
)
parser.add_argument("--runs", type=int, default=RUNS)
arguments = parser.parse_args()
ours, theirs = [], []
for _ in range(arguments.runs):
    ours.append(backfill(arguments.corpus, {}))
    if arguments.baseline:
        theirs.append(backfill(arguments.corpus, {"PYTHONPATH": str(arguments.baseline)}))
heading()
for figures in zip(MEASURES, medians(ours), medians(theirs), strict=True):
    row(*figures)
