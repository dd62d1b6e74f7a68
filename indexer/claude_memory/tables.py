"""The queries on the tables that track Claude Code's memory files."""

import os
from sqlite3 import Connection
from typing import NamedTuple

from logs import origins

# A note that was imported from another machine has the same origin as a tracked one, but no row in `claude_entries`.
_TRACKED_NOTES = "claude_entries CROSS JOIN memories USING (id) WHERE +state = 'current' AND +project = ?1"


class Loss(NamedTuple):
    """How an entry was lost."""

    note_id: str
    overwritten_by: str
    lost_at: str


def losses(db: Connection, project: str | None) -> list[Loss]:
    """Return the losses of a project, or of all projects, the latest first and then in the order of the file."""
    rows = db.execute(
        "SELECT entry.id, overwritten_by, lost_at FROM claude_entries entry INDEXED BY claude_entries_lost "
        "CROSS JOIN memories ON memories.id = entry.id "
        "WHERE lost_at IS NOT NULL AND (?1 IS NULL OR +project = ?1) AND +state = 'current' "
        "ORDER BY lost_at DESC, file, place",
        (project,),
    )
    return [Loss(*row) for row in rows]


def seqs_in_memory_files(db: Connection, project: str) -> set[int]:
    """Return the `seq` of a project's current notes that a memory file on this machine holds now."""
    return {seq for (seq,) in db.execute(f"SELECT seq FROM {_TRACKED_NOTES} AND lost_at IS NULL", (project,))}


def seqs_with_tracked_text(db: Connection, project: str) -> set[int]:
    """Return the `seq` of a project's current entries on this machine, lost or not, and of imported copies of them."""
    # The second query reads every note of the project.
    if db.execute(f"SELECT 1 FROM {_TRACKED_NOTES}", (project,)).fetchone() is None:
        return set()
    rows = db.execute(
        "SELECT seq FROM memories WHERE kind = 'note' AND state = 'current' AND project = ?1 AND origin = ?2 "
        f"AND content IN (SELECT content FROM {_TRACKED_NOTES})",
        (project, origins.MEMORY_FILE),
    )
    return {seq for (seq,) in rows}


def path_of_entry(db: Connection, note_id: str) -> str | None:
    """Return the real path of an entry's file. The path in the note's details is redacted."""
    query = "SELECT path FROM claude_files WHERE key = (SELECT file FROM claude_entries WHERE id = ?)"
    row = db.execute(query, (note_id,)).fetchone()
    return os.fsdecode(row[0]) if row else None
