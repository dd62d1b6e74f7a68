"""Finds the turns that an `Abandoned` event names, and marks them."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import count, takewhile
from sqlite3 import Connection

from indexer.transcripts.events import Abandoned
from logs import clock
from logs.db import abandoned, memory_log
from logs.memory import KINDS, derived_id, numbered_ids


def in_stored_terms(event: Abandoned, first_position: int) -> Abandoned:
    """Return the event with positions and times as the store has them. Raise `ValueError` for a malformed time."""
    positions = range(first_position + event.positions.start, first_position + event.positions.stop)
    if event.between:
        after, before = (clock.written(datetime.fromisoformat(time)) for time in event.between)
        event = event._replace(between=(after, before))
    return event._replace(positions=positions)


def mark(db: Connection, client: str, event: Abandoned) -> None:
    """Apply an event from `in_stored_terms`, whose session and thread are redacted."""
    session_id, thread = event.where.session_id, event.where.thread
    seqs = memory_log.seqs_of(db, [memory_id for key in event.keys for memory_id in known_ids(db, client, key)])
    seqs.update(abandoned.turns_at(db, session_id, thread, event.positions.start, event.positions.stop))
    if event.between:
        seqs.update(abandoned.turns_between(db, session_id, None if event.in_every_thread else thread, *event.between))
    abandoned.mark(db, session_id, seqs, abandoned=event.abandoned)


def known_ids(db: Connection, client: str, key: str, kinds: tuple[str, ...] = KINDS) -> Iterator[str]:
    """Yield the ids, stored or forgotten, of the memories that events of these kinds made under a key."""
    is_known = partial(memory_log.is_known, db)
    for kind in kinds:
        if kind == "action":
            yield from filter(is_known, [derived_id(client, kind, key)])
        else:
            yield from takewhile(is_known, map(numbered_ids(client, kind, key), count()))
