"""The list of the windows, commands and daemons that could lead, and their order of precedence.

Each member keeps its own file locked, which tells every other process that it still runs.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from leader.probe import is_locked
from leader.records import LOCKED_BYTES, ProcessId, new_nonce, read_record, write_record
from leader.stamp import Mode

if TYPE_CHECKING:
    from leader.lock import KernelLock

_FOLDER = "members"
_HANDOVERS_FILE = "handovers"

_own_files: dict[tuple[int, str], tuple[str, "KernelLock"]] = {}
"""The nonce and the lock of this process's file in each store. A forked child has another PID, and so none."""


class Member(ProcessId, frozen=True):
    mode: Mode
    version: str
    project: str
    joined: float
    nonce: str = ""
    """The name of its file. A member of an earlier release has none, names its file by its PID and takes no lock."""


def join(folder: Path, mode: Mode, version: str, project: str = "") -> None:
    """Add this process to the list, or update its entry."""
    from leader.lock import KernelLock  # slow to import, and most commands only read the list

    key = (os.getpid(), os.path.realpath(folder))
    if key not in _own_files or not _own_files[key][1].is_held():
        (folder / _FOLDER).mkdir(mode=0o700, exist_ok=True)
        nonce = new_nonce()
        lock = KernelLock(folder / _FOLDER / nonce)
        # Nobody contends for it: a file is probed only once it holds a record.
        lock.try_acquire()
        _own_files[key] = (nonce, lock)
    (nonce, lock), me = _own_files[key], ProcessId.of(os.getpid())
    lock.write(Member(me.pid, me.started, me.since_boot, mode, version, project, time.time(), nonce))


def leave(folder: Path) -> None:
    if own := _own_files.pop((os.getpid(), os.path.realpath(folder)), None):
        nonce, lock = own
        lock.release()
        _remove(folder / _FOLDER / nonce)


def alive(folder: Path) -> list[Member]:
    """Return the members that are still running, in the order in which they joined."""
    running = (member for path, member in _listed(folder) if _is_running(path, member))
    return sorted(running, key=lambda member: member.joined)


def prune(folder: Path) -> None:
    """Remove the records of dead members. Clients kill their windows, which then cannot remove their own."""
    for path, member in _listed(folder):
        if not _is_running(path, member):
            _remove(path)


def outranking(folder: Path, mode: Mode, version: str) -> list[Member]:
    """Return the running members that should lead first: those of a later release, then daemons of this one."""
    mine = _rank(mode, version)
    return [
        member
        for path, member in _listed(folder)
        if _rank(member.mode, member.version) > mine
        and _is_running(path, member)
        and member.status() != psutil.STATUS_STOPPED
    ]


def claim_handover(folder: Path, mode: Mode, version: str) -> Member | None:
    """Return a member that the leader must hand over to, if there is one, and record that it has had its turn.

    Each gets one turn, or one that cannot lead would end every leader.
    """
    if not (higher := outranking(folder, mode, version)):
        return None
    had_turn = read_record(folder / _HANDOVERS_FILE, list[tuple[int, float]]) or []
    if successor := next((member for member in higher if (member.pid, member.joined) not in had_turn), None):
        write_record(folder / _HANDOVERS_FILE, [(member.pid, member.joined) for member in higher])
    return successor


def is_earlier(version: str, than: str) -> bool:
    """Tell whether one release precedes another."""
    return _rank("window", version) < _rank("window", than)


def _rank(mode: Mode, version: str) -> tuple[list[int], bool]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]], mode == "daemon"


def _is_running(path: Path, member: Member) -> bool:
    return is_locked(path) if member.nonce else member.status() is not None


def _remove(path: Path) -> None:
    # Windows refuses while another process reads the file. The next leader then removes it.
    with suppress(FileNotFoundError, PermissionError):
        path.unlink()


def _listed(folder: Path) -> list[tuple[Path, Member]]:
    with suppress(FileNotFoundError):
        return [(path, member) for path in (folder / _FOLDER).iterdir() if (member := _read(path))]
    return []


def _read(path: Path) -> Member | None:
    """Read a locked file's record, or else that of an earlier release, which starts at the first byte."""
    return read_record(path, Member, LOCKED_BYTES) or read_record(path, Member)
