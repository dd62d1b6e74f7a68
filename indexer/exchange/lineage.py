"""Tells why a memory is superseded, which decides whether it is superseded in another store too.

A note that was corrected or replaced is *retired*: it stays superseded even if its successor is forgotten.
A note whose text its successor still shows, or that only lost to a concurrent version, can become current again.
"""

from sqlite3 import Connection

import msgspec

from indexer.exchange import tables
from indexer.exchange.records import MemoryRecord
from logs.db import memory_log, pins, shared_notes, tombstones
from logs.memory import Memory


def in_same_topic(one: Memory, other: Memory) -> bool:
    return bool(one.topic) and (one.project, one.topic) == (other.project, other.topic)


def retires(successor: Memory, memory: Memory) -> bool:
    """Tell whether superseding `memory` with `successor` corrects or replaces it."""
    if memory.id in successor.sources:
        return False
    if in_same_topic(successor, memory):
        return successor.base != memory.base and memory.id in successor.parents
    return True


def is_retired(db: Connection, memory: Memory) -> bool:
    if memory.state != "superseded":
        return False
    if successor := memory_log.get(db, memory.superseded_by):
        return retires(successor, memory)
    return not (memory.topic and tables.has_later_addition(db, memory))


def record_of(db: Connection, memory: Memory) -> MemoryRecord:
    """Return a memory's record, with all that another store needs to give it the same state."""
    record = MemoryRecord(**msgspec.structs.asdict(memory), retired=is_retired(db, memory))
    record.seq = 0
    record.shared_as = shared_notes.shared_name(db, memory.project, memory.id)
    if memory.kind == "note" and (pin := pins.get(db, memory.id)):
        record.pinned, record.pin_changed_at = pin.pinned, pin.at
    # The memory outlived its forgotten sources here, so their tombstones must not erase it in the other store.
    record.sources = [source for source in memory.sources if not tombstones.was_forgotten_on_purpose(db, source)]
    return record
