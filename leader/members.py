"""The list of the windows, commands and daemons that could lead, and their order of precedence."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

from leader.records import ProcessId, read_record, write_record
from leader.stamp import Mode

_FOLDER = "members"


class Member(ProcessId, frozen=True):
    mode: Mode
    version: str
    project: str
    joined: float


def join(folder: Path, mode: Mode, version: str, project: str = "") -> None:
    """Add this process to the list."""
    me = ProcessId.of(os.getpid())
    (folder / _FOLDER).mkdir(mode=0o700, exist_ok=True)
    member = Member(me.pid, me.started, me.since_boot, mode, version, project, time.time())
    write_record(folder / _FOLDER / str(me.pid), member)


def leave(folder: Path) -> None:
    (folder / _FOLDER / str(os.getpid())).unlink(missing_ok=True)


def alive(folder: Path) -> list[Member]:
    """Return the members that are still running, in the order in which they joined."""
    return sorted((member for member in _listed(folder) if member.status()), key=lambda member: member.joined)


def prune(folder: Path) -> None:
    """Remove the records of dead members. Clients kill their windows, which then cannot remove their own."""
    for member in _listed(folder):
        if not member.status():
            (folder / _FOLDER / str(member.pid)).unlink(missing_ok=True)


def outranking(folder: Path, mode: Mode, version: str) -> list[Member]:
    """Return the running members that should lead first: those of a later release, then daemons of this one."""
    mine = _rank(mode, version)
    return [
        member
        for member in _listed(folder)
        if _rank(member.mode, member.version) > mine and member.status() not in (None, psutil.STATUS_STOPPED)
    ]


def is_earlier(version: str, than: str) -> bool:
    """Tell whether one release precedes another."""
    return _rank("window", version) < _rank("window", than)


def _rank(mode: Mode, version: str) -> tuple[list[int], bool]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]], mode == "daemon"


def _listed(folder: Path) -> list[Member]:
    with suppress(FileNotFoundError):
        records = (read_record(path, Member) for path in (folder / _FOLDER).iterdir())
        return [member for member in records if member]
    return []
