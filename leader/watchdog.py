"""Tracks whether each of the leader's threads makes progress, and reports it in the heartbeat."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from leader.stamp import Heartbeat
from leader.timings import TIMINGS, Timings

# A process that uses less of the processor than this is taken to be idle.
_WORKING_SHARE_OF_A_CORE = 0.02


@dataclass
class _Activity:
    name: str
    # Beats are counted, not seconds, so time spent asleep or suspended is no stall.
    beats_without_progress: int = 0
    cpu_is_progress: bool = False
    is_waiting: bool = False


class Watchdog:
    def __init__(self, timings: Timings = TIMINGS) -> None:
        self.busy: set[str] = set()
        """The names of the activities that have a backlog."""
        self.failures: dict[str, str] = {}
        """The error of each activity whose last run failed."""
        self._beat_seconds = timings.beat
        self._activities: dict[int, _Activity] = {}
        self._cpu = time.process_time()

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        """Watch this thread for the length of the block. It counts as stuck unless it calls `advance` regularly."""
        self._activities[threading.get_ident()] = _Activity(name)
        try:
            yield
        finally:
            del self._activities[threading.get_ident()]

    def advance(self) -> None:
        """Record that this thread has made progress."""
        self._current_activity().beats_without_progress = 0

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Count the use of the processor as progress. Only for a long step that is sure to end, such as a merge."""
        activity = self._current_activity()
        before, activity.cpu_is_progress = activity.cpu_is_progress, True
        try:
            yield
        finally:
            activity.cpu_is_progress, activity.beats_without_progress = before, 0

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Count waiting as progress. Only for a wait that has a time limit of its own, such as a network call."""
        activity = self._current_activity()
        before, activity.is_waiting = activity.is_waiting, True
        try:
            yield
        finally:
            activity.is_waiting, activity.beats_without_progress = before, 0

    def beat(self) -> Heartbeat:
        """Count one more beat, and return the heartbeat to write."""
        cpu, self._cpu = self._cpu, time.process_time()
        used_cpu = self._cpu - cpu > self._beat_seconds * _WORKING_SHARE_OF_A_CORE
        activities = list(self._activities.values())
        # Other threads may be queued behind a long step, which holds the database.
        long_step_runs = used_cpu and any(activity.cpu_is_progress for activity in activities)
        for activity in activities:
            if activity.is_waiting or (used_cpu and activity.cpu_is_progress):
                activity.beats_without_progress = 0
            elif not long_step_runs:
                activity.beats_without_progress += 1
        worst = max(activities, key=lambda activity: activity.beats_without_progress, default=_Activity(""))
        stuck_seconds = worst.beats_without_progress * self._beat_seconds
        return Heartbeat(os.getpid(), time.monotonic(), bool(self.busy), stuck_seconds, worst.name, dict(self.failures))

    def _current_activity(self) -> _Activity:
        return self._activities.get(threading.get_ident()) or _Activity("unwatched")
