"""Which notes are in a project's shared folder. Importing, exporting and consolidating must all respect that.

A note's *name* is the id that its file gives it. The note may have another id in this store.
The queries that only sharing needs are in `indexer.sharing.tables`.
"""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from logs import origins
from logs.db import memory_log
from logs.memory import Memory


class SharedNote(NamedTuple):
    id: str
    """The note's id in this store."""
    forgotten: bool


def is_sharing(db: Connection, project: str) -> bool:
    """Tell whether a project writes its notes to a shared folder."""
    return db.execute("SELECT 1 FROM memory_folders WHERE project = ? AND shares", (project,)).fetchone() is not None


def find(db: Connection, project: str, name: str) -> SharedNote | None:
    query = "SELECT id, forgotten FROM shared_notes WHERE project = ? AND name = ?"
    row = db.execute(query, (project, name)).fetchone()
    return SharedNote(row[0], bool(row[1])) if row else None


def shared_name(db: Connection, project: str, memory_id: str) -> str | None:
    """Return the name that a memory has in the project's shared folder, or None if it is not there or forgotten."""
    query = "SELECT name FROM shared_notes WHERE id = ? AND +project = ? AND NOT forgotten"
    row = db.execute(query, (memory_id, project)).fetchone()
    return row[0] if row else None


def redundant_copies(db: Connection, folders: Sequence[str]) -> set[str]:
    """Return the shared notes of these folders that an earlier one of them has too, or that another has corrected.

    Each clone of a repository reads a copy of its own from its shared folder.
    """
    query = (
        "SELECT copy.id FROM json_each(?1) own CROSS JOIN shared_notes copy ON copy.project = own.value "
        "WHERE EXISTS (SELECT 1 FROM json_each(?1) other CROSS JOIN shared_notes s CROSS JOIN memories m "
        "WHERE (s.project, s.name) = (other.value, copy.name) AND s.id != copy.id AND m.id = s.id "
        "AND (other.key < own.key OR (m.state = 'superseded' AND m.topic IS NULL)))"
    )
    return {key for (key,) in db.execute(query, (json.dumps(folders),))} if len(folders) > 1 else set()


def ids_among(db: Connection, ids: Iterable[str]) -> list[str]:
    """Return those of these memories that are in a shared folder."""
    query = "SELECT id FROM shared_notes WHERE id IN (SELECT value FROM json_each(?))"
    return [key for (key,) in db.execute(query, (json.dumps(list(ids)),))]


def copies_of(db: Connection, memory_id: str, folders: Sequence[str]) -> set[str]:
    """Return the ids that a shared note has in these folders."""
    query = (
        "SELECT copy.id FROM shared_notes s CROSS JOIN json_each(?2) folder CROSS JOIN shared_notes copy "
        "WHERE s.id = ?1 AND (copy.project, copy.name) = (folder.value, s.name)"
    )
    return {key for (key,) in db.execute(query, (memory_id, json.dumps(folders)))}


def any_name(db: Connection, memory_id: str) -> str | None:
    """Return the name that a memory has, or had until it was forgotten, in any shared folder."""
    row = db.execute("SELECT name FROM shared_notes WHERE id = ?", (memory_id,)).fetchone()
    return row[0] if row else None


def goes_with_shared_source(db: Connection, note: Memory) -> bool:
    """Tell whether a note is erased when a shared note that it was made from is forgotten elsewhere.

    Anyone who can push may have done that, so a private note stays. A merge goes, since its originals return.
    """
    is_about_to_be_shared = origins.traits_of(note.origin).shareable and is_sharing(db, note.project)
    return note.origin == origins.MERGED or is_about_to_be_shared or any_name(db, note.id) is not None


def with_derived_unless_private(db: Connection, ids: Iterable[str]) -> set[str]:
    """Return these ids, forgotten elsewhere, and the memories that go with them. See `goes_with_shared_source`."""
    ids = set(ids)
    shared = set(ids_among(db, ids))
    derived = memory_log.by_ids(db, memory_log.with_derived(db, shared) - shared)
    return memory_log.with_derived(db, ids - shared).union(
        shared, (note.id for note in derived if goes_with_shared_source(db, note))
    )


def forgotten_names(db: Connection, project: str | None) -> Iterable[tuple[str, str]]:
    """Return the name and project of each forgotten shared note, of one project or of all."""
    query = "SELECT name, project FROM shared_notes WHERE forgotten AND (?1 IS NULL OR project = ?1)"
    return db.execute(query, (project,))


def add(db: Connection, project: str, name: str, memory_id: str) -> None:
    db.execute("INSERT INTO shared_notes (project, name, id) VALUES (?, ?, ?)", (project, name, memory_id))


def add_forgotten(db: Connection, project: str, name: str, memory_id: str) -> None:
    """Record that a name was forgotten elsewhere, so that this store has no forget file to write for it."""
    db.execute("INSERT OR REPLACE INTO shared_notes VALUES (?, ?, ?, 1, NULL)", (project, name, memory_id))
