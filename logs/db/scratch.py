"""A private database in memory, on which a reader can try out writes that the leader has not committed yet."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager

from logs.db.migrations import migrate


@contextmanager
def copy_of(db: sqlite3.Connection, memory_rows: sqlite3.Cursor) -> Iterator[sqlite3.Connection]:
    """Open a scratch database that holds these whole rows of `memories`, and every tombstone of `db`."""
    with closing(sqlite3.connect(":memory:")) as copy:
        migrate(copy)
        copy.executemany(f"INSERT INTO memories VALUES ({', '.join('?' * len(memory_rows.description))})", memory_rows)
        copy.executemany("INSERT INTO tombstones (id, at) VALUES (?, ?)", db.execute("SELECT id, at FROM tombstones"))
        yield copy


def delete(copy: sqlite3.Connection, ids: Collection[str]) -> None:
    """Replace memories with tombstones in a scratch database. This is not enough to erase one from the store."""
    copy.executemany("DELETE FROM memories WHERE id = ?", ((key,) for key in ids))
    copy.executemany("INSERT OR IGNORE INTO tombstones (id, at) VALUES (?, '')", ((key,) for key in ids))
