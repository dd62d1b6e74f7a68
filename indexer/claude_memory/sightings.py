"""What each session was shown of a memory file, kept as checksums of lines."""

import json
import os
from collections.abc import Iterable, Mapping
from sqlite3 import Connection

from indexer.claude_memory.loss_detection import Sight
from indexer.claude_memory.parser import INDEX, marks_of
from indexer.claude_memory.timeline import Version

ANY_INDEX, ANY_FILE = "", "*"


def record(db: Connection, call: Version, path: str, text: str | None, *, is_whole: bool = False) -> None:
    """`text` is redacted, and None for a glance."""
    marks = None if text is None else json.dumps(sorted(set(marks_of(text))))
    row = (call.session_id, call.call, os.fsencode(path), call.thread, call.at, is_whole, marks)
    is_new = db.execute("INSERT OR IGNORE INTO claude_sightings VALUES (?, ?, ?, ?, ?, ?, ?)", row).rowcount
    # A subagent's file can be read before its parent's, whose sightings count for it.
    if is_new and not call.thread:
        overwritten = "SELECT file FROM claude_entries WHERE lost_at IS NOT NULL AND overwritten_by = ?"
        db.execute(f"UPDATE claude_files SET unsettled = 1 WHERE key IN ({overwritten})", (call.session_id,))


def sight_of(db: Connection, path: str, marks: Mapping[int, list[int]], call: Version) -> Sight:
    """A subagent may start with its parent's context. The parent sees nothing of the subagent's."""
    glanced = ANY_INDEX if os.path.basename(path) == INDEX else ANY_FILE
    rows = db.execute(
        "SELECT at, is_whole, marks, call FROM claude_sightings "
        "WHERE session_id = ? AND path IN (?, ?, ?) AND thread IN ('', ?) AND at <= ?",
        (call.session_id, *map(os.fsencode, (path, glanced, ANY_FILE)), call.thread, call.at),
    )
    seen: set[int] = set()
    read_at = glanced_at = 0.0
    for at, is_whole, shown, key in rows:
        if shown is None:
            glanced_at = max(glanced_at, at)
        elif key != call.call:
            seen.update(json.loads(shown))
            read_at = max(read_at, at * is_whole)
    return Sight(frozenset(entry for entry, lines in marks.items() if seen.issuperset(lines)), read_at, glanced_at)


def replace_marks(db: Connection, path: bytes, old: Iterable[int], new: Mapping[int, int]) -> None:
    """Take these checksums out of a file's sightings, and put in the new ones of those that have one."""
    old = set(old)
    query = "SELECT rowid, marks FROM claude_sightings WHERE path = ? AND marks IS NOT NULL"
    for row, text in db.execute(query, (path,)).fetchall():
        if gone := old & (marks := set(json.loads(text))):
            marks = marks - gone | {new[mark] for mark in gone if mark in new}
            db.execute("UPDATE claude_sightings SET marks = ? WHERE rowid = ?", (json.dumps(sorted(marks)), row))
