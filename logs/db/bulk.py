"""Inserts many rows with few statements."""

from collections.abc import Sequence
from itertools import chain
from sqlite3 import Connection

# With few sizes, each statement is compiled only once.
_SIZES = (64, 8, 1)


def insert_rows(db: Connection, into: str, rows: Sequence[Sequence[object]]) -> int:
    """Insert rows in order, and return the last one's rowid. `into` is the table, with its columns if need be.

    A statement that can fire a trigger first copies every page that it changes, so one for each row costs double.
    """
    done = last = 0
    for size in _SIZES:
        while len(rows) - done >= size:
            values = ", ".join([f"({'?, ' * (len(rows[0]) - 1)}?)"] * size)
            parameters = list(chain.from_iterable(rows[done : done + size]))
            last = db.execute(f"INSERT INTO {into} VALUES {values}", parameters).lastrowid or 0
            done += size
    return last
