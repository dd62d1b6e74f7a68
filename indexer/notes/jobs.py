"""Saving notes: plain ones, topics, corrections and buffers."""

from functools import partial
from sqlite3 import Connection

from indexer.notes import buffers
from indexer.notes.commit import commit_alone, commit_note
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs.db import memory_log, session_log
from logs.errors import BadInput
from logs.inbox.requests import Create, Opened, Result
from logs.privacy.redaction import redacted_memory


def _create(lead: LeaderContext, db: Connection, request: Create) -> Result:
    if memory_log.is_known(db, request.note.id):
        return {"id": request.note.id}
    # A rule may have been added while the request waited.
    request.note = note = redacted_memory(request.note, lead.redactor())
    note.session_id, note.client = session_log.saver_of(db, note)
    if request.buffer:
        return buffers.add_part(db, request, lead.redactor().text(request.buffer))
    return commit_note(db, note, request.expected_version, request.supersedes)


def _create_alone(lead: LeaderContext, db: Connection, request: Create, cause: str) -> Result:
    if request.expected_version is not None:
        # Its writer waits for the answer, and wants nothing stored unless the version matched.
        raise BadInput(f"nothing was saved: {cause}")
    return commit_alone(db, redacted_memory(request.note, lead.redactor()), cause)


def _count_opens(lead: LeaderContext, db: Connection, request: Opened) -> Result:
    db.executemany(
        "INSERT INTO opens SELECT id, ?2 FROM memories WHERE id = ?1 "
        "ON CONFLICT DO UPDATE SET count = count + excluded.count",
        request.counts.items(),
    )
    return {}


FEATURE = Feature(
    handlers={Create: _create, Opened: _count_opens},
    fallbacks={Create: _create_alone},
    jobs=[PeriodicJob("buffers", 2, lambda lead: partial(buffers.close_overdue, lead), catches_up=True)],
)
