"""Counts memories, for `status`."""

import json
from collections import Counter
from collections.abc import Iterable
from sqlite3 import Connection

from logs.db.memory_log import AMONG


def current_by_kind(db: Connection, excluding: Iterable[int]) -> dict[str, int]:
    """Count the current memories of each kind that has any, without those whose `seq` is in `excluding`."""
    # A plus keeps SQLite from choosing an index by that column.
    counts = Counter(dict(db.execute("SELECT kind, count(*) FROM memories WHERE +state = 'current' GROUP BY kind")))
    query = f"SELECT kind FROM memories WHERE seq {AMONG} AND +state = 'current'"
    excluded = Counter(kind for (kind,) in db.execute(query, (json.dumps(list(excluding)),)))
    return dict(counts - excluded)


def between(db: Connection, first: int, last: int) -> int:
    """Count the memories whose `seq` is from `first` to `last`."""
    return int(db.execute("SELECT count(*) FROM memories WHERE seq BETWEEN ? AND ?", (first, last)).fetchone()[0])
