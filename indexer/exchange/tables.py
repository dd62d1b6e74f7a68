"""The tables of merging (`awaited_parents`, `spared_entities`), and the queries that only import and export need."""

import json
from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from indexer.exchange.records import SessionRecord
from logs import origins
from logs.db import memory_log
from logs.db.memory_log import AMONG, IN_FOLDERS, folder_list
from logs.memory import Memory

_SESSION_COLUMNS = ("id", "client", "project", "cwd", "branch", "started_at", "ended_at", "title", "title_rank")


class ParentLink(NamedTuple):
    """A claim that the note `child` supersedes the note `parent`. It is kept until the parent arrives."""

    parent: str
    child: str
    project: str
    from_repository: bool
    """Whether the claim came from a shared folder, and so may affect only a shared note."""


class StoredTitle(NamedTuple):
    text: str | None
    rank: int
    session_ended_at: str


# Links whose parent has not arrived


def await_parent(db: Connection, link: ParentLink) -> None:
    db.execute("INSERT OR IGNORE INTO awaited_parents VALUES (?, ?, ?, ?)", link)


def links_awaiting(db: Connection, parent: str) -> list[ParentLink]:
    query = "SELECT parent, child, project, from_repository FROM awaited_parents WHERE parent = ?"
    return [ParentLink(*row) for row in db.execute(query, (parent,))]


def awaited_among(db: Connection, ids: Sequence[str]) -> set[str]:
    """Return those of these ids that a stored memory names as its parent."""
    query = f"SELECT parent FROM awaited_parents WHERE parent {AMONG}"
    return {key for (key,) in db.execute(query, (json.dumps(ids),))}


def stop_awaiting(db: Connection, parents: list[str], child: str) -> None:
    db.execute(f"DELETE FROM awaited_parents WHERE parent {AMONG} AND child = ?", (json.dumps(parents), child))


# Graph entities that were deleted, but are kept while something refers to them


def spared_entity_ids(db: Connection) -> list[str]:
    return [key for (key,) in db.execute("SELECT id FROM spared_entities")]


def is_spared_entity(db: Connection, memory_id: str) -> bool:
    return db.execute("SELECT 1 FROM spared_entities WHERE id = ?", (memory_id,)).fetchone() is not None


def add_spared_entities(db: Connection, ids: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO spared_entities VALUES (?)", ((key,) for key in ids))


def remove_spared_entities(db: Connection, ids: list[str]) -> None:
    db.execute(f"DELETE FROM spared_entities WHERE id {AMONG}", (json.dumps(ids),))


# Memories


def is_stored(db: Connection, memory_id: str) -> bool:
    return db.execute("SELECT 1 FROM memories WHERE id = ?", (memory_id,)).fetchone() is not None


def source_ids(db: Connection, ids: Iterable[str]) -> set[str]:
    """Return the ids of the memories that these were directly made from."""
    query = f"SELECT DISTINCT value FROM memories, json_each(sources) WHERE memories.id {AMONG}"
    return {key for (key,) in db.execute(query, (json.dumps(list(ids)),))}


def has_later_addition(db: Connection, version: Memory) -> bool:
    """Tell whether a topic has a later version that adds to the same text as this one."""
    query = "SELECT 1 FROM memories WHERE project = ? AND topic = ? AND base = ? AND (occurred_at, id) > (?, ?)"
    parameters = (version.project, version.topic, version.base, version.occurred_at, version.id)
    return db.execute(query, parameters).fetchone() is not None


def all_memories(db: Connection, folders: list[str] | None) -> Iterator[Memory]:
    """Yield every memory of these folders, or of all, in arrival order."""
    return memory_log.stored(db, f"WHERE {IN_FOLDERS} ORDER BY seq", folder_list(folders))


def notes_for_markdown(db: Connection, folders: list[str] | None) -> Iterator[Memory]:
    """Yield the notes of these folders, or of all, except a graph's and the parts of an unfinished buffer."""
    clause = f"WHERE kind = 'note' AND state != 'buffered' AND origin != ?2 AND {IN_FOLDERS} ORDER BY seq"
    return memory_log.stored(db, clause, folder_list(folders), origins.GRAPH)


def forgotten_ids(db: Connection) -> Iterator[str]:
    """Yield the ids that were forgotten on purpose, here or through a shared folder, and are not stored now."""
    forgotten = "SELECT id FROM tombstones WHERE NOT expired UNION SELECT id FROM shared_notes WHERE forgotten"
    return (key for (key,) in db.execute(f"SELECT id FROM ({forgotten}) WHERE id NOT IN (SELECT id FROM memories)"))


# Sessions


def all_sessions(db: Connection) -> Iterator[SessionRecord]:
    """Yield every session, without its turns and files."""
    for row in db.execute(f"SELECT {', '.join(_SESSION_COLUMNS)} FROM sessions WHERE ended_at IS NOT NULL"):
        yield SessionRecord(**dict(zip(_SESSION_COLUMNS, row, strict=True)))


def session_files(db: Connection, session_id: str) -> list[tuple[str, bool]]:
    rows = db.execute("SELECT path, changed FROM session_files WHERE session_id = ?", (session_id,))
    return [(path, bool(changed)) for path, changed in rows]


def turn_batches(
    db: Connection, session_id: str, folders: list[str] | None, size: int
) -> Iterator[list[tuple[str, str, int]]]:
    """Yield a session's turns in these folders, or in all, `size` at a time. A session can move between projects."""
    query = (
        "SELECT m.id, t.thread, t.position FROM turns t CROSS JOIN memories m ON m.seq = t.seq "
        f"WHERE t.session_id = ?2 AND {IN_FOLDERS} ORDER BY t.thread, t.position, t.seq"
    )
    cursor = db.execute(query, (folder_list(folders), session_id))
    while turns := cursor.fetchmany(size):
        yield turns


def stored_title(db: Connection, session_id: str) -> StoredTitle | None:
    query = "SELECT title, title_rank, coalesce(ended_at, '') FROM sessions WHERE id = ?"
    row = db.execute(query, (session_id,)).fetchone()
    return StoredTitle(*row) if row else None
