"""Takes text out of the copies of a damaged database, which `doctor`'s repair leaves in the store.

A copy may hold the only trace of notes that the repair lost, and SQLite cannot open it. So text is overwritten
with as many bytes, and whatever else could be recovered from the copy still can be. The page layouts are those of
"Database File Format" in SQLite's documentation.
"""

import mmap
import re
import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from logs.memory import KINDS, Memory
from logs.store import Store

FOLDER_PREFIX = "damaged."

_PAGE_BYTES = 4096
_WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_TABLE_LEAF, _INDEX_PAGES = 13, (2, 10)
# A row of `memories` starts with its id, kind and date. An id in any other place is only a link to that row.
_ROW_START = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=(?:%b)\d{4}-)" % "|".join(KINDS).encode())
# A shorter text also occurs by chance, in other notes.
_SHORTEST_TEXT = 12
_ANCHOR_BYTES, _ANCHOR_STEP = 24, 1000
# A row of more bytes goes on in other pages, which only its text can identify.
_LOCAL_BYTES = 2000
# Looking for a text is a pass over the copy. With more memories than this, short ones are found by id alone.
_MOST_SEARCHED = 20
_BLOCK_BYTES, _OVERLAP_BYTES = 1 << 23, 1 << 12


def folders(store: Store) -> list[Path]:
    return sorted(path for path in store.home.glob(f"{FOLDER_PREFIX}*") if path.is_dir())


def holds(folder: Path, text: str) -> bool:
    return any(data.find(text.encode(errors="replace")) >= 0 for _, data in _mapped_files([folder]))


def erase(store: Store, memories: Collection[Memory], matching: str | None) -> None:
    """Overwrite these memories, and each occurrence of the text `matching`, in every copy."""
    by_id = {memory.id.encode(): memory for memory in memories}
    for path, data in _mapped_files(folders(store)):
        pages = _page_starts(path, len(data))
        rows = [(found.start(), by_id[found[0]]) for found in _ROW_START.finditer(data) if found[0] in by_id]
        for start, _ in rows:
            _blank(data, start, _end_of_row(data, start, pages))
        long_ones = [memory for _, memory in rows if len(memory.content.encode()) > _LOCAL_BYTES]
        searched = memories if len(memories) <= _MOST_SEARCHED else long_ones
        for text in {memory.content.encode() for memory in searched}:
            _blank_text(data, text)
        if rows:
            # Indexes and session labels repeat parts of a row. They can all be made again.
            for start in pages:
                if data[start] in _INDEX_PAGES:
                    _blank(data, start, min(start + _PAGE_BYTES, len(data)))
    if matching:
        overwrite_matches(store, ["(?i)" + r"\s+".join(map(re.escape, matching.split()))])


def overwrite_matches(store: Store, patterns: Sequence[str]) -> None:
    """Overwrite each match of these regular expressions in every copy."""
    for _, data in _mapped_files(folders(store) if patterns else ()):
        for offset in range(0, len(data), _BLOCK_BYTES):
            block = data[offset : offset + _BLOCK_BYTES + _OVERLAP_BYTES]
            text = block.decode(errors="surrogateescape")
            for pattern in patterns:
                text = re.sub(pattern, lambda found: "*" * len(found[0].encode(errors="surrogateescape")), text)
            if (clean := text.encode(errors="surrogateescape")) != block:
                data[offset : offset + len(block)] = clean


def _mapped_files(copies: Sequence[Path]) -> Iterator[tuple[Path, mmap.mmap]]:
    for path in (path for folder in copies for path in folder.rglob("*")):
        if path.is_file() and not path.is_symlink() and path.stat().st_size:
            with _mapped(path) as data:
                yield path, data


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        yield data
        data.flush()


def _page_starts(path: Path, size: int) -> range:
    if path.name.endswith("-wal"):
        return range(_WAL_HEADER_BYTES + _FRAME_HEADER_BYTES, size, _FRAME_HEADER_BYTES + _PAGE_BYTES)
    return range(0, size, _PAGE_BYTES)


def _end_of_row(data: mmap.mmap, start: int, pages: range) -> int:
    """Return where the next row of the page begins, or else where the page ends."""
    page = pages[max(start - pages.start, 0) // pages.step]
    end = min(page + _PAGE_BYTES, len(data))
    if data[page] != _TABLE_LEAF or page + _PAGE_BYTES > len(data):
        return end
    count = min(struct.unpack_from(">H", data, page + 3)[0], (_PAGE_BYTES - 8) // 2)
    row_starts = (page + offset for offset in struct.unpack_from(f">{count}H", data, page + 8))
    return min((other for other in row_starts if start < other < end), default=end)


def _blank_text(data: mmap.mmap, text: bytes) -> None:
    """Overwrite a text wherever it is, also in pieces: each piece is found by an anchor, and followed both ways."""
    if len(text) < _SHORTEST_TEXT:
        return
    last = max(len(text) - _ANCHOR_BYTES, 0)
    for place in {*range(0, last, _ANCHOR_STEP), last}:
        anchor, at = text[place : place + _ANCHOR_BYTES], -1
        while (at := data.find(anchor, at + 1)) >= 0:
            before = _common_length(data[max(at - place, at - _PAGE_BYTES, 0) : at][::-1], text[:place][::-1])
            after = _common_length(data[at : at + _PAGE_BYTES], text[place:])
            # Another note can begin or end with the same few words.
            if before + after >= min(len(text), 4 * _ANCHOR_BYTES) or len(text) > _LOCAL_BYTES:
                _blank(data, at - before, at + after)


def _common_length(one: bytes, other: bytes) -> int:
    differences = (at for at, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differences, min(len(one), len(other)))


def _blank(data: mmap.mmap, start: int, end: int) -> None:
    data[start:end] = bytes(end - start)
