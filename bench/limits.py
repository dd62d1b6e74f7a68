"""A 1 GB transcript with 20 MB lines in it, while another file keeps growing: python -m bench.limits"""

import argparse
import statistics
import time
from itertools import zip_longest

import psutil

from bench.baselines import decode_all
from bench.harness import heading, row, seconds, throwaway_home
from tests.support.home import wait_until

GIGABYTE, LONG_LINE = 10**9, 20 * 10**6
MEASURES = (
    "A 1 GB transcript with two 20 MB lines",
    "The leader's peak RSS meanwhile",
    "A line in another file is found",
)


def write_giant(transcript):
    transcript.tool("Read", {"file_path": "/dump"}, "x" * LONG_LINE)
    transcript.prompt(" ".join(f"Line {n % 50_000} of a pasted log." for n in range(LONG_LINE // 27)) + " 🙂 pastedend")
    turn = 0
    while transcript.path.stat().st_size < GIGABYTE:
        turn += 1
        transcript.prompt(f"question {turn} about module m{turn % 900}").reply("An answer of some length. " * 20)
        transcript.tool("Read", {"file_path": f"/src/m{turn % 900}.py"}, "a line of source code\n" * 2000)
    transcript.prompt("giantend")


def peak_megabytes(home):
    """Return the leader's RSS. Linux records the true peak; elsewhere this is the size just now."""
    process = psutil.Process(home.await_leader().pid)
    if psutil.LINUX:
        with open(f"/proc/{process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6
    return process.memory_info().rss / 1e6


def measure(command):
    """Return each of `MEASURES` for this checkout, or for another release's command."""
    with throwaway_home(embedding=True, command=command) as home:
        write_giant(giant := home.transcript())
        small, began = home.transcript(), time.monotonic()
        window = home.window()
        leader, delays, peak = home.await_leader(), [], 0
        while (backlog := window.call("recall_status")["backlog"])["transcripts"] or backlog["unindexed"] > 10:
            small.prompt(word := f"fresh{len(delays)}x")
            delays.append(seconds(lambda word=word: wait_until(lambda: window.search(f'"{word}"'), 120)))
            peak = max(peak, peak_megabytes(home))
            time.sleep(0.5)
        took = time.monotonic() - began
        assert window.search("giantend") and window.search("pastedend")
        # On a busy machine, the first release replaces a healthy leader.
        assert command or home.leader() == leader
        peak = max(peak, peak_megabytes(home))
        # Or the embedding that follows would slow the baseline.
        home.close()
        return (
            f"{took:.0f} s; decoding it: {seconds(lambda: decode_all([giant.path])):.0f} s",
            f"{peak:.0f} MB",
            f"median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s",
        )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--baseline", help="the `local-recall` command of the release to compare with")
baseline = parser.parse_args().baseline
heading()
for cells in zip_longest(MEASURES, measure(None), measure(baseline) if baseline else (), fillvalue=""):
    row(*cells)
