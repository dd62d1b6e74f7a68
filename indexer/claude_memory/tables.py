"""The queries on the tables that track Claude Code's memory files.

The schema's names differ from the code's: `marks` are line checksums, `label` is the checksum of an entry's layout,
`fate` is the last decision on its note, an `unsettled` file waits to be reconciled, and `claude_sightings` has reads.
Paths are stored as bytes, since they need not be valid UTF-8.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from indexer.claude_memory.timeline import FileVersion
from logs import origins
from logs.db.memory_log import AMONG

# A note that was imported from another machine has the same origin as a tracked one, but no row in `claude_entries`.
_TRACKED_NOTES = "claude_entries CROSS JOIN memories USING (id) WHERE +state = 'current' AND +project = ?1"


class Loss(NamedTuple):
    """How an entry was lost."""

    note_id: str
    overwritten_by: str
    lost_at: str


class EntryRow(NamedTuple):
    key: int
    note_id: str
    checksums: list[int]
    decision: str


class EntryLayout(NamedTuple):
    """Which version's heading and layout an entry's note has. Both values are None until the entry has a note."""

    key: int
    taken_at: float | None
    checksum: int | None


class ReadRow(NamedTuple):
    call: str
    at: float
    is_whole: bool
    checksums: list[int] | None
    """None for a possible read, whose lines are unknown."""


# Folders


def add_folder(db: Connection, folder: str, project: str) -> None:
    # Projects can share a folder. Which of them then stands for it must not depend on who came first.
    query = (
        "INSERT INTO claude_folders VALUES (?, ?) ON CONFLICT DO UPDATE SET project = min(project, excluded.project)"
    )
    db.execute(query, (os.fsencode(folder), project))


def has_folder(db: Connection, folder: str) -> bool:
    return db.execute("SELECT 1 FROM claude_folders WHERE path = ?", (os.fsencode(folder),)).fetchone() is not None


def projects_by_folder(db: Connection) -> dict[str, str]:
    return {os.fsdecode(path): project for path, project in db.execute("SELECT path, project FROM claude_folders")}


def count_sessions(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM sessions").fetchone()[0])


def projects_of_sessions(db: Connection, ids: Sequence[str] | None = None) -> list[str]:
    """Return the sorted projects of these sessions, or of all sessions."""
    condition, values = ("", ()) if ids is None else (f"AND id {AMONG}", (json.dumps(ids),))
    rows = db.execute(f"SELECT DISTINCT project FROM sessions WHERE project != '' {condition}", values)
    return sorted(project for (project,) in rows)


# Files and their versions


def track_file(db: Connection, path: str) -> int:
    """Add a file if it is new, mark it as waiting to be reconciled, and return its key."""
    query = (
        "INSERT INTO claude_files (folder, path) VALUES (?, ?) ON CONFLICT DO UPDATE SET unsettled = 1 RETURNING key"
    )
    [(key,)] = db.execute(query, (os.fsencode(os.path.dirname(path)), os.fsencode(path)))
    return int(key)


def signatures_by_folder(db: Connection) -> dict[str, dict[str, str | None]]:
    """Return each folder's files with their signatures. A file that waits to be reconciled has None."""
    folders: dict[str, dict[str, str | None]] = {}
    for folder, path, signature in db.execute("SELECT folder, path, iif(unsettled, NULL, signature) FROM claude_files"):
        folders.setdefault(os.fsdecode(folder), {})[os.fsdecode(path)] = signature
    return folders


def set_signature(db: Connection, file: int, signature: str) -> None:
    db.execute("UPDATE claude_files SET signature = ? WHERE key = ?", (signature, file))


