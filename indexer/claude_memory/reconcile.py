"""Brings one file's notes in line with its history: each becomes current, superseded or lost."""

import re
import zlib
from collections.abc import Iterable
from functools import cache
from sqlite3 import Connection

from indexer.claude_memory import reads, tables
from indexer.claude_memory.loss_detection import EntryStatus, FileHistory, SeenBySession
from indexer.claude_memory.parser import identity
from indexer.claude_memory.timeline import FileVersion
from indexer.claude_memory.tracked_file import TrackedFile
from logs import clock
from logs.db import memory_log
from logs.memory import Memory
from logs.similarity import jaccard

_WORD = re.compile(r"\w+")
_MIN_REWORDING_SIMILARITY = 0.3
_MAX_SUCCESSORS_COMPARED = 200
_KEPT_CURRENT = ""


def reconcile(db: Connection, file: TrackedFile, project: str, on_disk: list[int] | None) -> None:
    """Set the author, the state and the loss of each of a file's notes.

    `on_disk` has the keys of the entries that the file holds now, and is None if the file cannot be read.
    """
    rows = {row.key: row for row in tables.entries_of_file(db, file.key)}
    by_id = {note.id: note for note in memory_log.by_ids(db, (row.note_id for row in rows.values()))}
    notes = {key: by_id[row.note_id] for key, row in rows.items() if row.note_id in by_id}
    history = _history(db, file, {key: rows[key].checksums for key in notes}, on_disk)
    statuses = {key: status for key, status in history.statuses().items() if key in notes}
    present = {identity(notes[key].content) for key, status in statuses.items() if status.is_present}
    words = cache(lambda key: frozenset(_WORD.findall(notes[key].content.casefold())))
    tables.clear_losses(db, file.key)
    for key, status in statuses.items():
        note, removed_by = notes[key], status.removed_by
        _set_author(db, note, status, project)
        # What was restored after a new rule redacted it has another id, and is back all the same.
        is_lost = status.is_lost and identity(note.content) not in present
        if is_lost and removed_by:
            tables.set_loss(db, key, removed_by.session_id, clock.from_seconds(removed_by.at), status.position)
        is_current = status.is_present or is_lost
        added = history.added_in_place_of(key, removed_by) if removed_by and not is_current else []
        added = [other for other in added if other in notes][:_MAX_SUCCESSORS_COMPARED]
        # The decision is stored, so that the search for a successor is repeated only when its candidates change.
        decision = _KEPT_CURRENT if is_current else f"gone {zlib.crc32(str(added).encode())}"
        if decision == rows[key].decision:
            continue
        tables.set_decision(db, key, decision)
        if _is_corrected(db, note):
            continue
        if is_current:
            memory_log.reinstate(db, [note.id])
        else:
            successor = _closest_rewording(words(key), ((notes[other].id, words(other)) for other in added))
            memory_log.supersede(db, [note.id], successor)
    tables.mark_reconciled(db, file.key)


def _history(
    db: Connection, file: TrackedFile, checksums: dict[int, list[int]], on_disk: list[int] | None
) -> FileHistory:
    seen_by_call: dict[str, SeenBySession] = {}

    def seen_before(call: FileVersion) -> SeenBySession:
        if call.call not in seen_by_call:
            seen_by_call[call.call] = reads.seen_before(db, file.path, checksums, call)
        return seen_by_call[call.call]

    return FileHistory(tables.versions(db, file.key), on_disk, seen_before)


def _is_corrected(db: Connection, note: Memory) -> bool:
    """Tell whether a saved note supersedes this one. Such a correction holds whatever becomes of the file."""
    successor = memory_log.get(db, note.superseded_by) if note.superseded_by else None
    return successor is not None and successor.origin != note.origin


def _set_author(db: Connection, note: Memory, status: EntryStatus, folder_project: str) -> None:
    """Give a note the session, project and time of the call that wrote it or, without one, its folder's project."""
    author = status.author
    session_id, thread, project = (
        (author.session_id, author.thread, author.project) if author else (None, "", folder_project)
    )
    occurred_at = clock.from_seconds(status.written_at)
    if (note.session_id, note.thread, note.project, note.occurred_at) != (session_id, thread, project, occurred_at):
        memory_log.set_provenance(db, note.seq, session_id, thread, project, occurred_at)


def _closest_rewording(words: frozenset[str], candidates: Iterable[tuple[str, frozenset[str]]]) -> str | None:
    """Return the id of the candidate whose words are most like these, if they are alike enough."""
    scored = ((jaccard(words, its_words), note_id) for note_id, its_words in candidates)
    similarity, closest = max(scored, default=(0.0, None))
    return closest if similarity >= _MIN_REWORDING_SIMILARITY else None
