"""Eight windows write and transcripts grow while processes are killed and stopped: python -m bench.soak [BLOWS]"""

import itertools
import random
import re
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from bench.harness import heading, row, throwaway_home
from tests.support.window import ToolFailed

WINDOWS = 8
BLOWS = {"kill leader": 45, "kill window": 20, "stop leader": 15, "stop window": 15, "delete lock": 5}


class Soak:
    def __init__(self, home):
        self.home, self.over = home, threading.Event()
        self.windows = home.windows(WINDOWS)
        self.acknowledged, self.appended = [], []

    def write(self, number):
        for turn in itertools.count():
            if self.over.wait(0.1):
                return
            try:
                self.windows[number].save(text := f"note w{number}n{turn}")
                self.acknowledged.append(text)
            except (ToolFailed, OSError):
                # Only a killed window may fail a save: waiting for any other raises.
                self.windows[number].process.wait(10)
                self.reopen(number)

    def reopen(self, number):
        while not self.over.is_set():
            with suppress(ToolFailed, OSError):
                self.windows[number] = self.home.window()
                return

    def talk(self):
        transcripts = [self.home.transcript() for _ in range(4)]
        for turn in itertools.count():
            if self.over.wait(0.05):
                return
            transcripts[turn % 4].prompt(text := f"line t{turn}")
            self.appended.append(text)

    def strike(self, dice, blow):
        leader = self.home.await_leader(seconds=120)
        if blow == "delete lock":
            (self.home.store / "leader.lock").unlink(missing_ok=True)
            return
        pid = leader.pid if blow.endswith("leader") else dice.choice([leader.host_pid, dice.choice(self.windows).pid])
        with suppress(psutil.NoSuchProcess, StopIteration):
            victim = next(process for process in self.home.processes() if process.pid == pid)
            if blow.startswith("kill"):
                victim.kill()
            else:
                victim.suspend()
                # Now and then for long enough that a stopped leader's window kills it.
                time.sleep(15 if dice.random() < 0.04 else dice.uniform(0.1, 1))
                victim.resume()


def count_overlaps(commits):
    """Commits by an epoch that came after a later epoch's commit: each would mean two writers."""
    epochs = [int(epoch) for epoch in re.findall(r"\d+", commits)]
    return len(epochs), sum(
        epoch < highest for epoch, highest in zip(epochs, itertools.accumulate(epochs, max), strict=True)
    )


def main(count):
    dice = random.Random(1)
    with throwaway_home() as home, ThreadPoolExecutor(WINDOWS + 1) as pool:
        # Each transaction that passes the fence, and so may write, notes its epoch while it holds the database.
        home.env |= home.fault("logs.db.connection:Writer._check_fence", "note epoch", "after", times=10**9)
        soak = Soak(home)
        workers = [pool.submit(soak.talk), *(pool.submit(soak.write, number) for number in range(WINDOWS))]
        try:
            for blow in dice.choices(list(BLOWS), list(BLOWS.values()), k=count):
                time.sleep(dice.uniform(0.1, 1))
                soak.strike(dice, blow)
        finally:
            soak.over.set()
        for worker in workers:
            worker.result()
        home.run("index")
        stored, expected = Counter(home.contents()), [*soak.acknowledged, *soak.appended]
        lost, doubled = sum(text not in stored for text in expected), sum(times > 1 for times in stored.values())
        commits, overlaps = count_overlaps((home.root / "faults fired.epochs").read_text())
        heading()
        row(
            f"Soak: {count} kills, stops and deleted locks",
            f"{home.rows('SELECT max(epoch) FROM leaders')[0][0]} leaders",
        )
        row(f"Of {len(soak.acknowledged):,} notes and {len(soak.appended):,} lines", f"{lost} lost, {doubled} doubled")
        row(f"Of {commits:,} transactions", f"{overlaps} by a second writer")
        row("`doctor` afterwards", f"{len(findings := home.json('doctor', check=False)['problems'])} findings")
        return bool(lost or doubled or overlaps or findings)


sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
