"""Which memory folders are trusted, and which notes are in them."""

from sqlite3 import Connection
from typing import NamedTuple

from logs.memory import Kind

NOTES = "episodic-memory"
SUBFOLDERS: dict[str, Kind] = {NOTES: "note", "thinking-memory": "thinking"}


class Folder(NamedTuple):
    path: str
    project: str
    shares: bool


def trusted(db: Connection, project: str | None = None) -> list[Folder]:
    query = "SELECT path, project, shares FROM memory_folders WHERE ?1 IS NULL OR project = ?1"
    return [Folder(path, owner, bool(shares)) for path, owner, shares in db.execute(query, (project,))]


def is_sharing(db: Connection, project: str) -> bool:
    return any(folder.shares for folder in trusted(db, project))


def shared_name(db: Connection, project: str, memory_id: str) -> str | None:
    """The id under which a memory is in the project's folder, if it is."""
    query = "SELECT name FROM shared_notes WHERE id = ? AND +project = ? AND NOT forgotten"
    row = db.execute(query, (memory_id, project)).fetchone()
    return row[0] if row else None
