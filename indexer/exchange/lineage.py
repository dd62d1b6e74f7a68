"""Why a memory is superseded, which decides whether that holds in another store.

A note that was corrected or replaced is *retired*: it stays superseded even if its successor is forgotten.
One whose text its successor still shows, or that only lost to a concurrent version, can become current again.
"""

from sqlite3 import Connection

import msgspec

from indexer.exchange.records import MemoryRecord
from indexer.sharing import tables
from logs.db import memory_log
from logs.memory import Memory


def as_stored(db: Connection, memory_id: str | None) -> Memory | None:
    return next(memory_log.stored(db, "WHERE id = ?", memory_id), None)


def was_forgotten(db: Connection, memory_id: str) -> bool:
    """On purpose. What `keep_days` erased is this store's business alone."""
    return db.execute("SELECT 1 FROM tombstones WHERE id = ? AND NOT expired", (memory_id,)).fetchone() is not None


def in_one_topic(one: Memory, other: Memory) -> bool:
    return bool(one.topic) and (one.project, one.topic) == (other.project, other.topic)


def retires(successor: Memory, memory: Memory) -> bool:
    if memory.id in successor.sources:
        return False
    if in_one_topic(successor, memory):
        return successor.base != memory.base and memory.id in successor.parents
    return True


def is_retired(db: Connection, memory: Memory) -> bool:
    if memory.state != "superseded":
        return False
    if successor := as_stored(db, memory.superseded_by):
        return retires(successor, memory)
    later = "SELECT 1 FROM memories WHERE project = ? AND topic = ? AND base = ? AND (occurred_at, id) > (?, ?)"
    place = (memory.project, memory.topic, memory.base, memory.occurred_at, memory.id)
    return not (memory.topic and db.execute(later, place).fetchone())


def entry_of(db: Connection, memory: Memory) -> MemoryRecord:
    """The memory with what another store needs to reach the same state."""
    entry = MemoryRecord(**msgspec.structs.asdict(memory), retired=is_retired(db, memory))
    entry.seq, entry.shared_as = 0, tables.shared_name(db, memory.project, memory.id)
    # It outlived these here, so their tombstones must not take it there.
    entry.sources = [source for source in memory.sources if not was_forgotten(db, source)]
    return entry
