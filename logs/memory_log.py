"""The memory log: reading memories, and the leader's few ways of changing them."""

import json
from collections.abc import Container, Iterable, Iterator, Sequence
from operator import attrgetter
from sqlite3 import Connection
from typing import Any

import msgspec

from logs import entities
from logs.memory import Memory

_JSON_FIELDS = ("keywords", "files", "parents", "sources", "details")
_PLAIN_FIELDS = tuple(name for name in Memory.__struct_fields__ if name not in _JSON_FIELDS)
_FIELDS = (*_PLAIN_FIELDS, *_JSON_FIELDS)
_SELECT = f"SELECT {', '.join(f'memories.{name}' for name in _FIELDS)} FROM memories"
_INSERT = f"INSERT INTO memories ({', '.join(_FIELDS)}) VALUES ({', '.join('?' * len(_FIELDS))})"
_plain_values = attrgetter(*_PLAIN_FIELDS)
_SEQ = _FIELDS.index("seq")

CORRECTS = "corrects"
"""In a topic's version, the key in `details` of earlier additions that it takes back."""

AMONG = "IN (SELECT value FROM json_each(?))"
"""Tests a column against a list of any length, bound as `json.dumps(values)`."""


def stored(db: Connection, clause: str, *parameters: Any) -> Iterator[Memory]:
    """Memories exactly as written. `clause` is the SQL after `FROM memories`."""
    for row in db.execute(f"{_SELECT} {clause}", parameters):
        memory = Memory(**dict(zip(_PLAIN_FIELDS, row, strict=False)))
        memory.failed = bool(memory.failed)
        for name, value in zip(_JSON_FIELDS, row[len(_PLAIN_FIELDS) :], strict=True):
            if value:
                setattr(memory, name, msgspec.json.decode(value))
        yield memory


def select(db: Connection, clause: str, *parameters: Any) -> Iterator[Memory]:
    """Memories as people see them: a topic's current version holds everything that was added to it."""
    for memory in stored(db, clause, *parameters):
        yield _added_up(db, memory) if memory.topic and memory.state == "current" else memory


def get(db: Connection, memory_id: str) -> Memory | None:
    return next(select(db, "WHERE id = ?", memory_id), None)


def by_seq(db: Connection, seqs: Iterable[int]) -> dict[int, Memory]:
    return {memory.seq: memory for memory in select(db, f"WHERE seq {AMONG}", json.dumps(list(seqs)))}


def seqs_of(db: Connection, ids: Iterable[str]) -> set[int]:
    return {seq for (seq,) in db.execute(f"SELECT seq FROM memories WHERE id {AMONG}", (json.dumps(list(ids)),))}


def versions(db: Connection, project: str, topic: str) -> list[Memory]:
    """Every write to a topic, newest first, each with its own text."""
    clause = "WHERE project = ? AND topic = ? AND version IS NOT NULL ORDER BY occurred_at DESC, id DESC"
    return list(stored(db, clause, project, topic))


def next_version(db: Connection, project: str, topic: str) -> int:
    query = "SELECT coalesce(max(version), 0) + 1 FROM memories WHERE project = ? AND topic = ?"
    return int(db.execute(query, (project, topic)).fetchone()[0])


def last_seq(db: Connection) -> int:
    row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'memories'").fetchone()
    return int(row[0]) if row else 0


def is_forgotten(db: Connection, memory_id: str) -> bool:
    return db.execute("SELECT 1 FROM tombstones WHERE id = ?", (memory_id,)).fetchone() is not None


def is_known(db: Connection, memory_id: str) -> bool:
    """Stored or forgotten."""
    query = "SELECT 1 FROM memories WHERE id = ?1 UNION ALL SELECT 1 FROM tombstones WHERE id = ?1"
    return db.execute(query, (memory_id,)).fetchone() is not None


def with_derived(db: Connection, ids: Iterable[str]) -> set[str]:
    """These ids, and those of every memory that was made from them."""
    reached = set(ids)
    if not reached:
        return reached
    made_from: dict[str, list[str]] = {}
    for made, sources in db.execute("SELECT id, sources FROM memories WHERE sources IS NOT NULL"):
        for source in json.loads(sources):
            made_from.setdefault(source, []).append(made)
    waiting = list(reached)
    while waiting:
        fresh = [made for made in made_from.get(waiting.pop(), ()) if made not in reached]
        reached.update(fresh)
        waiting += fresh
    return reached


def append(db: Connection, memory: Memory) -> bool:
    """Store a memory that is already redacted, and set its `seq`. False if it is known or was forgotten."""
    if is_known(db, memory.id):
        return False
    row = [*_plain_values(memory), *(_json_column(getattr(memory, name)) for name in _JSON_FIELDS)]
    row[_SEQ] = None
    memory.seq = db.execute(_INSERT, row).lastrowid or 0
    entities.link(db, memory)
    return True


def supersede(db: Connection, ids: Sequence[str], successor: str | None) -> None:
    db.execute(
        f"UPDATE memories SET state = 'superseded', superseded_by = ? WHERE id {AMONG}",
        (successor, json.dumps(ids)),
    )


def reinstate(db: Connection, ids: Sequence[str]) -> None:
    db.execute(f"UPDATE memories SET state = 'current', superseded_by = NULL WHERE id {AMONG}", (json.dumps(ids),))


def rewrite(db: Connection, memory: Memory) -> None:
    """Replace a memory's text in place. Only for taking out what must not be kept."""
    values = [_json_column(getattr(memory, name)) for name in ("keywords", "files", "details")]
    db.execute(
        "UPDATE memories SET keywords = ?, files = ?, details = ?, subject = ?, content = ?, applies_to = ?, "
        "topic = ?, branch = ? WHERE seq = ?",
        (*values, memory.subject, memory.content, memory.applies_to, memory.topic, memory.branch, memory.seq),
    )
    entities.unlink(db, [memory.seq])
    entities.link(db, memory)
    mark_stale(db, [memory.seq])


def mark_stale(db: Connection, seqs: Sequence[int]) -> None:
    """Have these memories indexed and embedded again."""
    for table in ("stale_postings", "stale_vectors"):
        db.executemany(f"INSERT INTO {table} (seq) VALUES (?)", ((seq,) for seq in seqs))


def _json_column(value: object) -> str | None:
    return msgspec.json.encode(value).decode() if value else None


def without(db: Connection, memory: Memory, hidden: Container[str]) -> Memory:
    """The memory less any addition to its topic that is about to be erased."""
    if hidden and memory.seq and memory.topic and memory.state == "current":
        return _added_up(db, next(stored(db, "WHERE seq = ?", memory.seq)), hidden)
    return memory


def _added_up(db: Connection, head: Memory, hidden: Container[str] = ()) -> Memory:
    # Each version stores its own text alone, so a topic grows linearly and one fact can be forgotten.
    clause = "WHERE project = ? AND topic = ? AND base = ? ORDER BY occurred_at DESC, id DESC"
    writes = [w for w in stored(db, clause, head.project, head.topic, head.base) if w.id not in hidden]
    corrected = {key for write in writes for key in str(write.details.get(CORRECTS, "")).split()}
    writes = [write for write in writes if write.id not in corrected]
    if len(writes) > 1:
        head.content = "\n\n".join(
            f"[{write.occurred_at[:10]} {write.occurred_at[11:16]}] {write.content}" for write in writes
        )
        head.keywords = list(dict.fromkeys(word for write in writes for word in write.keywords))
    return head
