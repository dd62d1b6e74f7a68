"""Tombstones: the ids of erased memories, which keep them from being stored again."""

import json
from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from logs import clock
from logs.db.memory_log import AMONG


def was_forgotten_on_purpose(db: Connection, memory_id: str) -> bool:
    """Tell whether someone forgot a memory. One that `keep_days` erased does not count: no other store is told."""
    return db.execute("SELECT 1 FROM tombstones WHERE id = ? AND NOT expired", (memory_id,)).fetchone() is not None


def ids_forgotten_on_purpose(db: Connection) -> Iterator[str]:
    return (key for (key,) in db.execute("SELECT id FROM tombstones WHERE NOT expired"))


def add_local(db: Connection, ids: Iterable[str]) -> None:
    """Keep memories with these ids out of this store. As with those that expired, no other store is told."""
    now = clock.now()
    db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?, ?, 1)", ((key, now) for key in ids))


def remove(db: Connection, ids: Iterable[str]) -> int:
    """Let memories with these ids be stored again, and return how many had a tombstone."""
    return db.execute(f"DELETE FROM tombstones WHERE id {AMONG}", (json.dumps(list(ids)),)).rowcount
