"""Tells cheaply whether a file has changed."""

import os
from typing import NamedTuple


class FileSignature(NamedTuple):
    size: int
    mtime_ns: int
    ctime_ns: int
    """Catches an edit that restores the modification time."""
    inode: int


def file_signature(path: str | os.PathLike[str], *, follow_links: bool = True) -> FileSignature | None:
    """Return a value that changes whenever the file does, or None if there is no such file."""
    try:
        found = os.stat(path, follow_symlinks=follow_links)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return FileSignature(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)
