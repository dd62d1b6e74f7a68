"""The trusted shared folders (`memory_folders`), and the queries on shared notes that only sharing needs.

The queries that other features need too are in `logs.db.shared_notes`.
"""

import json
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from logs import origins
from logs.db import memory_log
from logs.memory import Memory

_IS_SHAREABLE = f"kind = 'note' AND state IN ('current', 'superseded') AND origin IN {origins.SHAREABLE}"
_IS_IN_FOLDER = "EXISTS (SELECT 1 FROM shared_notes s WHERE s.id = memories.id AND +s.project = memories.project)"


class SharedFolder(NamedTuple):
    path: str
    project: str
    shares: bool
    """Whether the project's notes are written to it. A trusted folder is read in any case."""


class PendingForgetFile(NamedTuple):
    """A forget file that has yet to be written."""

    name: str
    supersedes: list[str]
    """The names of the notes that the forgotten one corrected, and that stay superseded."""


# Folders


def trusted_folders(db: Connection, project: str | None = None) -> list[SharedFolder]:
    """Return the trusted folders of a project, or of all projects."""
    query = "SELECT path, project, shares FROM memory_folders WHERE ?1 IS NULL OR project = ?1"
    return [SharedFolder(path, owner, bool(shares)) for path, owner, shares in db.execute(query, (project,))]


def sharing_projects(db: Connection) -> set[str]:
    return {folder.project for folder in trusted_folders(db) if folder.shares}


def trust(db: Connection, project: str, path: str) -> None:
    db.execute("INSERT OR IGNORE INTO memory_folders (project, path, shares) VALUES (?, ?, 0)", (project, path))


def set_sharing(db: Connection, project: str, path: str, *, shares: bool) -> None:
    """Set whether a project writes to this folder. It stops writing to any other."""
    db.execute("UPDATE memory_folders SET shares = ?3 AND path = ?2 WHERE project = ?1", (project, path, shares))


def untrust_all(db: Connection, project: str) -> None:
    db.execute("DELETE FROM memory_folders WHERE project = ?", (project,))


def listing_digest(db: Connection, folder: SharedFolder) -> str | None:
    """Return the digest that the folder's list of files had when they were last read."""
    query = "SELECT listing FROM memory_folders WHERE project = ? AND path = ?"
    row = db.execute(query, (folder.project, folder.path)).fetchone()
    return row[0] if row else None


def set_listing_digest(db: Connection, folder: SharedFolder, digest: str) -> None:
    query = "UPDATE memory_folders SET listing = ? WHERE project = ? AND path = ?"
    db.execute(query, (digest, folder.project, folder.path))


# Writing notes


def notes_to_write(db: Connection, project: str, after_seq: int, limit: int, *, written_too: bool) -> list[Memory]:
    """Return a project's next shareable notes, in arrival order. Only `written_too` includes those written before."""
    clause = f"WHERE +seq > ? AND project = ? AND {_IS_SHAREABLE} AND (? OR NOT {_IS_IN_FOLDER}) ORDER BY +seq LIMIT ?"
    return list(memory_log.stored(db, clause, after_seq, project, written_too, limit))


def is_shared_or_shareable(db: Connection, project: str, memory_id: str) -> bool:
    query = f"SELECT 1 FROM memories WHERE id = ? AND project = ? AND ({_IS_SHAREABLE} OR {_IS_IN_FOLDER})"
    return db.execute(query, (memory_id, project)).fetchone() is not None


def name_for_file(db: Connection, project: str, memory_id: str) -> str:
    """Return the name by which other clones know a note, even a forgotten one. A new note's name is its id."""
    row = db.execute("SELECT name FROM shared_notes WHERE id = ? AND +project = ?", (memory_id, project)).fetchone()
    return str(row[0]) if row else memory_id


def record_written(db: Connection, project: str, name: str, memory_id: str, *, forgotten: bool) -> None:
    """Record that a note's file was written. If the note is `forgotten` by now, a forget file becomes pending."""
    row = (project, name, memory_id, forgotten, "[]" if forgotten else None)
    db.execute("INSERT OR IGNORE INTO shared_notes VALUES (?, ?, ?, ?, ?)", row)


# Forget files. While one is pending, the column `owed` holds its `supersedes`.


def mark_forgotten(db: Connection, project: str, name: str, supersedes: list[str] | None) -> None:
    """Record that a shared note was forgotten here. Unless `supersedes` is None, a forget file becomes pending."""
    query = "UPDATE shared_notes SET forgotten = 1, owed = ? WHERE project = ? AND name = ?"
    db.execute(query, (None if supersedes is None else json.dumps(supersedes), project, name))


def pending_forget_files(db: Connection, project: str) -> list[PendingForgetFile]:
    query = "SELECT name, owed FROM shared_notes INDEXED BY shared_notes_owed WHERE project = ? AND owed IS NOT NULL"
    return [PendingForgetFile(name, json.loads(supersedes)) for name, supersedes in db.execute(query, (project,))]


def projects_with_pending_forget_files(db: Connection) -> set[str]:
    query = "SELECT project FROM shared_notes INDEXED BY shared_notes_owed WHERE owed IS NOT NULL"
    return {project for (project,) in db.execute(query)}


def clear_pending_forget_files(db: Connection, project: str, names: Iterable[str]) -> None:
    query = "UPDATE shared_notes SET owed = NULL WHERE project = ? AND name = ?"
    db.executemany(query, ((project, name) for name in names))


# Pulled notes


def has_private_version(db: Connection, project: str, topic: str, *, project_shares: bool) -> bool:
    """Tell whether a topic has a version that is not in the shared folder, and is not about to be written there."""
    query = (
        f"SELECT 1 FROM memories m WHERE project = ? AND topic = ? AND NOT (? AND {_IS_SHAREABLE}) "
        "AND NOT EXISTS (SELECT 1 FROM shared_notes s WHERE s.id = m.id AND +s.project = m.project AND NOT s.forgotten)"
    )
    return db.execute(query, (project, topic, project_shares)).fetchone() is not None


def detached_versions(db: Connection, project: str) -> list[Memory]:
    """Return the pulled versions of topics that are stored as plain notes, with their topic in `details`."""
    clause = "WHERE kind = 'note' AND project = ? AND origin = ? AND json_extract(details, '$.topic') IS NOT NULL"
    return list(memory_log.stored(db, clause, project, origins.REPOSITORY))


def count_pulled_since(db: Connection, project: str, seq: int) -> int:
    query = "SELECT count(*) FROM memories WHERE seq > ? AND +project = ? AND origin = ?"
    return int(db.execute(query, (seq, project, origins.REPOSITORY)).fetchone()[0])


def count_shared(db: Connection, project: str) -> int:
    """Return how many stored memories are in the project's shared folder."""
    query = "SELECT count(*) FROM shared_notes s CROSS JOIN memories USING (id) WHERE s.project = ? AND NOT forgotten"
    return int(db.execute(query, (project,)).fetchone()[0])
