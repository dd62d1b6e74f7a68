"""The parts of buffers that are not complete yet. They are notes of state `buffered`, which searches leave out."""

from sqlite3 import Connection
from typing import Any

import msgspec
from msgspec import Struct

from logs.db import memory_log
from logs.errors import BadInput
from logs.memory import Memory

_WAITING = "WHERE kind = 'note' AND state = 'buffered'"


class PartDetails(Struct):
    """What a part's writer asked for. It is kept in the part's `details`, and takes effect when the buffer closes."""

    buffer: str
    parts: int | None
    topic: str | None
    supersedes: list[str]


def part_details(details: dict[str, Any]) -> PartDetails:
    try:
        return msgspec.convert(details, PartDetails)
    except msgspec.ValidationError as error:
        raise BadInput("it is part of a buffer, but its details do not say of which") from error


def waiting_parts(db: Connection, project: str, buffer: object) -> list[Memory]:
    """Return a buffer's parts, in arrival order."""
    # Names are compared in Python, because some versions of json_extract stop at a NUL.
    rows = db.execute(f"SELECT seq, details FROM memories {_WAITING} AND project = ?", (project,))
    seqs = [seq for seq, details in rows if msgspec.json.decode(details or "{}").get("buffer") == buffer]
    return sorted(memory_log.by_seq(db, seqs).values(), key=lambda part: part.seq)


def part_outside(db: Connection, earliest: str, latest: str) -> Memory | None:
    """Return a waiting part that is dated outside these times, if there is one."""
    return next(
        memory_log.stored(db, f"{_WAITING} AND occurred_at NOT BETWEEN ? AND ? LIMIT 1", earliest, latest), None
    )
