"""One memory file in the database: a note for each entry, and each version as a list of entry keys."""

import os
import zlib
from collections.abc import Sequence
from functools import lru_cache
from sqlite3 import Connection
from typing import NamedTuple

from indexer.claude_memory import tables
from indexer.claude_memory.earlier_forms import earlier_forms
from indexer.claude_memory.parser import CACHE_SIZE, MAX_ENTRIES, FileEntry, entries_of, identity, line_checksums
from indexer.claude_memory.tables import EntryLayout
from indexer.claude_memory.timeline import FileVersion
from logs import clock, limits, origins
from logs.db import memory_log
from logs.errors import BadInput
from logs.memory import Memory, derived_id, subject_of
from logs.privacy.redaction import MARK, Redactor


class IdentifiedEntry(NamedTuple):
    """A redacted entry with the id of its note."""

    id: str
    entry: FileEntry
    is_redacted: bool


class TrackedFile:
    def __init__(self, db: Connection, path: str, redactor: Redactor) -> None:
        """Start to track the file if it is new, and mark it as waiting to be reconciled."""
        self._db, self._redactor = db, redactor
        self.path = path
        self.key = tables.track_file(db, path)
        self._layouts = tables.layouts_by_note(db, self.key)

    def identify_entries(self, raw: str) -> list[IdentifiedEntry]:
        """Return the entries of an unredacted text of this file, redacted, and without those that were forgotten."""
        name, redacted = os.path.basename(self.path), self._redactor.text(raw)
        entries = entries_of(redacted, name)
        if len(entries) > MAX_ENTRIES:
            raise BadInput(f"{self.path} has more than the limit of {MAX_ENTRIES:,} entries")
        raw_texts = {entry.text for entry in entries_of(raw, name)} if redacted != raw else None
        found: dict[str, IdentifiedEntry] = {}
        # An entry keeps its id, and so its tombstone, when new rules redact more or less of it.
        for entry, earlier in zip(entries, earlier_forms(raw, redacted, name, self._redactor), strict=True):
            ids = [entry_id(self.path, text) for text in (entry.text, *earlier)]
            # Entries that earlier rules made alike shared an id. Only the first keeps it.
            free = [key for key in ids if key not in found or entry_id(self.path, found[key].entry.text) == ids[0]]
            known_id = next((key for key in free if key in self._layouts), None)
            if known_id or not any(memory_log.is_forgotten(self._db, key) for key in ids):
                note_id = known_id or ids[0]
                is_redacted = raw_texts is not None and entry.text not in raw_texts
                found.setdefault(note_id, IdentifiedEntry(note_id, entry, is_redacted))
        return list(found.values())

    def store_entries(self, entries: Sequence[IdentifiedEntry], version: FileVersion) -> list[int]:
        """Give each entry a note, and return the entries' keys.

        The earliest version that holds an entry decides the heading and the layout of its note.
        """
        keys = [self.key_of(item) for item in entries]
        updated = []
        for item in entries:
            old = self._layouts[item.id]
            if old.taken_at is None or version.at < old.taken_at:
                checksum = zlib.crc32(repr((item.id, *item.entry, item.is_redacted)).encode())
                self._layouts[item.id] = EntryLayout(old.key, version.at, checksum)
                updated.append(self._layouts[item.id])
                if checksum != old.checksum:
                    self._store_note(old.key, self._note(item, version))
        tables.set_layouts(self._db, updated)
        return keys

    def key_of(self, item: IdentifiedEntry) -> int:
        """Return the number that stands for an entry in versions. Giving a new entry one stores none of its text."""
        if item.id not in self._layouts:
            self._layouts[item.id] = EntryLayout(tables.add_entry(self._db, self.key, item.id), None, None)
        return self._layouts[item.id].key

    def add_version(self, version: FileVersion) -> None:
        tables.add_version(self._db, self.key, version)

    def _store_note(self, key: int, note: Memory) -> None:
        is_new = memory_log.append(self._db, note)
        if not is_new and (stored := memory_log.get(self._db, note.id)):
            note.seq = stored.seq
            memory_log.rewrite(self._db, note)
        tables.set_checksums(self._db, key, line_checksums(note.content))

    def _note(self, item: IdentifiedEntry, version: FileVersion) -> Memory:
        text, heading, description = item.entry
        heading = heading[: limits.LABEL_CHARS]
        file = self._redactor.text(os.fsencode(self.path).decode(errors="backslashreplace"))
        details = {"file": file, "heading": heading, "redacted": item.is_redacted or MARK in text}
        return Memory(
            id=item.id,
            kind="note",
            subject=subject_of(description or identity(text.partition("\n")[0]) or text),
            content=text,
            occurred_at=clock.from_seconds(version.at),
            project=version.project,
            session_id=version.session_id or None,
            thread=version.thread,
            origin=origins.MEMORY_FILE,
            client="claude-code",
            keywords=[title] if (title := subject_of(heading)) else [],
            details={name: value for name, value in details.items() if value},
        )


@lru_cache(CACHE_SIZE)
def entry_id(path: str, text: str) -> str:
    """Return the id of the note for a redacted entry of the file at this real path."""
    return derived_id(origins.MEMORY_FILE, path, identity(text))
