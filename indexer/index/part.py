"""One immutable part of the keyword index: a one-segment Whoosh index and its columns, in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from whoosh.filedb.filestore import FileStorage
from whoosh.filedb.structfile import BufferFile

from indexer.index import manifest
from indexer.index.codec import FIELD, SCHEMA, ArrayWriter, drop_copies, postings_in
from indexer.index.postings import InvertedIndex, Postings
from indexer.index.tables import PartRecord
from logs.in_use import BLOCKS_REMOVAL

_COLUMNS_FILE = "columns.npy"


def write_part(index: Path, inverted: InvertedIndex) -> PartRecord:
    """Write a part to a new folder, and return its record.

    Nothing is fsynced: after a power cut the checksum fails, and the part is built again.
    """
    last = inverted.first + len(inverted.columns) - 1
    folder = index / f"{inverted.first}-{last}-{os.urandom(4).hex()}"
    folder.mkdir(parents=True)
    ArrayWriter(FileStorage(str(folder)).create_index(SCHEMA), inverted).commit(merge=False)
    np.save(folder / _COLUMNS_FILE, inverted.columns)
    return PartRecord(inverted.first, last, folder.name, manifest.checksum(folder), manifest.FORMAT, inverted.chars)


class _LoadedFile(BufferFile):
    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(data, name)
        self._data = memoryview(data)

    def subset(self, position: int, length: int, name: str | None = None) -> BufferFile:
        return BufferFile(self._data[position : position + length], name)


class _LoadedStorage(FileStorage):
    """Reads each file into memory and closes it, so that an idle window does not keep the leader from erasing it."""

    def __init__(self, path: str, *, readonly: bool) -> None:
        super().__init__(path, supports_mmap=False, readonly=readonly)

    def open_file(self, name: str, *_: object, **__: object) -> BufferFile:
        return _LoadedFile(Path(self.folder, name).read_bytes(), name)


class Part:
    """A part that is open for reading."""

    def __init__(self, index: Path, record: PartRecord) -> None:
        self.first = record.first
        folder = index / record.name
        self.columns = np.load(folder / _COLUMNS_FILE)
        # Mapped, and a mapped file that is truncated kills its reader: check the signature before each use.
        storage = (_LoadedStorage if BLOCKS_REMOVAL else FileStorage)(str(folder), readonly=True)
        self._reader = storage.open_index(schema=SCHEMA).reader()
        drop_copies(self._reader)

    def postings(self, term: str) -> Postings | None:
        return postings_in(self._reader, term)

    def starting_with(self, prefix: str) -> Iterator[str]:
        return (term.decode() for term in self._reader.expand_prefix(FIELD, prefix))

    def close(self) -> None:
        self._reader.close()
