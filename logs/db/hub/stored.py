"""The queries on the core tables that only replication needs."""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from logs import origins
from logs.db.memory_log import AMONG
from logs.memory import Memory

PlacedTurn = tuple[str, str, int, int]
"""A turn: its session, its thread, its position, and how often it was marked as abandoned or unmarked."""


class SessionRow(NamedTuple):
    client: str
    project: str
    cwd: str
    ended_at: str | None
    """None for a session that has no turns here."""
    title: str | None
    title_rank: int


class FolderContents(NamedTuple):
    folder: str
    notes: int
    turns: int


def placements(db: Connection, seqs: Iterable[int]) -> dict[int, list[PlacedTurn]]:
    query = (
        "SELECT seq, t.session_id, thread, position, coalesce(changes, 0) FROM turns t "
        f"LEFT JOIN turn_marks USING (seq, session_id) WHERE seq {AMONG}"
    )
    found: dict[int, list[PlacedTurn]] = {}
    for row in db.execute(query, (json.dumps(list(seqs)),)):
        found.setdefault(row[0], []).append(row[1:])
    return found


def place(db: Connection, seq: int, session_id: str, thread: str, position: int) -> bool:
    """Make a memory a turn of a session, and tell whether it was not one yet."""
    row = (session_id, seq, thread, position)
    return bool(db.execute("INSERT INTO turns VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", row).rowcount)


def session(db: Connection, session_id: str) -> SessionRow | None:
    query = f"SELECT {', '.join(SessionRow._fields)} FROM sessions WHERE id = ?"
    row = db.execute(query, (session_id,)).fetchone()
    return SessionRow(*row) if row else None


def set_labels(db: Connection, session_id: str, cwd: str | None, files_read: Sequence[str]) -> bool:
    """Replace a session's files read and, if given, its working folder. Tell whether any such text went."""
    listed = json.dumps(files_read)
    query = f"DELETE FROM session_files WHERE session_id = ? AND NOT changed AND NOT path {AMONG}"
    removed = db.execute(query, (session_id, listed)).rowcount
    query = "INSERT INTO session_files SELECT ?, value, 0 FROM json_each(?) WHERE true ON CONFLICT DO NOTHING"
    db.execute(query, (session_id, listed))
    if cwd is not None:
        query = "SELECT 1 FROM sessions WHERE id = ?1 AND cwd NOT IN (?2, project, '')"
        removed += len(db.execute(query, (session_id, cwd)).fetchall())
        db.execute("UPDATE sessions SET cwd = ?2 WHERE id = ?1 AND cwd != ?2", (session_id, cwd))
    return bool(removed)


def move_session(db: Connection, session_id: str | None, old_folder: str, new_folder: str) -> None:
    query = "UPDATE sessions SET project = ?3, cwd = iif(cwd = ?2, ?3, cwd) WHERE id = ?1 AND project = ?2"
    db.execute(query, (session_id, old_folder, new_folder))


def set_saver(db: Connection, seq: int, session_id: str | None, client: str | None) -> None:
    db.execute("UPDATE memories SET session_id = ?, client = ? WHERE seq = ?", (session_id, client, seq))


def folder_with_topic(db: Connection, folders: Sequence[str], topic: str) -> str | None:
    query = f"SELECT project FROM memories WHERE project {AMONG} AND topic = ? LIMIT 1"
    row = db.execute(query, (json.dumps(folders), topic)).fetchone()
    return str(row[0]) if row else None


def divided_topics(db: Connection, folders: Sequence[str]) -> list[str]:
    """Return the topics that have versions in more than one of these folders."""
    query = (
        f"SELECT topic FROM memories WHERE project {AMONG} AND topic IS NOT NULL "
        "GROUP BY topic HAVING count(DISTINCT project) > 1"
    )
    return [topic for (topic,) in db.execute(query, (json.dumps(folders),))]


def has_private_version(db: Connection, folder: str, topic: str) -> bool:
    """Tell whether a topic has a version of the user's own that no teammate is ever given."""
    public = (*origins.SHAREABLE, origins.TEAMMATE, origins.REPOSITORY)
    query = f"SELECT 1 FROM memories WHERE project = ? AND topic = ? AND origin NOT IN {public}"
    return db.execute(query, (folder, topic)).fetchone() is not None


def put_pin(db: Connection, memory_id: str, *, pinned: bool, at: str) -> None:
    """Store a decision about a note, which may arrive later, unless there is a later decision."""
    db.execute(
        "INSERT INTO pins VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET pinned = excluded.pinned, at = excluded.at "
        "WHERE (excluded.at, excluded.pinned) > (at, pinned)",
        (memory_id, pinned, at),
    )


def dismissed_sentences(db: Connection, memory_id: str) -> list[int]:
    return [number for (number,) in db.execute("SELECT sentence FROM dismissed_sentences WHERE id = ?", (memory_id,))]


def dismiss_sentence(db: Connection, memory_id: str, sentence: int) -> None:
    db.execute("INSERT INTO dismissed_sentences VALUES (?, ?) ON CONFLICT DO NOTHING", (memory_id, sentence))


def own_contents(db: Connection) -> list[FolderContents]:
    """Count the user's own notes and turns in each folder."""
    query = (
        "SELECT project, sum(kind = 'note'), sum(kind != 'note') FROM memories WHERE origin NOT IN (?, ?) GROUP BY 1"
    )
    return [FolderContents(*row) for row in db.execute(query, (origins.TEAMMATE, origins.REPOSITORY))]


def has_later_version(db: Connection, version: Memory) -> bool:
    query = "SELECT 1 FROM memories WHERE project = ? AND topic = ? AND (occurred_at, id) > (?, ?) LIMIT 1"
    return db.execute(query, (version.project, version.topic, version.occurred_at, version.id)).fetchone() is not None


def take_free_number(db: Connection, version: Memory, at_least: int) -> None:
    """Give a version the lowest number from `at_least` on that no other version of its topic has."""
    query = "SELECT version FROM memories WHERE project = ? AND topic = ? AND version >= ? AND seq != ? ORDER BY 1"
    number = at_least
    for (taken,) in db.execute(query, (version.project, version.topic, at_least, version.seq)).fetchall():
        if taken > number:
            break
        number = taken + 1
    db.execute("UPDATE memories SET version = ? WHERE seq = ?", (number, version.seq))


def number_in_time_order(db: Connection, folder: str, topic: str) -> None:
    query = "SELECT seq FROM memories WHERE project = ? AND topic = ? ORDER BY occurred_at, id"
    seqs = [seq for (seq,) in db.execute(query, (folder, topic))]
    db.executemany("UPDATE memories SET version = ? WHERE seq = ?", enumerate(seqs, 1))
