"""The one routine for writes that must survive a crash."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from logs.in_use import when_free

TEMPORARY_SUFFIX = ".tmp"


def write_durably(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file's content. Afterwards `path` holds all of `data` on disk; on any failure it is as it was."""
    with atomic_file(path, mode) as file:
        file.write(data)


@contextmanager
def atomic_file(path: Path, mode: int = 0o600, *, sync: bool = True) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` when the block ends without an error.

    A link at `path` is replaced, and not followed. Without `sync`, a power cut can still lose the file.
    """
    temporary = path.with_name(f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if sync:
                file.flush()
                sync_file(file.fileno())
        when_free(lambda: _rename(temporary, path))
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    if sync:
        sync_folder(path.parent)


def sync_file(descriptor: int) -> None:
    """Return once what was written to a file is on the disk. On macOS, `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # Network volumes do not offer it.
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def _rename(source: Path, target: Path) -> None:
    """Rename a file over another. Windows cannot sync a folder, so there the rename itself waits for the disk."""
    if sys.platform == "win32":
        import ctypes

        replace_existing, write_through = 1, 8
        move = ctypes.WinDLL("kernel32", use_last_error=True).MoveFileExW
        if not move(str(source), str(target), replace_existing | write_through):
            code = ctypes.get_last_error()
            raise OSError(None, ctypes.FormatError(code), str(target), code)
    else:
        os.replace(source, target)
