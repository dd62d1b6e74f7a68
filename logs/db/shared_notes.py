"""Which notes are in a project's shared folder. Importing, exporting and consolidating must all respect that.

A note's *name* is the id that its file gives it. The note may have another id in this store.
The queries that only sharing needs are in `indexer.sharing.tables`.
"""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple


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


def forgotten_names(db: Connection, project: str | None) -> Iterable[tuple[str, str]]:
    """Return the name and project of each forgotten shared note, of one project or of all."""
    query = "SELECT name, project FROM shared_notes WHERE forgotten AND (?1 IS NULL OR project = ?1)"
    return db.execute(query, (project,))


def add(db: Connection, project: str, name: str, memory_id: str) -> None:
    db.execute("INSERT INTO shared_notes (project, name, id) VALUES (?, ?, ?)", (project, name, memory_id))


def add_forgotten(db: Connection, project: str, name: str, memory_id: str) -> None:
    """Record that a name was forgotten elsewhere, so that this store has no forget file to write for it."""
    db.execute("INSERT OR REPLACE INTO shared_notes VALUES (?, ?, ?, 1, NULL)", (project, name, memory_id))
