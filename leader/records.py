"""Reads and writes the election's small JSON files."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")

LOCKED_BYTES = 1
"""Windows keeps readers from the first byte of a locked file, so a record in such a file starts after it."""


class ProcessId(msgspec.Struct, frozen=True):
    """A PID with its start time, which describes a process. Earlier releases also judge by it whether one runs."""

    pid: int
    started: float
    since_boot: float

    @classmethod
    def of(cls, pid: int) -> "ProcessId":
        import psutil

        started = psutil.Process(pid).create_time()
        return cls(pid, started, started - psutil.boot_time())

    def status(self) -> str | None:
        """Return the process's status as psutil names it, or None if it cannot be found from here.

        That does not prove that it has ended: it may be in a container, or macOS may have shifted its start time.
        """
        # Imported here, because a search that finds no leader never needs it.
        import psutil

        try:
            process = psutil.Process(self.pid)
            with process.oneshot():
                started, status = process.create_time(), process.status()
        except (psutil.Error, ValueError, OverflowError):
            return None
        # Setting the clock moves the start time on Linux, and the boot time elsewhere.
        same = abs(started - self.started) < 0.005 or abs(started - psutil.boot_time() - self.since_boot) < 0.005
        return status if same and status not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD) else None


def new_nonce() -> str:
    return os.urandom(8).hex()


def read_record(path: Path, kind: type[T], offset: int = 0) -> T | None:
    """Return the record, or None if the file is missing, half written or garbage.

    That is no error, because these records are only hints, and their owners write them again.
    """
    try:
        with open(path, "rb", buffering=0) as file:
            file.seek(offset)
            return msgspec.json.decode(file.read(65536), type=kind)
    except (OSError, ValueError):
        return None


def overwrite(descriptor: int, data: bytes) -> None:
    """Write in place, so that no reader finds the file empty and a full disk needs no new block."""
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.write(descriptor, data.ljust(1024))
    os.ftruncate(descriptor, max(len(data), 1024))


def write_record(path: Path, record: object) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        overwrite(descriptor, msgspec.json.encode(record))
    finally:
        os.close(descriptor)
