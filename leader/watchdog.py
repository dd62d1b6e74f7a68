"""The leader's own account of its progress, from which the heartbeat is written."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from leader.stamp import Heartbeat

BEAT_SECONDS = 1.0
_WORKING_SHARE_OF_A_CORE = 0.02


@dataclass
class _Activity:
    name: str
    # Beats are counted, not seconds, so time spent asleep or suspended is no stall.
    quiet_beats: int = 0
    cpu_is_progress: bool = False
    is_waiting: bool = False


class Watchdog:
    def __init__(self) -> None:
        self.busy: set[str] = set()
        self.failures: dict[str, str] = {}
        self._activities: dict[int, _Activity] = {}
        self._cpu = time.process_time()

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        """This thread must finish, or call `advance`, every few seconds."""
        self._activities[threading.get_ident()] = _Activity(name)
        try:
            yield
        finally:
            del self._activities[threading.get_ident()]

    def advance(self) -> None:
        self._mine().quiet_beats = 0

    @contextmanager
    def computing(self) -> Iterator[None]:
        """One long step that is sure to end, such as a merge: using the processor counts as progress."""
        activity = self._mine()
        before, activity.cpu_is_progress = activity.cpu_is_progress, True
        try:
            yield
        finally:
            activity.cpu_is_progress, activity.quiet_beats = before, 0

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """A wait for something outside, such as the network, that has a time limit of its own."""
        activity = self._mine()
        before, activity.is_waiting = activity.is_waiting, True
        try:
            yield
        finally:
            activity.is_waiting, activity.quiet_beats = before, 0

    def beat(self) -> Heartbeat:
        cpu, self._cpu = self._cpu, time.process_time()
        used_cpu = self._cpu - cpu > BEAT_SECONDS * _WORKING_SHARE_OF_A_CORE
        activities = list(self._activities.values())
        # Other threads may be queued behind a long step, which holds the database.
        long_step_runs = used_cpu and any(activity.cpu_is_progress for activity in activities)
        for activity in activities:
            if activity.is_waiting or (used_cpu and activity.cpu_is_progress):
                activity.quiet_beats = 0
            elif not long_step_runs:
                activity.quiet_beats += 1
        worst = max(activities, key=lambda activity: activity.quiet_beats, default=_Activity(""))
        stuck_seconds = worst.quiet_beats * BEAT_SECONDS
        return Heartbeat(os.getpid(), time.monotonic(), bool(self.busy), stuck_seconds, worst.name, dict(self.failures))

    def _mine(self) -> _Activity:
        return self._activities.get(threading.get_ident()) or _Activity("unwatched")
