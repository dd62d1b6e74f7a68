"""One immutable part of the keyword index: a one-segment Whoosh index and its columns, in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from whoosh.filedb.filestore import FileStorage

from indexer.index import manifest
from indexer.index.codec import FIELD, SCHEMA, ArrayWriter, drop_copies, postings_in
from indexer.index.manifest import PartRecord
from indexer.index.postings import Inversion, Postings

_COLUMNS_FILE = "columns.npy"


def write_part(index: Path, inversion: Inversion) -> PartRecord:
    """Nothing is fsynced: after a power cut the checksum fails, and the part is built again."""
    last = inversion.first + len(inversion.columns) - 1
    folder = index / f"{inversion.first}-{last}-{os.urandom(4).hex()}"
    folder.mkdir(parents=True)
    ArrayWriter(FileStorage(str(folder)).create_index(SCHEMA), inversion).commit(merge=False)
    np.save(folder / _COLUMNS_FILE, inversion.columns)
    return PartRecord(inversion.first, last, folder.name, manifest.checksum(folder), manifest.FORMAT, inversion.chars)


class Part:
    def __init__(self, index: Path, entry: PartRecord) -> None:
        self.first = entry.first
        folder = index / entry.name
        self.columns = np.load(folder / _COLUMNS_FILE)
        # Mapped, and a mapped file that is truncated kills its reader: check the signature before each use.
        storage = FileStorage(str(folder), readonly=True)
        self._reader = storage.open_index(schema=SCHEMA).reader()
        drop_copies(self._reader)

    def postings(self, term: str) -> Postings | None:
        return postings_in(self._reader, term)

    def starting_with(self, prefix: str) -> Iterator[str]:
        return (term.decode() for term in self._reader.expand_prefix(FIELD, prefix))

    def close(self) -> None:
        self._reader.close()
