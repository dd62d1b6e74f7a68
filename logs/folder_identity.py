"""Tells a folder from a later one at the same path."""

import os
import struct
import sys
from contextlib import suppress

_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80


def folder_identity(folder: str) -> str:
    """Return a value that stays the same for as long as the folder exists, or "" if there is none.

    The inode number alone will not do: ext4 gives a deleted folder's number to the next one that is made.
    """
    try:
        found = os.stat(folder)
    except (OSError, ValueError):
        return ""
    return f"{found.st_ino} {getattr(found, 'st_birthtime', None) or _linux_birth_time(folder)}"


def lasting_identity(folder: str) -> str:
    """Return `folder_identity` if it has the folder's creation time, so that no other folder can share it, else ""."""
    identity = folder_identity(folder)
    if sys.platform == "win32" and identity:
        # Before Python 3.12, this is the only name for the creation time.
        with suppress(OSError):
            return f"{identity.partition(' ')[0]} {os.stat(folder).st_ctime_ns}"
    return "" if identity.endswith(("None", "(0, 0)")) else identity


def _linux_birth_time(folder: str) -> tuple[int, int] | None:
    """Return the creation time from `statx`, which Python does not offer, if the file system records one."""
    if sys.platform == "linux":
        import ctypes

        buffer = ctypes.create_string_buffer(_STATX_BYTES)
        statx = getattr(ctypes.CDLL(None), "statx", None)
        if statx and statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, buffer) == 0:
            return struct.unpack_from("=qI", buffer, _BTIME_OFFSET)
    return None
