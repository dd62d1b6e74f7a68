"""Who holds the lock, and how it is doing, as anyone can read without touching the lock."""

import time
from pathlib import Path
from typing import Literal, NamedTuple

import psutil
from msgspec import Struct

from leader.records import ProcessId, read_record

LOCK_FILE = "leader.lock"
HEARTBEAT_FILE = "heartbeat"
STALLED_SECONDS = 6
# Windows locks byte 0 against readers, so the stamp starts after it.
STAMP_OFFSET = 1

Mode = Literal["window", "daemon", "index"]


class Stamp(ProcessId, frozen=True):
    host_pid: int | None
    mode: Mode
    epoch: int
    since: str
    version: str


class Heartbeat(Struct, frozen=True):
    pid: int
    at: float
    """By the monotonic clock, which stands still while the machine sleeps."""
    busy: bool
    stuck_seconds: float
    stuck_in: str
    failures: dict[str, str]


class Holder(NamedTuple):
    stamp: Stamp
    state: Literal["idle", "indexing", "stalled"]
    stall: str
    failures: dict[str, str]


def read_stamp(folder: Path) -> Stamp | None:
    """The stamp outlives its holder: it proves nothing until the process is checked."""
    return read_record(folder / LOCK_FILE, Stamp, STAMP_OFFSET)


def holder(folder: Path) -> Holder | None:
    stamp = read_stamp(folder)
    if stamp is None or (status := stamp.status()) is None:
        return None
    beat = read_record(folder / HEARTBEAT_FILE, Heartbeat)
    is_stopped = status == psutil.STATUS_STOPPED
    if beat is None or beat.pid != stamp.pid:
        return Holder(stamp, "stalled" if is_stopped else "indexing", "it is stopped" * is_stopped, {})
    silence = time.monotonic() - beat.at
    if is_stopped:
        stall = "it is stopped"
    elif silence > STALLED_SECONDS:
        stall = f"no heartbeat for {silence:.0f} s"
    elif beat.stuck_seconds > STALLED_SECONDS:
        stall = f"no progress in {beat.stuck_in} for {beat.stuck_seconds:.0f} s"
    else:
        return Holder(stamp, "indexing" if beat.busy else "idle", "", beat.failures)
    return Holder(stamp, "stalled", stall, beat.failures)
