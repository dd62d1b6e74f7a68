"""Asks the kernel whether a file is locked. The answer means the same on every system and in every container.

This does not import filelock, which would slow every command that only wants to know who leads.
"""

import os
import sys
from pathlib import Path


def is_locked(path: Path) -> bool:
    """Tell whether a process holds the exclusive lock on a file.

    The test takes a shared lock for an instant, so that two processes that test at once do not see each other.
    """
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _can_share(descriptor)
    finally:
        os.close(descriptor)


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _KERNEL = ctypes.WinDLL("kernel32")
    _FAIL_IMMEDIATELY = 1

    def _can_share(descriptor: int) -> bool:
        # filelock locks the first byte. An OVERLAPPED structure of zeros gives that offset.
        handle, first_byte = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), (ctypes.c_uint64 * 4)()
        if not _KERNEL.LockFileEx(handle, _FAIL_IMMEDIATELY, 0, 1, 0, first_byte):
            return False
        _KERNEL.UnlockFileEx(handle, 0, 1, 0, first_byte)
        return True

else:
    import fcntl

    def _can_share(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            # Any other error means a file system without locks, on which nobody holds one.
            return not isinstance(error, BlockingIOError | PermissionError)
        # Closing alone would leave the lock to a child that another thread has just forked.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        return True
