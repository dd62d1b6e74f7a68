"""Conflicts: versions of a topic that were written on different machines, neither with sight of the other."""

import json
from collections.abc import Iterable
from sqlite3 import Connection

from logs.db import memory_log
from logs.db.memory_log import AMONG
from logs.memory import Memory

# With this, the few conflicts are looked up by id, and the topic's versions are not read.
_IN_CONFLICT = "WHERE id IN (SELECT id FROM topic_conflicts) AND +state != 'current'"


def of_topic(db: Connection, project: str, topic: str) -> list[Memory]:
    """Return the versions that are in conflict with a topic's current one, newest first."""
    clause = f"{_IN_CONFLICT} AND +project = ? AND +topic = ? ORDER BY +occurred_at DESC"
    return list(memory_log.stored(db, clause, project, topic))


def of_all_topics(db: Connection) -> list[Memory]:
    return list(memory_log.stored(db, f"{_IN_CONFLICT} ORDER BY +occurred_at DESC"))


def add(db: Connection, ids: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO topic_conflicts VALUES (?)", ((key,) for key in ids))


def remove(db: Connection, ids: Iterable[str]) -> None:
    db.execute(f"DELETE FROM topic_conflicts WHERE id {AMONG}", (json.dumps(list(ids)),))
