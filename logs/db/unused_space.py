"""Overwrites the unused space in the database's pages with zeros.

`secure_delete` zeroes a row where it is deleted. But when SQLite moves rows between pages, it can leave a copy
in the unused middle of the page that they left, and that copy outlives the row. `VACUUM` would remove it, but
needs free disk of twice the database's size. SQLite never reads that space, so it is zeroed here in place.
The layouts are those of "Database File Format" in SQLite's documentation.
"""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from logs.durable import sync_file

_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the first byte of a b-tree page. Every other page starts with a page number."""
# From this page number on, its first byte could pass for that of a b-tree page.
_MOST_PAGES = 2 << 24
_CELLS = struct.Struct(">3xHH")
_WAL_HEADER = struct.Struct(">16x8s8x")
_FRAME_HEADER = struct.Struct(">II8s8x")


class UnusedSpace:
    """Tracks which pages were written since they were last cleared, so that clearing costs only those."""

    def __init__(self, database: Path, page_size: int) -> None:
        self._database, self._page_size = database, page_size
        self._descriptor: int | None = None
        self._written: set[int] | None = None
        """None while any page may hold remains."""
        self._wal_salt, self._wal_offset = b"", 0

    def assume_all_written(self) -> None:
        self._written = None

    def note_commit(self) -> None:
        """Add the pages of the latest commit, which the WAL lists. Call this after every commit."""
        # If the WAL cannot be read, nothing is known any more.
        written, self._written = self._written, None
        if written is not None:
            written.update(self._new_wal_pages())
            self._written = written

    def clear(self) -> None:
        """Zero the unused space. The caller holds the write lock with the WAL empty, so nobody else writes the file."""
        if self._descriptor is None:
            # Never closed: closing any descriptor of a file drops all of this process's POSIX locks on it.
            self._descriptor = os.open(self._database, os.O_RDWR | getattr(os, "O_BINARY", 0))
        count = os.fstat(self._descriptor).st_size // self._page_size
        if count >= _MOST_PAGES:
            raise OSError(f"{self._database} is too large to be cleared in place")
        # Page 1 holds the schema alone.
        pages = range(2, count + 1) if self._written is None else sorted(self._written - {1})
        self._clear_pages(self._descriptor, (number for number in pages if number <= count))
        sync_file(self._descriptor)
        self._written = set()

    def _clear_pages(self, descriptor: int, numbers: Iterable[int]) -> None:
        with open(descriptor, "r+b", buffering=1 << 16, closefd=False) as file:
            for number in numbers:
                offset = file.seek((number - 1) * self._page_size)
                page = file.read(self._page_size)
                if page[0] not in _HEADER_BYTES:
                    continue
                cells, content_start = _CELLS.unpack_from(page)
                start, end = _HEADER_BYTES[page[0]] + 2 * cells, content_start or 65536
                if start < end <= len(page) and page.count(0, start, end) < end - start:
                    file.seek(offset + start)
                    file.write(bytes(end - start))

    def _new_wal_pages(self) -> set[int]:
        pages: set[int] = set()
        with open(f"{self._database}-wal", "rb", buffering=0) as wal:
            if len(header := wal.read(_WAL_HEADER.size)) < _WAL_HEADER.size:
                return pages
            # The salt changes whenever the WAL starts again from its beginning.
            if (salt := _WAL_HEADER.unpack(header)[0]) != self._wal_salt:
                self._wal_salt, self._wal_offset = salt, _WAL_HEADER.size
            offset = wal.seek(self._wal_offset)
            while len(frame := wal.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
                page, is_commit, frame_salt = _FRAME_HEADER.unpack(frame)
                if frame_salt != salt:
                    break
                pages.add(page)
                offset = wal.seek(offset + _FRAME_HEADER.size + self._page_size)
                # Frames after the last commit were rolled back, and the next commit is written over them.
                if is_commit:
                    self._wal_offset = offset
        return pages
