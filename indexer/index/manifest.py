"""The database's list of live index parts. It commits with the epoch check, so it cannot be written twice."""

import os
import zlib
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

# Raise this with any change to analysis, columns or codec: every part is then built again.
FORMAT = 2
# Raise this to FORMAT with any change to columns or codec.
_OLDEST_READABLE = 1


class PartRecord(NamedTuple):
    first: int
    last: int
    name: str
    checksum: int
    format: int
    chars: int


def entries(db: Connection) -> list[PartRecord]:
    return [PartRecord(*row) for row in db.execute("SELECT * FROM index_parts ORDER BY first")]


def high_water(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(last), 0) FROM index_parts").fetchone()[0])


def replace(db: Connection, entry: PartRecord) -> None:
    db.execute("DELETE FROM index_parts WHERE first BETWEEN ? AND ?", (entry.first, entry.last))
    db.execute("INSERT INTO index_parts VALUES (?, ?, ?, ?, ?, ?)", entry)


def signature(folder: Path) -> tuple[tuple[str, int, int], ...]:
    """Cheap to take, and changes when a part's files do. Empty if they are gone."""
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


def is_readable(index: Path, entry: PartRecord) -> bool:
    """Tell whether a part can be searched. One of an earlier format can, a little less well, until it is rebuilt."""
    try:
        return _OLDEST_READABLE <= entry.format <= FORMAT and checksum(index / entry.name) == entry.checksum
    except OSError:
        return False


def is_sound(index: Path, entry: PartRecord) -> bool:
    return entry.format == FORMAT and is_readable(index, entry)
