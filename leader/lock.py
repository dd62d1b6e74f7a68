"""A lock on a file, which the kernel releases when its holder dies."""

import os
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from leader.records import overwrite
from leader.stamp import STAMP_OFFSET, Stamp


class KernelLock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None
        self._lock = FileLock(
            path,
            mode=0o600,
            thread_local=False,
            fallback_to_soft=False,
            preserve_lock_file=True,
            on_acquired=self._keep_descriptor,
        )

    def _keep_descriptor(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def try_acquire(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def is_held(self) -> bool:
        """Tell whether this process holds the lock on the file that is at the path now.

        Once the file is deleted or replaced it does not, since another process can lock the new one.
        """
        try:
            return self._descriptor is not None and os.path.samestat(os.fstat(self._descriptor), self._path.stat())
        except FileNotFoundError:
            return False

    def write_stamp(self, stamp: Stamp | None) -> None:
        """Write the holder's identity into the lock file, or clear it."""
        if self._descriptor is not None:
            overwrite(self._descriptor, b"\n" * STAMP_OFFSET + (msgspec.json.encode(stamp) if stamp else b""))

    def release(self) -> None:
        self._descriptor = None
        self._lock.release(force=True)