def has_unreconciled_files(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM claude_files WHERE unsettled").fetchone() is not None


def mark_reconciled(db: Connection, file: int) -> None:
    db.execute("UPDATE claude_files SET unsettled = 0 WHERE key = ?", (file,))


def mark_unreconciled(db: Connection, path: str) -> None:
    db.execute("UPDATE claude_files SET unsettled = 1 WHERE path = ?", (os.fsencode(path),))


def mark_overwritten_files_unreconciled(db: Connection, session_id: str) -> None:
    """Have the files reconciled again that lost an entry to this session."""
    files = "SELECT file FROM claude_entries WHERE lost_at IS NOT NULL AND overwritten_by = ?"
    db.execute(f"UPDATE claude_files SET unsettled = 1 WHERE key IN ({files})", (session_id,))


def files_with_notes(db: Connection, note_ids: Sequence[str]) -> list[tuple[int, str]]:
    """Return the key and the path of each file that has an entry with one of these notes."""
    query = f"SELECT key, path FROM claude_files WHERE key IN (SELECT file FROM claude_entries WHERE id {AMONG})"
    return [(key, os.fsdecode(path)) for key, path in db.execute(query, (json.dumps(note_ids),))]


def add_version(db: Connection, file: int, version: FileVersion) -> None:
    # A version from disk has no call, and needs a unique value in its place.
    row = (file, version.call or os.urandom(8).hex(), version.session_id, msgspec.json.encode(version).decode())
    db.execute("INSERT OR IGNORE INTO claude_versions VALUES (?, ?, ?, ?)", row)


def versions(db: Connection, file: int) -> list[FileVersion]:
    """Return a file's versions in the order in which they were added."""
    rows = db.execute("SELECT version FROM claude_versions WHERE file = ? ORDER BY rowid", (file,))
    return [msgspec.json.decode(text, type=FileVersion) for (text,) in rows]


def last_entries_on_disk(db: Connection, file: int) -> list[int] | None:
    query = "SELECT version FROM claude_versions WHERE file = ? AND session_id = '' ORDER BY rowid DESC LIMIT 1"
    row = db.execute(query, (file,)).fetchone()
    return msgspec.json.decode(row[0], type=FileVersion).after if row else None


def delete_history(db: Connection, file: int) -> None:
    """Delete all of a file's entries and versions."""
    db.execute("DELETE FROM claude_entries WHERE file = ?", (file,))
    db.execute("DELETE FROM claude_versions WHERE file = ?", (file,))


# Entries


def add_entry(db: Connection, file: int, note_id: str) -> int:
    """Add an entry that has no note yet, and return its key."""
    return (
        db.execute("INSERT INTO claude_entries (file, id, marks) VALUES (?, ?, '[]')", (file, note_id)).lastrowid or 0
    )


def delete_entries(db: Connection, file: int, note_ids: Sequence[str]) -> None:
    db.execute(f"DELETE FROM claude_entries WHERE file = ? AND id {AMONG}", (file, json.dumps(note_ids)))


def entries_of_file(db: Connection, file: int) -> list[EntryRow]:
    rows = db.execute("SELECT key, id, marks, fate FROM claude_entries WHERE file = ?", (file,))
    return [EntryRow(key, note_id, json.loads(checksums), decision) for key, note_id, checksums, decision in rows]


def entries_with_text(db: Connection) -> list[tuple[int, str, list[int], str]]:
    """Return the key, the file's path, the line checksums and the text of every entry that has a note."""
    rows = db.execute(
        "SELECT entry.key, file.path, marks, content FROM claude_entries entry "
        "JOIN claude_files file ON file.key = entry.file JOIN memories USING (id)"
    )
    return [(key, os.fsdecode(path), json.loads(checksums), content) for key, path, checksums, content in rows]


def layouts_by_note(db: Connection, file: int) -> dict[str, EntryLayout]:
    rows = db.execute("SELECT id, key, labelled_at, label FROM claude_entries WHERE file = ?", (file,))
    return {note_id: EntryLayout(key, taken_at, checksum) for note_id, key, taken_at, checksum in rows}


def set_layouts(db: Connection, layouts: Iterable[EntryLayout]) -> None:
    rows = ((layout.taken_at, layout.checksum, layout.key) for layout in layouts)
    db.executemany("UPDATE claude_entries SET labelled_at = ?, label = ? WHERE key = ?", rows)


def clear_layout_checksum(db: Connection, key: int) -> None:
    db.execute("UPDATE claude_entries SET label = NULL WHERE key = ?", (key,))


def checksums_of_file(db: Connection, file: int) -> set[int]:
    query = "SELECT value FROM claude_entries, json_each(marks) WHERE file = ?"
    return {checksum for (checksum,) in db.execute(query, (file,))}


def set_checksums(db: Connection, key: int, checksums: list[int]) -> None:
    db.execute("UPDATE claude_entries SET marks = ? WHERE key = ?", (json.dumps(checksums), key))


def set_decision(db: Connection, key: int, decision: str) -> None:
    db.execute("UPDATE claude_entries SET fate = ? WHERE key = ?", (decision, key))


def set_loss(db: Connection, key: int, overwritten_by: str, lost_at: str, position: int) -> None:
    query = "UPDATE claude_entries SET overwritten_by = ?, lost_at = ?, place = ? WHERE key = ?"
    db.execute(query, (overwritten_by, lost_at, position, key))


def clear_losses(db: Connection, file: int) -> None:
    db.execute("UPDATE claude_entries SET lost_at = NULL WHERE file = ? AND lost_at IS NOT NULL", (file,))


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


# Reads


def add_read(db: Connection, call: FileVersion, path: str, checksums: list[int] | None, *, is_whole: bool) -> bool:
    """Add what a call showed of a file, and tell whether that is new."""
    lines = None if checksums is None else json.dumps(checksums)
    row = (call.session_id, call.call, os.fsencode(path), call.thread, call.at, is_whole, lines)
    return db.execute("INSERT OR IGNORE INTO claude_sightings VALUES (?, ?, ?, ?, ?, ?, ?)", row).rowcount > 0


def reads_until(db: Connection, call: FileVersion, paths: Sequence[str]) -> Iterator[ReadRow]:
    """Yield the reads of these paths up to the time of a call, in its own thread or in the main conversation."""
    rows = db.execute(
        "SELECT call, at, is_whole, marks FROM claude_sightings "
        f"WHERE session_id = ? AND path IN ({', '.join('?' * len(paths))}) AND thread IN ('', ?) AND at <= ?",
        (call.session_id, *map(os.fsencode, paths), call.thread, call.at),
    )
    for key, at, is_whole, lines in rows:
        yield ReadRow(key, at, bool(is_whole), None if lines is None else json.loads(lines))


def checksums_of_reads(db: Connection, path: str) -> Iterator[tuple[int, set[int]]]:
    """Yield the row id and the line checksums of each read of a file. The rows may be changed meanwhile."""
    query = "SELECT rowid, marks FROM claude_sightings WHERE path = ? AND marks IS NOT NULL"
    for row, lines in db.execute(query, (os.fsencode(path),)).fetchall():
        yield row, set(json.loads(lines))


def set_checksums_of_read(db: Connection, row: int, checksums: set[int]) -> None:
    db.execute("UPDATE claude_sightings SET marks = ? WHERE rowid = ?", (json.dumps(sorted(checksums)), row))
