"""What a window costs, and how quickly windows act on each other's work."""

import json
import random
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import psutil

from bench import baselines
from bench.harness import cpu_percent, median_ms, row, seconds, throwaway_home
from logs.durable import write_durably
from tests.support.home import wait_until
from tests.support.window import Window

IDLE_SECONDS = 60


def bare_window(home):
    command = [sys.executable, baselines.__file__]
    return Window(subprocess.Popen(command, env=home.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)).ready()


def start_and_save():
    with throwaway_home() as home:
        starts = {"alone": [], "following": [], "bare": []}

        def time_start(kind, open_window):
            began = time.perf_counter()
            window = open_window()
            starts[kind].append(time.perf_counter() - began)
            window.close()

        for _ in range(7):
            time_start("alone", home.window)
            time_start("bare", lambda: bare_window(home))
        home.window()
        home.await_leader()
        for _ in range(7):
            time_start("following", home.window)
        alone, following, bare = map(statistics.median, starts.values())
        row(
            "Server start to first reply",
            f"{following:.2f} s; {alone:.2f} s if it starts the leader",
            f"bare `mcp` server: {bare:.2f} s",
        )

        window, empty = home.window(), bare_window(home)
        saving = median_ms(lambda n: window.save(f"note number {n}"), range(300))
        fsyncs = median_ms(lambda n: write_durably(home.root / f"{n}", b"x" * 300), range(300))
        call = median_ms(lambda _: empty.call("nothing"), range(300))
        row("`episodic_create`", f"{saving:.1f} ms", f"the fsyncs {fsyncs:.1f} ms, an empty call {call:.1f} ms")
        listed = json.dumps(window.receive(window.send("tools/list")), separators=(",", ":"))
        row("`tools/list`", f"{len(listed) / 1000:.1f} KB")
        empty.close()


def takeover():
    with throwaway_home() as home:
        home.windows(6)
        gaps = {"leader": [], "window": []}
        for victim in ["leader", "window"] * 5:
            home.run("index")
            if victim == "leader":
                before = home.signal_leader(signal.SIGKILL)
            else:
                before = home.await_leader()
                next(process for process in home.processes() if process.pid == before.host_pid).kill()
            gaps[victim].append(seconds(lambda before=before: home.await_leader(other_than=before)))
        for victim, times in gaps.items():
            row(
                f"Takeover after `kill -9` of the {victim}",
                f"median {statistics.median(times):.2f} s, worst {max(times):.2f} s",
            )


def freshness(baseline=None):
    """Time how soon an appended line is found. The releases take turns, so that other work slows them alike."""
    with ExitStack() as stack:
        trials = []
        for command in (None, baseline) if baseline else (None,):
            home = stack.enter_context(throwaway_home(command=command))
            transcript = home.transcript().prompt("warm up")
            home.window()
            home.await_leader()
            follower = home.window()
            wait_until(partial(follower.search, "warm up"))
            trials.append((follower, transcript, []))
        for number in range(20):
            for follower, transcript, delays in trials:
                # Lines come at no fixed point in the leader's intervals.
                time.sleep(random.uniform(0.2, 0.5))
                transcript.prompt(word := f"fresh{number}x")
                delays.append(seconds(partial(wait_until, partial(follower.search, f'"{word}"'))))
    row(
        "An appended line is found from a window that did not start the leader",
        *(f"median {statistics.median(delays):.3f} s, worst {max(delays):.2f} s" for *_, delays in trials),
    )


def idle():
    with throwaway_home() as home:
        for number in range(10_000):
            home.transcript(home.root / f"project {number % 100}").prompt(f"session {number}")
        home.run("index")
        home.window()
        leader = psutil.Process(home.await_leader().pid)
        follower, bare = psutil.Process(home.window().pid), bare_window(home)
        time.sleep(10)
        sizes = [process.memory_info().rss / 1e6 for process in (follower, psutil.Process(bare.pid), leader)]
        row(
            "An idle window",
            f"{sizes[0]:.0f} MB RSS, {cpu_percent(follower, IDLE_SECONDS / 2):.2f}% CPU",
            f"bare `mcp` server: {sizes[1]:.0f} MB",
        )
        row(
            "An idle leader, 10,000 transcripts", f"{sizes[2]:.0f} MB RSS, {cpu_percent(leader, IDLE_SECONDS):.2f}% CPU"
        )
        row("`status`, 10,000 transcripts", f"{median_ms(lambda _: home.run('status'), range(9)) / 1000:.2f} s")
        bare.close()
