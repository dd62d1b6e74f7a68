"""Tracks whether each of the leader's threads makes progress, and reports it in the heartbeat."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from leader.load import thread_cpu, waits_for_machine
from leader.stamp import Heartbeat
from leader.timings import TIMINGS, Timings

# A process that uses less of the processor than this is taken to be idle.
_WORKING_SHARE_OF_A_CORE = 0.02


@dataclass
class _Activity:
    name: str
    thread_id: int = field(default_factory=threading.get_native_id)
    cpu_is_progress: bool = False
    is_waiting: bool = False
    # Beats are counted, not seconds, so time spent asleep or suspended is no stall.
    beats_without_progress: int = 0
    excused_beats: int = 0
    """Those of them in which a thread without progress was working, or waiting for a processor or the disk."""
    cpu_without_progress: float = 0
    """The processor time that such threads have used in them."""

    def advance(self) -> None:
        self.beats_without_progress = self.excused_beats = 0
        self.cpu_without_progress = 0

    def stuck_seconds(self, timings: Timings) -> float:
        """Return the time without progress that a busy machine does not explain."""
        excused = min(self.excused_beats * timings.beat, timings.busy_patience)
        if self.cpu_without_progress > timings.longest_step_cpu:
            excused = 0
        return self.beats_without_progress * timings.beat - excused


class Watchdog:
    def __init__(self, timings: Timings = TIMINGS) -> None:
        self.busy: set[str] = set()
        """The names of the activities that have a backlog."""
        self.failures: dict[str, str] = {}
        """The error of each activity whose last run failed."""
        self._timings = timings
        self._activities: dict[int, _Activity] = {}
        self._cpu = time.process_time()
        self._thread_cpu: dict[int, float] = {}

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
        self._current_activity().advance()

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Count the use of the processor as progress. Only for a long step that is sure to end, such as a merge."""
        activity = self._current_activity()
        before, activity.cpu_is_progress = activity.cpu_is_progress, True
        try:
            yield
        finally:
            activity.cpu_is_progress = before
            activity.advance()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Count waiting as progress. Only for a wait that has a time limit of its own, such as a network call."""
        activity = self._current_activity()
        before, activity.is_waiting = activity.is_waiting, True
        try:
            yield
        finally:
            activity.is_waiting = before
            activity.advance()

    def beat(self) -> Heartbeat:
        """Count one more beat, and return the heartbeat to write."""
        timings, cpu_before, self._cpu = self._timings, self._cpu, time.process_time()
        activities = list(self._activities.values())
        self._count_beat(activities, self._cpu - cpu_before)
        worst = max(activities, key=lambda activity: activity.stuck_seconds(timings), default=_Activity(""))
        return Heartbeat(
            pid=os.getpid(),
            at=time.monotonic(),
            busy=bool(self.busy),
            stuck_seconds=worst.stuck_seconds(timings),
            stuck_in=worst.name,
            failures=dict(self.failures),
            cpu=self._cpu,
            wall_time=time.time(),
        )

    def _count_beat(self, activities: list[_Activity], cpu: float) -> None:
        """Count a beat, in which the process used `cpu` seconds, against each activity that has made no progress."""
        working_cpu = self._timings.beat * _WORKING_SHARE_OF_A_CORE
        lagging = {activity.thread_id for activity in activities if activity.beats_without_progress}
        computing = {activity.thread_id for activity in activities if activity.cpu_is_progress}
        used = self._cpu_since_last_beat(lagging | computing)
        # A long step that only waits for the database must not take credit for another thread's endless loop.
        at_work = {thread_id for thread_id in computing if cpu > working_cpu and used.get(thread_id, cpu) > 0}
        lagging_cpu = sum(used.get(thread_id, 0) for thread_id in lagging)
        is_excused = lagging_cpu > working_cpu or waits_for_machine(lagging - {threading.get_native_id()})
        for activity in activities:
            if activity.is_waiting or activity.thread_id in at_work:
                activity.advance()
            # Other threads may be queued behind a long step, or behind one that is held up, which holds the database.
            elif not at_work:
                activity.beats_without_progress += 1
                activity.excused_beats += is_excused
                activity.cpu_without_progress += lagging_cpu

    def _cpu_since_last_beat(self, thread_ids: set[int]) -> dict[int, float]:
        """Return the processor time that each of these threads has used, if it was also measured then."""
        before, self._thread_cpu = self._thread_cpu, thread_cpu(thread_ids)
        return {thread: used - before[thread] for thread, used in self._thread_cpu.items() if thread in before}

    def _current_activity(self) -> _Activity:
        return self._activities.get(threading.get_ident()) or _Activity("unwatched")
