"""A small file that says what a lane is working on, so that the next leader knows what ended this one."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from weakref import WeakSet

from logs.in_use import remove_file

NO_POSITION = -1

_HEADER = struct.Struct("<qI")
_FILE_BYTES = 8192


class InterruptedItem(NamedTuple):
    item: bytes
    position: int


class CrashMarker:
    """The file is mapped, so that noting each line of a transcript costs no system call. Used by one thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._map: mmap.mmap | None = None
        self._length = 0
        self.position = NO_POSITION

    def left_behind(self) -> InterruptedItem | None:
        """Return what the last leader was working on when it died, if anything. Call this before `working_on`."""
        if not self._path.exists() or len(data := self._path.read_bytes()) != _FILE_BYTES:
            return None
        position, length = _HEADER.unpack_from(data)
        return InterruptedItem(data[_HEADER.size : _HEADER.size + length], position) if length else None

    def reset(self) -> None:
        """Start a new file, which a former leader that still runs cannot write to."""
        self._path.parent.mkdir(exist_ok=True)
        remove_file(self._path)
        with self._path.open("w+b", buffering=0) as file:
            # Written in full, because touching a mapped page that a full disk cannot supply kills the process.
            while (missing := _FILE_BYTES - file.tell()) > 0:
                file.write(bytes(missing))
            self._map = mmap.mmap(file.fileno(), _FILE_BYTES)
        _mapped.add(self)

    def detach(self) -> None:
        """Let go of the file, since Windows cannot delete one that is mapped. The lane may go on noting its work."""
        self._map = mmap.mmap(-1, _FILE_BYTES)

    @contextmanager
    def working_on(self, item: bytes) -> Iterator[None]:
        if self._map is None:
            self.reset()
        assert self._map is not None
        item = item[: _FILE_BYTES - _HEADER.size]
        self._length = len(item)
        self._map[_HEADER.size : _HEADER.size + len(item)] = item
        self.move_to(NO_POSITION)
        try:
            yield
        finally:
            # The item may be the path of a session that is later forgotten.
            self._map[: _HEADER.size + len(item)] = bytes(_HEADER.size + len(item))

    def move_to(self, position: int) -> None:
        """Note the place within the item that is being worked on."""
        assert self._map is not None
        self.position = position
        _HEADER.pack_into(self._map, 0, position, self._length)


_mapped: WeakSet[CrashMarker] = WeakSet()


def remove_markers(folder: Path) -> None:
    """Delete every marker, so that the next leader blames nothing for this one's end."""
    for marker in list(_mapped):
        marker.detach()
    for path in folder.glob("*"):
        remove_file(path)
