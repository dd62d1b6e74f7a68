"""Saving notes: plain ones, topics, corrections and buffers."""

from functools import partial
from sqlite3 import Connection

from indexer.features.notes import buffers
from indexer.features.notes.topics import commit_note
from indexer.work.feature import Chore, Feature, Leadership
from logs import memory_log, session_log
from logs.requests import Create, Opened, Verdict


def _create(lead: Leadership, db: Connection, request: Create) -> Verdict:
    note = request.note
    if memory_log.is_known(db, note.id):
        return {"id": note.id}
    note.session_id, note.client = session_log.saver_of(db, note)
    if request.buffer:
        return buffers.add_part(db, request)
    return commit_note(db, note, request.expected_version, request.supersedes)


def _count_opens(lead: Leadership, db: Connection, request: Opened) -> Verdict:
    db.executemany(
        "INSERT INTO opens SELECT id, ?2 FROM memories WHERE id = ?1 "
        "ON CONFLICT DO UPDATE SET count = count + excluded.count",
        request.counts.items(),
    )
    return {}


FEATURE = Feature(
    handlers={Create: _create, Opened: _count_opens},
    chores=[Chore("buffers", 2, lambda lead: partial(buffers.close_overdue, lead), catches_up=True)],
)
