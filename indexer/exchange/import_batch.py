"""Commits one batch of what `import` read."""

from sqlite3 import Connection

from indexer.exchange import lineage
from indexer.exchange.formats.validation import redacted_session
from indexer.exchange.merge import Merger
from indexer.exchange.records import Deletion, MemoryRecord, MergeRecords, SessionRecord, Tombstone
from indexer.runtime.feature import LeaderContext
from indexer.sharing.pull import Repository
from logs import origins
from logs.db import memory_log, session_log
from logs.inbox.requests import Result
from logs.memory import Memory


def merge(lead: LeaderContext, db: Connection, request: MergeRecords) -> Result:
    merger, edited = Merger(lead, db), []
    withdrawals: dict[str, list[Tombstone]] = {}
    for number, record in enumerate(request.records):
        match record:
            case MemoryRecord() if _add(merger, db, record) == "edited":
                edited.append(number)
            case Tombstone(project=None):
                merger.forget(record.id)
            case Tombstone(project=str(project)):
                withdrawals.setdefault(project, []).append(record)
            case Deletion():
                _delete(merger, db, record)
            case SessionRecord():
                _add_conversation(db, redacted_session(record, lead.redactor()))
        lead.watchdog.advance()
    with lead.watchdog.computing():
        merger.finish()
        for project, tombstones in withdrawals.items():
            merger.counts["erased"] += Repository(lead, db, project).withdraw(tombstones)
    return {"counts": merger.counts, "edited": edited}


def _add(merger: Merger, db: Connection, entry: MemoryRecord) -> str:
    """A note that is in a memory folder too must not come twice, nor be written there again."""
    if not entry.shared_as:
        return merger.add(entry)
    name = (entry.project, entry.shared_as)
    shared = db.execute("SELECT id, forgotten FROM shared_notes WHERE project = ? AND name = ?", name).fetchone()
    if shared and (shared[1] or shared[0] != entry.id):
        merger.counts[outcome := "forgotten" if shared[1] else "known"] += 1
        return outcome
    known = lineage.as_stored(db, entry.id)
    if not shared and not memory_log.is_forgotten(db, entry.id) and (not known or known.project == entry.project):
        db.execute("INSERT INTO shared_notes (project, name, id) VALUES (?, ?, ?)", (*name, entry.id))
    return merger.add(entry)


def _delete(merger: Merger, db: Connection, deletion: Deletion) -> None:
    def imported(key: str) -> Memory | None:
        known = lineage.as_stored(db, key)
        return known if known and (known.origin, known.project) == (origins.IMPORT, deletion.project) else None

    if imported(deletion.id):
        merger.forget(deletion.id)
    for key in deletion.supersedes:
        if parent := imported(key):
            merger.retire(parent, deletion.id)
        elif not lineage.as_stored(db, key):
            merger.await_parent(key, deletion.id, deletion.project, from_repository=False)


def _add_conversation(db: Connection, session: SessionRecord) -> None:
    placed = [
        db.execute(
            "INSERT INTO turns SELECT ?, seq, ?, ? FROM memories WHERE id = ? "
            "ON CONFLICT DO UPDATE SET position = position",
            (session.id, thread, position, key),
        ).rowcount
        for key, thread, position in session.turns
    ]
    if not any(placed):
        return
    before = db.execute("SELECT ended_at, title, title_rank FROM sessions WHERE id = ?", (session.id,)).fetchone()
    first, last = (
        MemoryRecord(
            id="",
            kind="prompt",
            subject="",
            content="",
            occurred_at=moment,
            project=session.project,
            client=session.client,
            session_id=session.id,
            branch=session.branch,
        )
        for moment in (session.started_at, session.ended_at)
    )
    session_log.extend(db, first, last, session.cwd)
    # The title and the paths may tell what a turn that was forgotten here had said.
    absent = (key for is_placed, (key, _, _) in zip(placed, session.turns, strict=True) if not is_placed)
    if any(lineage.was_forgotten(db, key) for key in absent):
        if not before or before[1] is None:
            session_log.set_title(db, session.id, session.client, None, session_log.WITHHELD_TITLE)
        return
    if not before or (session.title_rank, session.ended_at) > (before[2], before[0] or ""):
        session_log.set_title(db, session.id, session.client, session.title, session.title_rank)
    for path, changed in session.files:
        session_log.add_file(db, session.id, path, changed=changed)
