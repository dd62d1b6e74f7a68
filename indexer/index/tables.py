"""The database's record of the index: the live parts, the vector file, and what must be indexed again.

These rows commit with the epoch check, so a former leader cannot change the index. This module needs no NumPy, and so
`status` can import it cheaply.
"""

import json
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from logs.db import memory_log
from logs.db.connection import get_meta, set_meta


class PartRecord(NamedTuple):
    """A part of the keyword index, which covers the memories whose `seq` is from `first` to `last`."""

    first: int
    last: int
    name: str
    checksum: int
    format: int
    chars: int


class VectorState(msgspec.Struct, frozen=True):
    """The vector file, and the model that made it."""

    model: str
    network: str
    tokenizer: str
    dimensions: int
    file: str
    reached: int = 0
    """The `seq` of the last memory that has been embedded."""


def live_parts(db: Connection) -> list[PartRecord]:
    return [PartRecord(*row) for row in db.execute("SELECT * FROM index_parts ORDER BY first")]


def last_indexed_seq(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(last), 0) FROM index_parts").fetchone()[0])


def replace_parts(db: Connection, part: PartRecord) -> None:
    """Make a part live, in place of the parts that it covers."""
    db.execute("DELETE FROM index_parts WHERE first BETWEEN ? AND ?", (part.first, part.last))
    db.execute("INSERT INTO index_parts VALUES (?, ?, ?, ?, ?, ?)", part)


def mark_all_parts_stale(db: Connection) -> None:
    db.execute("INSERT INTO stale_postings (seq) SELECT first FROM index_parts")


def has_stale_postings(db: Connection, part: PartRecord) -> bool:
    """Tell whether a memory in this part has been erased or rewritten since the part was built."""
    query = "SELECT 1 FROM stale_postings WHERE seq BETWEEN ? AND ?"
    return db.execute(query, (part.first, part.last)).fetchone() is not None


def last_stale_posting_id(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM stale_postings").fetchone()[0])


def clear_stale_postings(db: Connection, part: PartRecord, up_to_id: int) -> None:
    db.execute("DELETE FROM stale_postings WHERE id <= ? AND seq BETWEEN ? AND ?", (up_to_id, part.first, part.last))


def read_vector_state(db: Connection) -> VectorState | None:
    saved = get_meta(db, "vectors")
    return msgspec.json.decode(saved, type=VectorState) if saved else None


def write_vector_state(db: Connection, state: VectorState) -> None:
    set_meta(db, "vectors", msgspec.json.encode(state).decode())


def count_unembedded(db: Connection, model: str) -> int:
    state = read_vector_state(db)
    reached = state.reached if state and state.model == model else 0
    query = (
        "SELECT (SELECT count(*) FROM memories WHERE seq > ?1)"
        " + (SELECT count(DISTINCT seq) FROM stale_vectors WHERE seq <= ?1)"
    )
    return int(db.execute(query, (reached,)).fetchone()[0])


def embedded_seqs(db: Connection, state: VectorState) -> list[int]:
    """Return the memories that should have a vector by now."""
    query = "SELECT seq FROM memories WHERE seq <= ? AND seq NOT IN (SELECT seq FROM stale_vectors) ORDER BY seq"
    return [seq for (seq,) in db.execute(query, (state.reached,))]


def stale_vectors(db: Connection, limit: int) -> dict[int, int]:
    """Return the oldest requests to embed a memory again, as a map from each request's id to the memory's `seq`."""
    return dict(db.execute("SELECT id, seq FROM stale_vectors ORDER BY id LIMIT ?", (limit,)))


def clear_stale_vectors(db: Connection, ids: Sequence[int]) -> None:
    db.execute(f"DELETE FROM stale_vectors WHERE id {memory_log.AMONG}", (json.dumps(ids),))


def stale_versions(db: Connection, project: str, topic: str) -> list[int]:
    """Return the versions of a topic that wait to be embedded again."""
    query = "SELECT seq FROM memories WHERE project = ? AND topic = ? AND seq IN (SELECT seq FROM stale_vectors)"
    return [seq for (seq,) in db.execute(query, (project, topic))]
