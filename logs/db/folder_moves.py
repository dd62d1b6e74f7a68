"""Moves what is stored under one folder to another, when the folder itself has moved or been replaced."""

import os
from sqlite3 import Connection
from typing import get_args

from logs import origins
from logs.memory import KINDS, State


def move_history(db: Connection, path: str, name: str) -> None:
    """Move a folder's memories and sessions to an unused name, because another repository has taken its path."""
    _move_memories(db, f"kind IN {KINDS}", path, name)
    db.execute("UPDATE sessions SET project = ?2 WHERE project = ?1", (path, name))
    db.execute("UPDATE shared_notes SET project = ?2 WHERE project = ?1", (path, name))
    # Trust was given to the repository that is gone.
    db.execute("DELETE FROM memory_folders WHERE project = ?", (path,))


def move_notes(db: Connection, old: str, new: str) -> None:
    """Move a renamed folder's notes and its shared folder to its new path, so that sharing and topics go on.

    A topic that both paths have stays, and so do the entries of Claude Code's memory files, which follow their files.
    """
    notes = (
        f"kind = 'note' AND origin != '{origins.MEMORY_FILE}' AND (topic IS NULL OR topic NOT IN "
        "(SELECT topic FROM memories WHERE project = ?2 AND topic IS NOT NULL))"
    )
    _move_memories(db, notes, old, new)
    db.execute("UPDATE OR IGNORE shared_notes SET project = ?2 WHERE project = ?1", (old, new))
    db.execute(
        "UPDATE OR IGNORE memory_folders SET project = ?2, "
        "path = iif(instr(path, ?1 || ?3) = 1, ?2 || substr(path, length(?1) + 1), path) WHERE project = ?1",
        (old, new, os.sep),
    )


def _move_memories(db: Connection, condition: str, old: str, new: str) -> None:
    query = f"SELECT seq, ?2 FROM memories WHERE {condition} AND state IN {get_args(State)} AND project = ?1"
    rows = db.execute(query, (old, new)).fetchall()
    db.executemany("UPDATE memories SET project = ?2 WHERE seq = ?1", rows)
    db.executemany("INSERT INTO stale_postings (seq) VALUES (?)", ((seq,) for seq, _ in rows))
