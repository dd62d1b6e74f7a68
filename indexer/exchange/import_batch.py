"""Commits one batch of the records that `import` read."""

from sqlite3 import Connection

from indexer.exchange import merge, shared_names, tables
from indexer.exchange.formats.validation import redacted_session
from indexer.exchange.merge import RecordMerger
from indexer.exchange.records import Deletion, MemoryRecord, MergeOutcome, MergeRecords, SessionRecord, Tombstone
from indexer.exchange.tables import ParentLink
from indexer.runtime.feature import LeaderContext
from logs import origins
from logs.db import abandoned, memory_log, session_log, shared_notes, tombstones
from logs.inbox.requests import Result
from logs.memory import Memory


def commit_batch(leader: LeaderContext, db: Connection, request: MergeRecords) -> Result:
    merger = RecordMerger(leader, db)
    conflicts = []
    shared_tombstones: dict[str, list[Tombstone]] = {}
    for index, record in enumerate(request.records):
        match record:
            case MemoryRecord():
                outcome = _add_memory(merger, db, record)
                if outcome is MergeOutcome.CONFLICTING_TEXT:
                    conflicts.append(index)
            case Tombstone(project=None):
                merger.forget(record.id)
            case Tombstone(project=str(project)):
                shared_tombstones.setdefault(project, []).append(record)
            case Deletion():
                _apply_deletion(merger, db, record)
            case SessionRecord():
                _add_session(db, redacted_session(record, leader.redactor()))
        leader.watchdog.advance()
    with leader.watchdog.computing():
        merger.finish()
        for project, forgotten in shared_tombstones.items():
            merger.counts["erased"] += shared_names.forget_names(leader, db, project, forgotten)
    return {"counts": merger.counts, "edited": conflicts}


def _add_memory(merger: RecordMerger, db: Connection, record: MemoryRecord) -> MergeOutcome:
    """Merge a memory. One that is also in a shared folder must not be stored twice, or be written there again."""
    if not record.shared_as:
        return merger.add(record)
    if shared := shared_notes.find(db, record.project, record.shared_as):
        if shared.forgotten:
            return merger.count(MergeOutcome.FORGOTTEN)
        if shared.id != record.id:
            return merger.count(MergeOutcome.ALREADY_STORED)
    elif not memory_log.is_forgotten(db, record.id):
        stored = memory_log.get(db, record.id)
        if stored is None or stored.project == record.project:
            shared_notes.add(db, record.project, record.shared_as, record.id)
    return merger.add(record)


def _apply_deletion(merger: RecordMerger, db: Connection, deletion: Deletion) -> None:
    def is_affected(memory: Memory) -> bool:
        return memory.origin == origins.IMPORT and memory.project == deletion.project

    if (deleted := memory_log.get(db, deletion.id)) and is_affected(deleted):
        merger.forget(deletion.id)
    for key in deletion.supersedes:
        parent = memory_log.get(db, key)
        if parent is None:
            tables.await_parent(db, ParentLink(key, deletion.id, deletion.project, from_repository=False))
        elif is_affected(parent):
            merge.retire(db, parent, deletion.id)


def _add_session(db: Connection, session: SessionRecord) -> None:
    """Create or extend a session, unless none of the record's turns is stored."""
    missing_ids = []
    for key, thread, position in session.turns:
        is_stored = session_log.add_imported_turn(db, session.id, key, thread, position)
        if not is_stored:
            missing_ids.append(key)
    for key, changes in session.abandoned:
        abandoned.merge_mark(db, session.id, key, changes)
    if len(missing_ids) == len(session.turns):
        return
    title = tables.stored_title(db, session.id)
    session_log.extend(db, _turn_at(session, session.started_at), _turn_at(session, session.ended_at), session.cwd)
    # The title and the paths may tell what a turn that was forgotten here had said.
    if any(tombstones.was_forgotten_on_purpose(db, key) for key in missing_ids):
        if title is None or title.text is None:
            session_log.set_title(db, session.id, session.client, None, session_log.WITHHELD_TITLE)
        return
    if title is None or (session.title_rank, session.ended_at) > (title.rank, title.session_ended_at):
        session_log.set_title(db, session.id, session.client, session.title, session.title_rank)
    for path, changed in session.files:
        session_log.add_file(db, session.id, path, changed=changed)


def _turn_at(session: SessionRecord, timestamp: str) -> Memory:
    """Return an empty turn of the session at this time, to mark its start or end for `session_log.extend`."""
    return Memory(
        id="",
        kind="prompt",
        subject="",
        content="",
        occurred_at=timestamp,
        project=session.project,
        client=session.client,
        session_id=session.id,
        branch=session.branch,
    )
