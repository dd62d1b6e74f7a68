"""Checks the files of an index part against the database's record of it."""

import os
import zlib
from pathlib import Path

from indexer.index.tables import PartRecord

# Raise this with any change to analysis, columns or codec: every part is then built again.
FORMAT = 2
# Raise this to FORMAT with any change to columns or codec.
_OLDEST_READABLE = 1


def signature(folder: Path) -> tuple[tuple[str, int, int], ...]:
    """Return a value that is cheap to take and changes when a part's files do. It is empty if they are gone."""
    try:
        with os.scandir(folder) as files:
            return tuple(sorted((file.name, (s := file.stat()).st_size, s.st_mtime_ns) for file in files))
    except OSError:
        return ()


def checksum(folder: Path) -> int:
    total = 0
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                total = zlib.crc32(block, total)
    return total


def is_readable(index: Path, part: PartRecord) -> bool:
    """Tell whether a part can be searched. One of an earlier format can, a little less well, until it is rebuilt."""
    try:
        return _OLDEST_READABLE <= part.format <= FORMAT and checksum(index / part.name) == part.checksum
    except OSError:
        return False


def is_up_to_date(index: Path, part: PartRecord) -> bool:
    """Tell whether a part is undamaged and of the current format."""
    return part.format == FORMAT and is_readable(index, part)
