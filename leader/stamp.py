"""Tells who leads and whether it is healthy, from files that anyone can read without taking the lock."""

import time
from pathlib import Path
from typing import Literal, NamedTuple

import psutil
from msgspec import Struct

from leader.records import ProcessId, read_record
from leader.timings import TIMINGS, Timings

LOCK_FILE = "leader.lock"
HEARTBEAT_FILE = "heartbeat"
# Windows locks byte 0 against readers, so the stamp starts after it.
STAMP_OFFSET = 1

Mode = Literal["window", "daemon", "index"]
"""What a leader runs for: an MCP server, `local-recall daemon`, or any other command that needs one."""


class Stamp(ProcessId, frozen=True):
    """The leader's identity, which it writes into the lock file."""

    host_pid: int | None
    """The window that started it, if a window did."""
    mode: Mode
    epoch: int
    """One more than the previous leader's. The database refuses writes from an earlier epoch."""
    since: str
    version: str


class Heartbeat(Struct, frozen=True):
    """The leader's report on its own health."""

    pid: int
    at: float
    """By the monotonic clock, which stands still while the machine sleeps."""
    busy: bool
    stuck_seconds: float
    """The longest time for which one of its activities has made no progress."""
    stuck_in: str
    """The name of that activity."""
    failures: dict[str, str]
    """The error of each activity that is failing."""


class Holder(NamedTuple):
    """The running process that holds the lock."""

    stamp: Stamp
    state: Literal["idle", "indexing", "stalled"]
    stall: str
    """Why it counts as stalled; empty if it does not."""
    failures: dict[str, str]


def read_stamp(folder: Path) -> Stamp | None:
    """Return the last stamp written. A killed leader leaves its stamp behind, so check that the process runs."""
    return read_record(folder / LOCK_FILE, Stamp, STAMP_OFFSET)


def holder(folder: Path, timings: Timings = TIMINGS) -> Holder | None:
    """Return the leader and its health, or None if nobody leads."""
    stamp = read_stamp(folder)
    if stamp is None or (status := stamp.status()) is None:
        return None
    beat = read_record(folder / HEARTBEAT_FILE, Heartbeat)
    is_stopped = status == psutil.STATUS_STOPPED
    if beat is None or beat.pid != stamp.pid:
        # The heartbeat is the previous leader's, or is being written.
        return Holder(stamp, "stalled", "it is stopped", {}) if is_stopped else Holder(stamp, "indexing", "", {})
    silence = time.monotonic() - beat.at
    if is_stopped:
        stall = "it is stopped"
    elif silence > timings.stalled_after:
        stall = f"no heartbeat for {silence:.0f} s"
    elif beat.stuck_seconds > timings.stalled_after:
        stall = f"no progress in {beat.stuck_in} for {beat.stuck_seconds:.0f} s"
    else:
        return Holder(stamp, "indexing" if beat.busy else "idle", "", beat.failures)
    return Holder(stamp, "stalled", stall, beat.failures)
