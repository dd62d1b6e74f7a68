"""Reads the whole keyword index, as of one database snapshot.

A memory's place in every array is its `seq`. Notes still in the inbox take the places after the last one.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

import msgspec
import numpy as np
from numpy.typing import NDArray
from whoosh.index import EmptyIndexError
from whoosh.support.levenshtein import distance

from indexer.index import manifest
from indexer.index.languages import LANGUAGE_PREFIX
from indexer.index.part import Part
from indexer.index.postings import COLUMNS, InvertedIndex
from indexer.index.tables import PartRecord, live_parts
from logs.db import memory_log
from logs.memory import Memory

DIRECT_LIMIT = 3000
"""How many memories that the index lacks are searched directly."""


class IndexView:
    def __init__(self, index: Path) -> None:
        self.columns = np.zeros(1, COLUMNS)
        self.uncommitted: dict[int, Memory] = {}
        """The notes that are still in the inbox, by place."""
        self.unsearched = 0
        """How many memories are neither in a part nor within `DIRECT_LIMIT`."""
        self.has_missing_parts = False
        self.generation = 0
        """Rises whenever `columns` changes."""
        self._index = index
        self._languages: list[str] | None = None
        self._open: dict[tuple[PartRecord, object], Part] = {}
        self._direct: dict[object, InvertedIndex] = {}
        self._readers: list[Part | InvertedIndex] = []

    def refresh(self, db: Connection, inbox_notes: Sequence[Memory]) -> None:
        """Open the parts that are live in this snapshot, and index in memory what they lack."""
        last = memory_log.last_seq(db)
        parts = self._open_parts(live_parts(db))
        direct = self._invert_gaps(db, parts, last)
        self.uncommitted = {
            seq: msgspec.structs.replace(note, seq=seq)
            for seq, note in enumerate(inbox_notes[-DIRECT_LIMIT:], start=last + 1)
        }
        self.unsearched += len(inbox_notes) - len(self.uncommitted)
        if self.uncommitted:
            key = (last, *(note.id for note in self.uncommitted.values()))
            direct[key] = self._direct.get(key) or InvertedIndex(
                self.uncommitted.values(), last + 1, last + len(self.uncommitted)
            )
        self._direct = direct
        readers: list[Part | InvertedIndex] = [*parts, *direct.values()]
        size = last + len(self.uncommitted) + 1
        if readers != self._readers or size != len(self.columns):
            self._readers, self.columns = readers, np.zeros(size, COLUMNS)
            for reader in readers:
                self.columns[reader.first : reader.first + len(reader.columns)] = reader.columns
            self.generation += 1
            self._languages = None

    def close(self) -> None:
        """Close the parts' files. The next `refresh` opens them again."""
        for part in self._open.values():
            part.close()
        self._open, self._readers = {}, []

    def postings(self, term: str) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Return the places of the memories that have a term, and how often each has it."""
        found = [(reader.first, postings) for reader in self._readers if (postings := reader.postings(term))]
        if not found:
            return np.zeros(0, np.intp), np.zeros(0, np.float32)
        places = np.concatenate([documents.astype(np.intp) + first for first, (documents, _) in found])
        return places, np.concatenate([counts for _, (_, counts) in found]).astype(np.float32)

    def languages(self) -> list[str]:
        """Return the languages other than English that some memory is in."""
        if self._languages is None:
            self._languages = sorted(term.removeprefix(LANGUAGE_PREFIX) for term in self.starting_with(LANGUAGE_PREFIX))
        return self._languages

    def starting_with(self, prefix: str) -> set[str]:
        return {term for reader in self._readers for term in reader.starting_with(prefix)}

    def near(self, word: str, edits: int) -> list[str]:
        """Return the known terms that start like `word` and are within a few edits of it, nearest first."""
        candidates = self.starting_with(word[:2]) | self.starting_with(word[0] + word[2] + word[1])
        candidates |= self.starting_with(word[0] + word[2:4])
        letters = set(word)
        scored = [
            (distance(word, term, limit=edits), term)
            for term in candidates
            if abs(len(term) - len(word)) <= edits and len(letters.symmetric_difference(term)) <= 2 * edits
        ]
        return [term for cost, term in sorted(scored) if cost <= edits]

    def _open_parts(self, records: list[PartRecord]) -> list[Part]:
        before, self._open = self._open, {}
        for record in records:
            key = (record, manifest.signature(self._index / record.name))
            if key in before:
                self._open[key] = before.pop(key)
            elif manifest.is_readable(self._index, record):
                # The leader may have merged it away since the snapshot began.
                with suppress(OSError, EmptyIndexError):
                    self._open[key] = Part(self._index, record)
        for part in before.values():
            part.close()
        self.has_missing_parts = len(self._open) < len(records)
        return list(self._open.values())

    def _invert_gaps(self, db: Connection, parts: list[Part], last: int) -> dict[object, InvertedIndex]:
        """Index in memory, newest first, the memories that no readable part covers."""
        starts = [1, *(part.first + len(part.columns) for part in parts)]
        ends = [*(part.first - 1 for part in parts), last]
        direct: dict[object, InvertedIndex] = {}
        allowed, self.unsearched = DIRECT_LIMIT, 0
        for start, end in reversed(list(zip(starts, ends, strict=True))):
            first = max(start, end - allowed + 1)
            self.unsearched += first - start
            allowed -= end - first + 1
            if first <= end:
                memories = memory_log.for_indexing(db, first, end)
                direct[first, end] = self._direct.get((first, end)) or InvertedIndex(memories, first, end)
        return direct
