"""One memory file in the database: a note for each entry, and each version as a list of entries."""

import json
import os
import zlib
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from indexer.claude_memory.earlier_forms import earlier_forms
from indexer.claude_memory.parser import FILE_ENTRIES, REMEMBERED, Entry, entries_of, identity, marks_of
from indexer.claude_memory.timeline import Version
from logs import clock, limits, origins
from logs.db import memory_log
from logs.errors import BadInput
from logs.memory import Memory, derived_id, subject_of
from logs.privacy.redaction import MARK, Redactor


class Listed(NamedTuple):
    id: str
    entry: Entry
    is_redacted: bool


class Ledger:
    def __init__(self, db: Connection, path: str, redactor: Redactor) -> None:
        self._db, self._path, self._redactor = db, path, redactor
        place = (os.fsencode(os.path.dirname(path)), os.fsencode(path))
        db.execute(
            "INSERT INTO claude_files (folder, path) VALUES (?, ?) ON CONFLICT DO UPDATE SET unsettled = 1", place
        )
        (self.key,) = db.execute("SELECT key FROM claude_files WHERE path = ?", place[1:]).fetchone()
        self._known: dict[str, tuple[int, float | None, int | None]] = {
            note_id: (key, labelled_at, label)
            for note_id, key, labelled_at, label in db.execute(
                "SELECT id, key, labelled_at, label FROM claude_entries WHERE file = ?", (self.key,)
            )
        }

    def listed(self, raw: str) -> list[Listed]:
        """The text's entries, redacted, less those that were forgotten."""
        name, clean = os.path.basename(self._path), self._redactor.text(raw)
        if len(entries := entries_of(clean, name)) > FILE_ENTRIES:
            raise BadInput(f"{self._path} has more than the limit of {FILE_ENTRIES:,} entries")
        untouched = {entry.text for entry in entries_of(raw, name)} if clean != raw else None
        found: dict[str, Listed] = {}
        # An entry keeps its id, and so its tombstone, when new rules redact more or less of it.
        for entry, earlier in zip(entries, earlier_forms(raw, clean, name, self._redactor), strict=True):
            ids = [_id_of(self._path, text) for text in (entry.text, *earlier)]
            # Entries that earlier rules made alike shared an id. Only the first keeps it.
            free = [each for each in ids if each not in found or _id_of(self._path, found[each].entry.text) == ids[0]]
            known = next((note_id for note_id in free if note_id in self._known), None)
            if known or not any(memory_log.is_forgotten(self._db, note_id) for note_id in ids):
                is_redacted = untouched is not None and entry.text not in untouched
                found.setdefault(known or ids[0], Listed(known or ids[0], entry, is_redacted))
        return list(found.values())

    def keep(self, listed: Sequence[Listed], version: Version) -> list[int]:
        """Gives each entry a note. The earliest version to hold an entry decides its heading and layout."""
        keys, earlier = list(map(self.number, listed)), []
        for key, item in zip(keys, listed, strict=True):
            _, labelled_at, label = self._known[item.id]
            if labelled_at is None or version.at < labelled_at:
                self._known[item.id] = (key, version.at, own := zlib.crc32(repr(item).encode()))
                earlier.append((version.at, own, key))
                if own != label:
                    self._store(key, self._note(item, version))
        self._db.executemany("UPDATE claude_entries SET labelled_at = ?, label = ? WHERE key = ?", earlier)
        return keys

    def number(self, item: Listed) -> int:
        """Its number in versions. That alone stores none of its text."""
        if item.id not in self._known:
            query = "INSERT INTO claude_entries (file, id, marks) VALUES (?, ?, '[]')"
            self._known[item.id] = (self._db.execute(query, (self.key, item.id)).lastrowid or 0, None, None)
        return self._known[item.id][0]

    def add(self, version: Version) -> None:
        row = (self.key, version.call or os.urandom(8).hex(), version.session_id, msgspec.json.encode(version).decode())
        self._db.execute("INSERT OR IGNORE INTO claude_versions VALUES (?, ?, ?, ?)", row)

    def versions(self) -> list[Version]:
        rows = self._db.execute("SELECT version FROM claude_versions WHERE file = ? ORDER BY rowid", (self.key,))
        return [msgspec.json.decode(text, type=Version) for (text,) in rows]

    def last_found(self) -> list[int] | None:
        query = "SELECT version FROM claude_versions WHERE file = ? AND session_id = '' ORDER BY rowid DESC LIMIT 1"
        row = self._db.execute(query, (self.key,)).fetchone()
        return msgspec.json.decode(row[0], type=Version).after if row else None

    def _store(self, key: int, note: Memory) -> None:
        if not memory_log.append(self._db, note) and (kept := memory_log.get(self._db, note.id)):
            note.seq = kept.seq
            memory_log.rewrite(self._db, note)
        self._db.execute("UPDATE claude_entries SET marks = ? WHERE key = ?", (json.dumps(marks_of(note.content)), key))

    def _note(self, item: Listed, version: Version) -> Memory:
        text, heading, description = item.entry
        heading = heading[: limits.LABEL_CHARS]
        file = self._redactor.text(os.fsencode(self._path).decode(errors="backslashreplace"))
        details = {"file": file, "heading": heading, "redacted": item.is_redacted or MARK in text}
        return Memory(
            id=item.id,
            kind="note",
            subject=subject_of(description or identity(text.partition("\n")[0]) or text),
            content=text,
            occurred_at=moment(version.at),
            project=version.project,
            session_id=version.session_id or None,
            thread=version.thread,
            origin=origins.MEMORY_FILE,
            client="claude-code",
            keywords=[title] if (title := subject_of(heading)) else [],
            details={name: value for name, value in details.items() if value},
        )


@lru_cache(REMEMBERED)
def _id_of(path: str, text: str) -> str:
    return derived_id(origins.MEMORY_FILE, path, identity(text))


def moment(at: float) -> str:
    return clock.written(datetime.fromtimestamp(at, UTC))
