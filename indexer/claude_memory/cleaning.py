"""Takes out the checksums of text that was forgotten, or redacted by a new rule."""

import json
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.claude_memory import sightings
from indexer.claude_memory.parser import marks_of
from indexer.runtime.feature import LeaderContext
from logs import origins
from logs.db.memory_log import AMONG
from logs.memory import Memory


def erase(lead: LeaderContext, db: Connection, gone: Sequence[Memory]) -> None:
    ids = json.dumps([memory.id for memory in gone if memory.origin == origins.MEMORY_FILE])
    files = f"SELECT key, path FROM claude_files WHERE key IN (SELECT file FROM claude_entries WHERE id {AMONG})"
    for file, path in db.execute(files, (ids,)).fetchall():
        before = _marks_in(db, file)
        db.execute(f"DELETE FROM claude_entries WHERE file = ? AND id {AMONG}", (file, ids))
        if remaining := _marks_in(db, file):
            sightings.replace_marks(db, path, before - remaining, {})
        else:
            db.execute("DELETE FROM claude_entries WHERE file = ?", (file,))
            db.execute("DELETE FROM claude_versions WHERE file = ?", (file,))
            sightings.replace_marks(db, path, before, {})


def scrub(lead: LeaderContext, db: Connection) -> None:
    rows = db.execute(
        "SELECT entry.key, file.path, marks, content FROM claude_entries entry "
        "JOIN claude_files file ON file.key = entry.file JOIN memories USING (id)"
    )
    for key, path, text, content in rows.fetchall():
        if (old := json.loads(text)) != (new := marks_of(content)):
            db.execute("UPDATE claude_entries SET marks = ?, label = NULL WHERE key = ?", (json.dumps(new), key))
            sightings.replace_marks(db, path, old, dict(zip(old, new, strict=False)))
            db.execute("UPDATE claude_files SET unsettled = 1 WHERE path = ?", (path,))


def _marks_in(db: Connection, file: int) -> set[int]:
    return {
        mark for (mark,) in db.execute("SELECT value FROM claude_entries, json_each(marks) WHERE file = ?", (file,))
    }
