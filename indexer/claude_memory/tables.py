"""The entries that Claude Code's memory files lost to a session that never saw them."""

from sqlite3 import Connection

from logs.db import memory_log
from logs.memory import Memory

_LOST = (
    "CROSS JOIN claude_entries entry ON entry.id = memories.id "
    "WHERE memories.id IN (SELECT id FROM claude_entries WHERE lost_at IS NOT NULL) "
    "AND (?1 IS NULL OR +project = ?1) AND +state = 'current' ORDER BY lost_at DESC, file, place"
)


def lost_entries(db: Connection, project: str | None) -> list[Memory]:
    """Notes of origin `memory-file`, the latest loss first; of every project if none is given.

    On each, `details["file"]` is the file, `session_id` the session that wrote the entry (None if it was
    written by hand), `details["overwritten_by"]` the session that overwrote it, and `details["lost_at"]` when.
    `details["redacted"]` is set if part of the entry was never stored.
    """
    notes = list(memory_log.stored(db, _LOST, project))
    for note in notes:
        query = "SELECT overwritten_by, lost_at FROM claude_entries WHERE id = ?"
        row = db.execute(query, (note.id,)).fetchone()
        note.details |= zip(("overwritten_by", "lost_at"), row, strict=True)
    return notes
