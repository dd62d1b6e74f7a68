"""Writes a sharing project's notes and forget files to its shared folder.

Each file is written once. One that is missing later belongs to another branch, and writing it again would
leave an untracked file in the way of the next checkout.
"""

import os
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from indexer.exchange import lineage
from indexer.exchange.formats import markdown, note_files
from indexer.exchange.formats.layout import FORGET_SUFFIX, NOTES_SUBFOLDER
from indexer.exchange.formats.reading import open_regular_file, parse_json_object
from indexer.exchange.formats.validation import is_random_id, redacted_record, safe_id
from indexer.exchange.records import MemoryRecord
from indexer.runtime.feature import LeaderContext
from indexer.sharing import tables
from indexer.sharing.tables import PendingForgetFile, SharedFolder
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.durable import write_durably
from logs.errors import BadInput
from logs.memory import Memory, derived_id
from logs.privacy.redaction import Redactor

_BATCH_NOTES = 200


def write_notes(
    leader: LeaderContext, folder: SharedFolder, redactor: Redactor, after_seq: int, *, write_missing: bool = False
) -> None:
    """Write the notes after `after_seq` that were never written or, with `write_missing`, that have no file."""
    while True:
        with snapshot(leader.store) as db:
            notes = tables.notes_to_write(db, folder.project, after_seq, _BATCH_NOTES, written_too=write_missing)
            records = [_shared_record(db, note) for note in notes]
        if not notes:
            return
        subfolder = _prepare_notes_subfolder(folder)
        for record in records:
            if not os.path.lexists(path := subfolder / markdown.file_name(record.id)):
                _write(path, markdown.render(redacted_record(record, redactor)))
            leader.watchdog.advance()
        with leader.db.transaction() as db:
            for note, record in zip(notes, records, strict=True):
                # The note may have been forgotten while its file was being written.
                is_forgotten = memory_log.is_forgotten(db, note.id)
                tables.record_written(db, folder.project, record.id, note.id, forgotten=is_forgotten)
        after_seq = notes[-1].seq


def write_forget_files(leader: LeaderContext, folder: SharedFolder) -> None:
    """Write the pending forget files. The notes' own files are blanked when these are read back."""
    if pending := _pending_forget_files(leader, folder):
        _write_forget_files(leader, folder, pending)


def forget_in_paused_folder(leader: LeaderContext, folder: SharedFolder) -> None:
    """Blank the forgotten notes and write their forget files, in a folder that is not being read."""
    if pending := _pending_forget_files(leader, folder):
        _prepare_notes_subfolder(folder)
        # The list leaves out a subfolder that is a link, and nothing was ever written through one.
        files = note_files.list_folder(Path(folder.path), lambda location, cause: None)
        blank_notes(leader, files, {name for name, _ in pending})
        _write_forget_files(leader, folder, pending)


def blank_notes(leader: LeaderContext, files: Iterable[Path], names: Container[str]) -> None:
    """Take the text of the notes with these names out of the files.

    A note's file stays, with the same few bytes in every clone: git would pair a deleted file with a new
    note as a rename, and two clones' renames conflict.
    """
    for path in files:
        leader.watchdog.advance()
        is_of_another_note = is_random_id(path.stem) and path.stem not in names
        if path.suffix == FORGET_SUFFIX or is_of_another_note:
            continue
        # What cannot be read was never stored, and is reported when the folder is read.
        with suppress(BadInput, FileNotFoundError):
            if note_files.is_log(path):
                _remove_log_lines(path, names)
            elif isinstance(record := note_files.read_markdown(path), MemoryRecord) and name_of(record) in names:
                _write(path, markdown.render_forgotten(name_of(record)))


def name_of(record: MemoryRecord) -> str:
    """Return a file's name for its note. Without an id it comes from the text, and so is the same in every clone."""
    return record.id or derived_id("content", record.content)


def _pending_forget_files(leader: LeaderContext, folder: SharedFolder) -> list[PendingForgetFile]:
    with snapshot(leader.store) as db:
        return tables.pending_forget_files(db, folder.project)


def _write_forget_files(leader: LeaderContext, folder: SharedFolder, pending: list[PendingForgetFile]) -> None:
    subfolder = _prepare_notes_subfolder(folder)
    for name, supersedes in pending:
        # Without the random part, a teammate's forget file for the same note would be in the way of a pull.
        path = subfolder / f"{markdown.file_stem(name)}.{os.urandom(4).hex()}{FORGET_SUFFIX}"
        _write(path, markdown.render_forgotten(name, supersedes))
        leader.watchdog.advance()
    with leader.db.transaction() as db:
        tables.clear_pending_forget_files(db, folder.project, (name for name, _ in pending))


def _shared_record(db: Connection, note: Memory) -> MemoryRecord:
    """Return a note's record with the names that other clones know, and no id of a conversation or private note."""

    def name(key: str) -> str:
        return tables.name_for_file(db, note.project, key)

    def shared_names(keys: list[str]) -> list[str]:
        return [name(key) for key in keys if tables.is_shared_or_shareable(db, note.project, key)]

    record = lineage.record_of(db, note)
    record.id, record.base = name(note.id), note.base and name(note.base)
    record.parents, record.sources = shared_names(note.parents), shared_names(note.sources)
    # A shared successor's own file says what it supersedes, so reverting that file brings this note back.
    if record.retired and tables.is_shared_or_shareable(db, note.project, note.superseded_by or ""):
        record.retired = False
    return record


def _remove_log_lines(path: Path, names: Container[str]) -> None:
    with open_regular_file(path) as file:
        lines = file.readlines()
    kept = [line for line in lines if _name_in_log_line(line) not in names]
    if kept != lines:
        _write(path, b"".join(kept))


def _name_in_log_line(line: bytes) -> str:
    """Return the name of the note whose text or embedding a line holds, or "" for any other line."""
    with suppress(BadInput):
        if (record := parse_json_object(line)).get("action") != "delete":
            return safe_id(str(record.get("id")))
    return ""


def _prepare_notes_subfolder(folder: SharedFolder) -> Path:
    """Return the subfolder to write to, after creating it. Raise if a link leads to it."""
    subfolder = Path(folder.path, NOTES_SUBFOLDER)
    if os.path.realpath(subfolder) != str(subfolder):
        raise BadInput(f"{subfolder} is a link, or is reached through one, and links are not followed")
    for missing in reversed([path for path in (subfolder, *subfolder.parents) if not path.exists()]):
        missing.mkdir(exist_ok=True)
        missing.chmod(missing.parent.stat().st_mode & 0o2777)
    return subfolder


def _write(path: Path, data: bytes) -> None:
    """Write a file with the permissions of its folder. The leader's own umask would hide it from everyone else."""
    write_durably(path, data)
    path.chmod(path.parent.stat().st_mode & 0o666)
