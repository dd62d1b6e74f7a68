"""Where a backfill's time goes: python -m bench.backfill CORPUS [--baseline OLDER_CHECKOUT]

Every figure is a multiple of the time that decoding the corpus's JSON takes, measured just before it.
"""

import argparse
import itertools
import statistics
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.baselines import decode_all
from bench.harness import heading, row, seconds, throwaway_home

RUNS = 5
ROLES = ("command", "leader", "reader", "builder")
MEASURES = ("Until keyword-searchable", *(f"Processor time of the {role}" for role in ROLES))


def role_of(process):
    return next((role for role in ROLES if f"indexer.work.{role}" in process.cmdline()), "leader")


def backfill(corpus, env):
    """Returns each of `MEASURES` for one run. Processor time is sampled, so a process's last moment is missed."""
    began = time.process_time()
    decoding = seconds(lambda: decode_all(corpus.glob("c*/**/*.jsonl")))
    decoding_cpu, cpu = time.process_time() - began, dict.fromkeys(ROLES, 0.0)
    with throwaway_home(corpus) as home:
        began, command = time.perf_counter(), home.start("index", env=env)
        family, command_process = {}, psutil.Process(command.pid)
        for sample in itertools.count():
            if command.poll() is not None:
                break
            with suppress(psutil.Error):
                if sample % 5 == 0:
                    family = {role_of(child): child for child in command_process.children(recursive=True)}
                for role, process in (family | {"command": command_process}).items():
                    cpu[role] = max(cpu[role], sum(process.cpu_times()[:2]))
            time.sleep(0.03)
        took = time.perf_counter() - began
        assert command.returncode == 0
    return [took / decoding, *(used / decoding_cpu for used in cpu.values())]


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
