"""Tells who leads and whether it is healthy, from files that anyone can read without taking the lock."""

import time
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from leader.probe import is_locked
from leader.records import LOCKED_BYTES, ProcessId, read_record
from leader.timings import TIMINGS, Timings

LOCK_FILE = "leader.lock"
HEARTBEAT_FILE = "heartbeat"

Mode = Literal["window", "daemon", "index"]
"""What a leader runs for: an MCP server, `local-recall daemon`, or any other command that needs one."""


class Stamp(ProcessId, frozen=True):
    """The leader's identity, which it writes into the lock file."""

    host_pid: int | None
    """The window that started it or, on Windows, the daemon's supervising process."""
    mode: Mode
    epoch: int
    """One more than the previous leader's. The database refuses writes from an earlier epoch."""
    since: str
    version: str
    nonce: str = ""
    """A random name for this tenure. Earlier releases write none."""


class Heartbeat(Struct, frozen=True):
    """The leader's report on its own health."""

    pid: int
    at: float
    """By the monotonic clock."""
    busy: bool
    stuck_seconds: float
    """The longest time for which one of its activities has made no progress."""
    stuck_in: str
    """The name of that activity."""
    failures: dict[str, str]
    """The error of each activity that is failing."""
    nonce: str = ""
    cpu: float = 0
    """The processor time that the leader has used."""
    wall_time: float = 0

    def age(self) -> float:
        """Return the seconds since this was written, by whichever clock makes them fewer.

        The wall clock can be set, and a container can have a monotonic clock of its own.
        """
        return min(abs(time.monotonic() - self.at), abs(time.time() - self.wall_time))


class Holder(NamedTuple):
    """The running process that holds the lock."""

    stamp: Stamp
    state: Literal["idle", "indexing", "stalled"]
    stall: str
    """Why it counts as stalled; empty if it does not."""
    beat: Heartbeat | None

    @property
    def failures(self) -> dict[str, str]:
        return self.beat.failures if self.beat else {}


def read_stamp(folder: Path) -> Stamp | None:
    """Return the last stamp written. A killed leader leaves its stamp behind, so check that the lock is held."""
    return read_record(folder / LOCK_FILE, Stamp, LOCKED_BYTES)


def read_heartbeat(folder: Path) -> Heartbeat | None:
    return read_record(folder / HEARTBEAT_FILE, Heartbeat)


def holder(folder: Path, timings: Timings = TIMINGS, earlier: Holder | None = None) -> Holder | None:
    """Return the leader and its health, or None if nobody leads.

    A caller that polls passes its `earlier` answer. A heartbeat that has changed since then outweighs any clock.
    """
    stamp = read_stamp(folder)
    if stamp is None or not is_locked(folder / LOCK_FILE):
        return None
    beat = read_heartbeat(folder)
    if beat and (beat.pid, beat.nonce) != (stamp.pid, stamp.nonce):
        # The lock has a new holder, which beats before it writes its own stamp.
        return None
    has_changed = bool(beat and earlier and earlier.beat and beat != earlier.beat)
    stall = "" if has_changed else _silence(stamp, beat, timings)
    if not stall and beat and beat.stuck_seconds > timings.stalled_after:
        stall = f"no progress in {beat.stuck_in} for {beat.stuck_seconds:.0f} s"
    if stall:
        return Holder(stamp, "stalled", stall, beat)
    return Holder(stamp, "idle" if beat and not beat.busy else "indexing", "", beat)


def _silence(stamp: Stamp, beat: Heartbeat | None, timings: Timings) -> str:
    """Return why the leader counts as silent, or an empty string if it does not."""
    import psutil

    from leader.load import is_held_up

    status = stamp.status()
    if status == psutil.STATUS_STOPPED:
        return "it is stopped"
    # Without a heartbeat, the file is being written.
    if beat is None or (age := beat.age()) <= timings.stalled_after:
        return ""
    if status and age < timings.busy_patience and is_held_up(stamp.pid, beat.cpu, timings):
        return ""
    return f"no heartbeat for {age:.0f} s"
