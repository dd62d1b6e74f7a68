"""Finds the turns that an `Abandoned` event names, and marks them."""

from datetime import datetime
from sqlite3 import Connection

from indexer.transcripts import memory_ids
from indexer.transcripts.events import Abandoned
from logs import clock
from logs.db import abandoned, memory_log


def in_stored_terms(event: Abandoned, first_position: int) -> Abandoned:
    """Return the event with positions and times as the store has them. Raise `ValueError` for a malformed time."""
    positions = range(first_position + event.positions.start, first_position + event.positions.stop)
    if event.between:
        after, before = (clock.written(datetime.fromisoformat(time)) for time in event.between)
        event = event._replace(between=(after, before))
    said_before = event.said_before and clock.written(datetime.fromisoformat(event.said_before))
    return event._replace(positions=positions, said_before=said_before)


def mark(db: Connection, client: str, event: Abandoned) -> None:
    """Apply an event from `in_stored_terms`, whose session and thread are redacted."""
    session_id, thread = event.where.session_id, event.where.thread
    ids = [found for key in event.keys for kind in event.kinds for found in memory_ids.known(db, client, kind, key)]
    seqs = memory_log.seqs_of(db, ids)
    seqs.update(abandoned.turns_at(db, session_id, thread, event.positions, event.said_before))
    if event.between:
        seqs.update(abandoned.turns_between(db, session_id, None if event.in_every_thread else thread, *event.between))
    abandoned.mark(db, session_id, seqs, abandoned=event.abandoned)
