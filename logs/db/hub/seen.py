"""Each memory and session as it was last seen at the hub, which tells a change here from a change there."""

import json
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from logs.db.memory_log import AMONG


class SeenMemory(NamedTuple):
    revision: int
    text_digest: int
    """Of the fields that the later revision decides."""
    state_digest: int
    """Of what is combined from all machines: the turns, their marks, and `retirements`."""
    retirements: int
    """How often the note was retired or reinstated, as far as any machine has said. It is retired while that is odd."""


class SeenSession(NamedTuple):
    author: str | None
    """The teammate whose session it is."""
    project: str
    revision: int
    digest: int


def memories(db: Connection, seqs: Iterable[int]) -> dict[int, SeenMemory]:
    rows = db.execute(f"SELECT * FROM hub_memories WHERE seq {AMONG}", (json.dumps(list(seqs)),))
    return {seq: SeenMemory(*rest) for seq, *rest in rows}


def set_memories(db: Connection, seen: Iterable[tuple[int, SeenMemory]]) -> None:
    """Record these, except for a memory that has been erased meanwhile."""
    query = "INSERT OR REPLACE INTO hub_memories SELECT seq, ?2, ?3, ?4, ?5 FROM memories WHERE seq = ?1"
    db.executemany(query, ((seq, *state) for seq, state in seen))


def mark_received(db: Connection, seqs: Iterable[int]) -> None:
    db.executemany("INSERT OR IGNORE INTO hub_received_turns VALUES (?)", ((seq,) for seq in seqs))


def is_session_received(db: Connection, session_id: str) -> bool:
    """Tell whether every turn of a session came from another machine."""
    query = "SELECT 1 FROM turns WHERE session_id = ? AND seq NOT IN (SELECT seq FROM hub_received_turns) LIMIT 1"
    return db.execute(query, (session_id,)).fetchone() is None


def drop_memories(db: Connection, seqs: list[int]) -> None:
    for table in ("hub_memories", "hub_received_turns"):
        db.execute(f"DELETE FROM {table} WHERE seq {AMONG}", (json.dumps(seqs),))


def session(db: Connection, session_id: str) -> SeenSession | None:
    query = "SELECT author, project, revision, digest FROM hub_sessions WHERE id = ?"
    row = db.execute(query, (session_id,)).fetchone()
    return SeenSession(*row) if row else None


def set_session(db: Connection, session_id: str, seen: SeenSession) -> None:
    db.execute("INSERT OR REPLACE INTO hub_sessions VALUES (?, ?, ?, ?, ?)", (session_id, *seen))


def drop_session(db: Connection, session_id: str) -> None:
    db.execute("DELETE FROM hub_sessions WHERE id = ?", (session_id,))
