"""A lock on a file, which the kernel releases when its holder dies."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from leader.probe import is_locked
from leader.records import LOCKED_BYTES, overwrite

_PROBE_PATIENCE_SECONDS = 1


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
        """Take the lock, unless another process holds it. One that is only probing it does not count."""
        if self._acquire(0):
            return True
        if is_locked(self._path):
            return False
        if self._acquire(_PROBE_PATIENCE_SECONDS):
            return True
        if not is_locked(self._path):
            # A process was suspended in the middle of a probe, and would block every leader until it resumes.
            with suppress(FileNotFoundError, PermissionError):
                self._path.unlink()
        return self._acquire(0)

    def _acquire(self, seconds: float) -> bool:
        try:
            self._lock.acquire(timeout=seconds, poll_interval=0.01)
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

    def write(self, record: msgspec.Struct | None) -> None:
        """Write a description of the holder into the locked file, or clear it."""
        if self._descriptor is not None:
            overwrite(self._descriptor, b"\n" * LOCKED_BYTES + (msgspec.json.encode(record) if record else b""))

    def release(self) -> None:
        self._descriptor = None
        self._lock.release(force=True)
