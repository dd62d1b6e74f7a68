"""Writes a sharing project's notes, and its forget files, to its memory folder.

Each file is written once. One that is missing later belongs to another branch, and writing it again would
leave an untracked file in the way of the next checkout.
"""

import json
import os
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from indexer.exchange import lineage
from indexer.exchange.formats import markdown, note_files
from indexer.exchange.formats.validation import is_random_id, redacted, usable_id
from indexer.exchange.records import MemoryRecord
from indexer.runtime.feature import LeaderContext
from indexer.sharing.pull import SHAREABLE
from indexer.sharing.tables import NOTES, Folder
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.durable import write_durably
from logs.errors import BadInput
from logs.memory import Memory, derived_id
from logs.privacy.redaction import Redactor

_BATCH = 200
_IN_FOLDER = "EXISTS (SELECT 1 FROM shared_notes s WHERE s.id = memories.id AND +s.project = memories.project)"


def write_notes(
    lead: LeaderContext, folder: Folder, redactor: Redactor, after: int, *, missing_too: bool = False
) -> None:
    """Write the unwritten notes whose `seq` is above `after`."""
    clause = f"WHERE +seq > ? AND project = ? AND {SHAREABLE} AND (? OR NOT {_IN_FOLDER}) ORDER BY +seq LIMIT {_BATCH}"
    while True:
        with snapshot(lead.store) as db:
            notes = list(memory_log.stored(db, clause, after, folder.project, missing_too))
            entries = [_as_shared(db, note) for note in notes]
        if not notes:
            return
        subfolder = _notes_folder(folder)
        for entry in entries:
            if not os.path.lexists(path := subfolder / markdown.file_name(entry.id)):
                _write(path, markdown.render(redacted(entry, redactor)))
            lead.watchdog.advance()
        with lead.db.transaction() as db:
            for note, entry in zip(notes, entries, strict=True):
                # A note that was forgotten while its file was being written is owed a forget file.
                is_gone = memory_log.is_forgotten(db, note.id)
                row = (folder.project, entry.id, note.id, is_gone, "[]" if is_gone else None)
                db.execute("INSERT OR IGNORE INTO shared_notes VALUES (?, ?, ?, ?, ?)", row)
        after = notes[-1].seq


def write_forget_files(lead: LeaderContext, folder: Folder) -> None:
    """The notes' own files are blanked when these are read back."""
    _pay(lead, folder, _owed(lead, folder))


def withdraw_unread(lead: LeaderContext, folder: Folder) -> None:
    """Blank the forgotten notes and write their forget files, in a folder that is not being read."""
    if owed := _owed(lead, folder):
        _notes_folder(folder)
        # The listing leaves out a subfolder that is a link, and nothing was ever written through one.
        blank(lead, note_files.listing(Path(folder.path), lambda place, cause: None), dict(owed))
        _pay(lead, folder, owed)


def _owed(lead: LeaderContext, folder: Folder) -> list[tuple[str, str]]:
    with snapshot(lead.store) as db:
        query = (
            "SELECT name, owed FROM shared_notes INDEXED BY shared_notes_owed WHERE project = ? AND owed IS NOT NULL"
        )
        return db.execute(query, (folder.project,)).fetchall()


def _pay(lead: LeaderContext, folder: Folder, owed: list[tuple[str, str]]) -> None:
    if not owed:
        return
    subfolder = _notes_folder(folder)
    for name, supersedes in owed:
        # A name of its own, or a teammate's file for the same note would be in the way of a pull.
        stem = markdown.file_name(name).removesuffix(markdown.SUFFIX)
        path = subfolder / f"{stem}.{os.urandom(4).hex()}{markdown.FORGET_SUFFIX}"
        _write(path, markdown.render_forgotten(name, json.loads(supersedes)))
        lead.watchdog.advance()
    with lead.db.transaction() as db:
        paid = [(folder.project, name) for name, _ in owed]
        db.executemany("UPDATE shared_notes SET owed = NULL WHERE project = ? AND name = ?", paid)


def blank(lead: LeaderContext, files: Iterable[Path], names: Container[str]) -> None:
    """Take these notes' text out of the files.

    A note's file stays, with the same few bytes in every clone: git would pair a deleted file with a new
    note as a rename, and two clones' renames conflict.
    """
    for path in files:
        lead.watchdog.advance()
        is_anothers = is_random_id(path.stem) and path.stem not in names
        if path.suffix == markdown.FORGET_SUFFIX or is_anothers:
            continue
        # What cannot be read was never taken in, and is reported when the folder is read.
        with suppress(BadInput, FileNotFoundError):
            if note_files.is_log(path):
                with note_files.opened(path) as file:
                    lines = file.readlines()
                if (kept := [line for line in lines if _written_id(line) not in names]) != lines:
                    _write(path, b"".join(kept))
            elif isinstance(found := note_files.read_markdown(path), MemoryRecord) and name_of(found) in names:
                _write(path, markdown.render_forgotten(name_of(found)))


def name_of(found: MemoryRecord) -> str:
    """A file without an id has the same name in every clone."""
    return found.id or derived_id("content", found.content)


def _as_shared(db: Connection, note: Memory) -> MemoryRecord:
    """With the ids that other clones know, and none of a conversation or of a private note."""

    def named(key: str) -> str:
        row = db.execute("SELECT name FROM shared_notes WHERE id = ? AND +project = ?", (key, note.project)).fetchone()
        return str(row[0]) if row else key

    def shared(keys: list[str]) -> list[str]:
        query = f"SELECT 1 FROM memories WHERE id = ? AND project = ? AND ({SHAREABLE} OR {_IN_FOLDER})"
        return [named(key) for key in keys if db.execute(query, (key, note.project)).fetchone()]

    entry = lineage.entry_of(db, note)
    entry.id, entry.base = named(note.id), note.base and named(note.base)
    entry.parents, entry.sources = shared(note.parents), shared(note.sources)
    # A successor that is shared says so in its own file, and takes that along if it is reverted.
    entry.retired = entry.retired and not shared([note.superseded_by or ""])
    return entry


def _written_id(line: bytes) -> str:
    with suppress(BadInput):
        if (record := note_files.json_object(line)).get("action") != "delete":
            return usable_id(str(record.get("id")))
    return ""


def _notes_folder(folder: Folder) -> Path:
    subfolder = Path(folder.path, NOTES)
    if os.path.realpath(subfolder) != str(subfolder):
        raise BadInput(f"{subfolder} is a link, or is reached through one, and links are not followed")
    for missing in reversed([path for path in (subfolder, *subfolder.parents) if not path.exists()]):
        missing.mkdir(exist_ok=True)
        missing.chmod(missing.parent.stat().st_mode & 0o2777)
    return subfolder


def _write(path: Path, data: bytes) -> None:
    """With the permissions of its surroundings: the leader's own umask would hide it from everyone else."""
    write_durably(path, data)
    path.chmod(path.parent.stat().st_mode & 0o666)
