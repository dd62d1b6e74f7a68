"""Changes stored memories to agree with another machine's: their later revisions, and the order of a topic."""

from sqlite3 import Connection

import msgspec

from indexer.exchange.records import MemoryRecord
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from logs.db import erase, memory_log, topics
from logs.db.hub import stored
from logs.memory import TEXT_FIELDS, Memory


def adopt(leader: LeaderContext, db: Connection, held: Memory, record: MemoryRecord, folder: str) -> None:
    """Give a stored memory the text and the provenance of a later revision, which is already redacted."""
    revised = msgspec.structs.replace(held, **{name: getattr(record, name) for name in TEXT_FIELDS})
    if not (held.topic and record.topic):
        revised.topic = held.topic
    if topics.RETRACTED in held.details:
        revised.details = revised.details | {topics.RETRACTED: True}
    if (held.session_id, held.client) != (record.session_id, record.client):
        stored.set_saver(db, held.seq, record.session_id, record.client)
    if revised != msgspec.structs.replace(held, client=record.client):
        memory_log.rewrite(db, revised)
        # Text is only ever revised to take something out of it.
        erasure.blank_vectors(leader, db, [revised])
        erase.request_sweep(db)
    if (held.thread, held.project, held.occurred_at) != (record.thread, folder, record.occurred_at):
        # A topic's versions move together, which the caller sees to.
        target = held.project if held.topic else folder
        memory_log.set_provenance(db, held.seq, record.session_id, record.thread, target, record.occurred_at)
        stored.move_session(db, held.session_id, held.project, folder)


def keep_version_number(db: Connection, version: Memory, number: int | None) -> None:
    """Give an old version that arrives late the number that its writer gave it, or the next that is free.

    The topic's current number is then the same on every machine, in whichever order the versions came.
    """
    if number and stored.has_later_version(db, version):
        stored.take_free_number(db, version, number)
