"""Finds the memories and sessions that teammates wrote."""

from sqlite3 import Connection

from logs import origins
from logs.db.hub import link
from logs.memory import Memory
from logs.teammates import AUTHOR, part_of

_AUTHOR = f"json_extract(details, '$.{AUTHOR}')"


def session_author(db: Connection, session_id: str) -> str | None:
    """Return the teammate whose session this is, or None if it is the user's own."""
    query = (
        f"SELECT iif(origin = '{origins.TEAMMATE}', {_AUTHOR}, NULL) FROM memories "
        "WHERE seq = (SELECT seq FROM turns WHERE session_id = ? LIMIT 1)"
    )
    row = db.execute(query, (session_id,)).fetchone()
    return str(row[0]) if row and row[0] else None


def teammates_seqs(db: Connection, author: str | None = None) -> list[int]:
    """Return the memories of one teammate, or of all."""
    query = f"SELECT seq FROM memories WHERE origin = '{origins.TEAMMATE}' AND {_AUTHOR} {'=' if author else '>'} ?"
    return [seq for (seq,) in db.execute(query, (author or "",))]


def is_user(db: Connection, name: str) -> bool:
    """Tell whether a name stands for the user: it is "me", or the role as which the store joined its hub."""
    return name == "me" or ((joined := link.current(db)) is not None and name == joined.role)


def is_team_note(db: Connection, note: Memory) -> bool:
    """Tell whether a note is a teammate's, or one of the user's own that teammates have been given through the hub."""
    if note.origin == origins.TEAMMATE:
        return note.kind == "note"
    return part_of(note) == "notes" and link.share_of(db, note.project).sharing > 0
