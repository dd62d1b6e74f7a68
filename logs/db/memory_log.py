"""Reads and changes the `memories` table, which is called the memory log."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from sqlite3 import Connection
from typing import Any, get_args

import msgspec

from logs.db import abandoned, bulk, mentions
from logs.memory import KINDS, TEXT_FIELDS, Memory, State

_JSON_FIELDS = ("keywords", "files", "parents", "sources", "details")
_PLAIN_FIELDS = tuple(name for name in Memory.__struct_fields__ if name not in (*_JSON_FIELDS, "abandoned"))
_FIELDS = (*_PLAIN_FIELDS, *_JSON_FIELDS)
_COLUMNS = ", ".join(f"memories.{name}" for name in _FIELDS)
_SELECT = f"SELECT {_COLUMNS}, {abandoned.memory_is_abandoned('memories.seq')} FROM memories"
_INSERTED = f"memories ({', '.join(name for name in _FIELDS if name != 'seq')})"
_plain_values = attrgetter(*(name for name in _PLAIN_FIELDS if name != "seq"))
_json_values = attrgetter(*_JSON_FIELDS)

AMONG = "IN (SELECT value FROM json_each(?))"
"""Tests a column against a list of any length, bound as `json.dumps(values)`."""

IN_FOLDERS = "(?1 IS NULL OR project IN (SELECT value FROM json_each(?1)))"
"""Keeps the rows of some folders, or of all. The first parameter is bound as `folder_list(folders)`."""


def folder_list(folders: Sequence[str] | None) -> str | None:
    return None if folders is None else json.dumps(folders)


def stored(db: Connection, clause: str, *parameters: Any) -> Iterator[Memory]:
    """Yield the memories that a clause selects, as stored. `clause` is the SQL after `FROM memories`."""
    for row in db.execute(f"{_SELECT} {clause}", parameters):
        memory = Memory(**dict(zip(_PLAIN_FIELDS, row, strict=False)))
        memory.failed, memory.abandoned = bool(memory.failed), bool(row[-1])
        for name, value in zip(_JSON_FIELDS, row[len(_PLAIN_FIELDS) : -1], strict=True):
            if value:
                setattr(memory, name, msgspec.json.decode(value))
        yield memory


def get(db: Connection, memory_id: str | None) -> Memory | None:
    return next(stored(db, "WHERE id = ?", memory_id), None)


def by_seq(db: Connection, seqs: Iterable[int]) -> dict[int, Memory]:
    return {memory.seq: memory for memory in stored(db, f"WHERE seq {AMONG}", json.dumps(list(seqs)))}


def by_ids(db: Connection, ids: Iterable[str]) -> list[Memory]:
    """Return those of these memories that are stored, in arrival order."""
    return list(stored(db, f"WHERE id {AMONG} ORDER BY seq", json.dumps(list(ids))))


def with_id_prefix(db: Connection, prefix: str, limit: int) -> list[Memory]:
    return list(stored(db, "WHERE id > ?1 AND id < ?1 || '~' LIMIT ?2", prefix, limit))


def current_notes(
    db: Connection, folders: Sequence[str] | None, without_origins: Sequence[str] = ()
) -> Iterator[Memory]:
    """Yield the current notes of these folders, or of all, newest first."""
    where = "kind = 'note' AND state = 'current'" + (" AND ?1 IS NULL" if folders is None else f" AND project {AMONG}")
    parameters = [folder_list(folders)]
    if without_origins:
        where += f" AND origin NOT {AMONG}"
        parameters.append(json.dumps(without_origins))
    # The order comes from an index alone, so a reader who stops early pays for no other note's text.
    rows = db.execute(f"SELECT seq FROM memories WHERE {where} ORDER BY occurred_at DESC, seq DESC", parameters)
    while seqs := [seq for (seq,) in rows.fetchmany(50)]:
        yield from map(by_seq(db, seqs).__getitem__, seqs)


def current_note_seqs(
    db: Connection, folders: Sequence[str] | None, without: Iterable[int], limit: int, offset: int
) -> list[int]:
    """Return the `seq` of one page of `current_notes`. The notes before the page are skipped without being read."""
    query = (
        f"SELECT seq FROM memories WHERE kind = 'note' AND state = 'current' AND {IN_FOLDERS} "
        f"AND seq NOT {AMONG} ORDER BY occurred_at DESC, seq DESC LIMIT ? OFFSET ?"
    )
    return [seq for (seq,) in db.execute(query, (folder_list(folders), json.dumps(list(without)), limit, offset))]


def projects_with_notes(db: Connection) -> set[str]:
    query = "SELECT DISTINCT project FROM memories WHERE kind = 'note' AND state = 'current'"
    return {project for (project,) in db.execute(query)}


def starting_at(db: Connection, seq: int) -> Iterator[Memory]:
    """Yield the memories from `seq` on, in arrival order."""
    return stored(db, "WHERE seq >= ? ORDER BY seq", seq)


def for_indexing(db: Connection, first: int, last: int) -> Iterator[Memory]:
    """Yield the memories whose `seq` is from `first` to `last`. Conversation has only the fields that are indexed."""
    notes = stored(db, "WHERE seq BETWEEN ? AND ? AND +kind = 'note' ORDER BY seq", first, last)
    query = (
        "SELECT seq, kind, failed, occurred_at, project, session_id, thread, content FROM memories "
        "WHERE seq BETWEEN ? AND ? ORDER BY seq"
    )
    for seq, kind, failed, time, project, session_id, thread, content in db.execute(query, (first, last)):
        if kind == "note":
            yield next(notes)
        else:
            yield Memory(
                id="", kind=kind, subject="", content=content, occurred_at=time, project=project,
                session_id=session_id, thread=thread, failed=bool(failed), seq=seq,
            )  # fmt: skip


def batch_after(db: Connection, seq: int, limit: int) -> list[Memory]:
    """Return up to `limit` of the memories that follow `seq`, in arrival order."""
    return list(stored(db, "WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit))


def content_lengths(db: Connection, first: int) -> Iterator[tuple[int, int]]:
    """Yield the `seq` and the length in characters of each memory from `first` on."""
    return db.execute("SELECT seq, length(content) FROM memories WHERE seq >= ? ORDER BY seq", (first,))


def has_project(db: Connection, project: str) -> bool:
    # With the leading columns of `memories_by_kind` listed, this is a few look-ups and no scan.
    query = f"SELECT 1 FROM memories WHERE kind IN {KINDS} AND state IN {get_args(State)} AND project = ? LIMIT 1"
    return db.execute(query, (project,)).fetchone() is not None


def seqs_of(db: Connection, ids: Iterable[str]) -> set[int]:
    return {seq for (seq,) in db.execute(f"SELECT seq FROM memories WHERE id {AMONG}", (json.dumps(list(ids)),))}


def last_seq(db: Connection) -> int:
    row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'memories'").fetchone()
    return int(row[0]) if row else 0


def is_forgotten(db: Connection, memory_id: str) -> bool:
    return db.execute("SELECT 1 FROM tombstones WHERE id = ?", (memory_id,)).fetchone() is not None


def is_known(db: Connection, memory_id: str) -> bool:
    """Tell whether a memory is stored or has been forgotten."""
    query = "SELECT 1 FROM memories WHERE id = ?1 UNION ALL SELECT 1 FROM tombstones WHERE id = ?1"
    return db.execute(query, (memory_id,)).fetchone() is not None


def known_among(db: Connection, ids: Sequence[str]) -> set[str]:
    """Return those of these ids that are stored or have been forgotten."""
    query = f"SELECT id FROM memories WHERE id {AMONG} UNION ALL SELECT id FROM tombstones WHERE id {AMONG}"
    return {key for (key,) in db.execute(query, [json.dumps(ids)] * 2)}


def with_derived(db: Connection, ids: Iterable[str]) -> set[str]:
    """Return these ids, and those of every memory that was made from them."""
    reached = fresh = set(ids)
    while fresh:
        rows = db.execute(f"SELECT id FROM derivations WHERE source {AMONG}", (json.dumps(list(fresh)),))
        fresh = {key for (key,) in rows} - reached
        reached |= fresh
    return reached


def ids_queued_for_erasure(db: Connection) -> set[str]:
    return {key for (key,) in db.execute("SELECT id FROM erasure_queue CROSS JOIN memories USING (seq)")}


def revision(db: Connection) -> int:
    """Return a value that changes whenever a memory is superseded, reinstated, erased or added to a topic."""
    return int(db.execute("SELECT value FROM revision").fetchone()[0])


def unsearchable_seqs(db: Connection) -> list[int]:
    """Return the memories that the index may hold, but that are not current or no longer stored."""
    query = (
        "SELECT seq FROM memories INDEXED BY memories_retired WHERE state != 'current' UNION ALL "
        "SELECT seq FROM stale_postings s WHERE NOT EXISTS (SELECT 1 FROM memories m WHERE m.seq = s.seq)"
    )
    return [seq for (seq,) in db.execute(query)]


def append(db: Connection, memory: Memory) -> bool:
    """Store a memory that is already redacted, and set its `seq`. Return False if it is stored or was forgotten."""
    if is_known(db, memory.id):
        return False
    append_new(db, [memory])
    return True


def append_new(db: Connection, memories: Sequence[Memory]) -> None:
    """Store redacted memories that are neither stored nor forgotten, and set their `seq`."""
    rows = [(*_plain_values(memory), *map(_json_column, _json_values(memory))) for memory in memories]
    last = bulk.insert_rows(db, _INSERTED, rows)
    for seq, memory in enumerate(memories, start=last - len(memories) + 1):
        memory.seq = seq
        mentions.link(db, memory)


def supersede(db: Connection, ids: Sequence[str], successor: str | None) -> None:
    db.execute(
        f"UPDATE memories SET state = 'superseded', superseded_by = ? WHERE id {AMONG}",
        (successor, json.dumps(ids)),
    )


def move_to_topic(db: Connection, seq: int, topic: str, version: int, base: str | None, parents: list[str]) -> None:
    """Make a plain note a version of a topic, and drop its `details`."""
    db.execute(
        "UPDATE memories SET topic = ?, version = ?, base = ?, parents = ?, details = NULL WHERE seq = ?",
        (topic, version, base, json.dumps(parents), seq),
    )
    mark_stale(db, [seq])


def reinstate(db: Connection, ids: Sequence[str]) -> None:
    db.execute(f"UPDATE memories SET state = 'current', superseded_by = NULL WHERE id {AMONG}", (json.dumps(ids),))


def rewrite(db: Connection, memory: Memory) -> None:
    """Replace a memory's text in place. Use this only to remove text that must not be kept."""
    columns = ", ".join(f"{name} = ?" for name in TEXT_FIELDS)
    values = [_json_column(getattr(memory, n)) if n in _JSON_FIELDS else getattr(memory, n) for n in TEXT_FIELDS]
    db.execute(f"UPDATE memories SET {columns} WHERE seq = ?", (*values, memory.seq))
    mentions.unlink(db, [memory.seq])
    mentions.link(db, memory)
    mark_stale(db, [memory.seq])


def restore_layout(db: Connection, seq: int, content: str, details: dict[str, Any]) -> None:
    """Replace a memory's content with the same words in their original spacing, so the index stays valid."""
    db.execute("UPDATE memories SET content = ?, details = ? WHERE seq = ?", (content, _json_column(details), seq))


def count_opens(db: Connection, counts: Mapping[str, int]) -> None:
    """Add to the number of times that each of these memories has been read in full."""
    db.executemany(
        "INSERT INTO opens SELECT id, ?2 FROM memories WHERE id = ?1 "
        "ON CONFLICT DO UPDATE SET count = count + excluded.count",
        counts.items(),
    )


def set_provenance(
    db: Connection, seq: int, session_id: str | None, thread: str, project: str, occurred_at: str
) -> None:
    """Change where and when a memory was written, and have it indexed again."""
    query = "UPDATE memories SET session_id = ?, thread = ?, project = ?, occurred_at = ? WHERE seq = ?"
    db.execute(query, (session_id, thread, project, occurred_at, seq))
    db.execute("INSERT INTO stale_postings (seq) VALUES (?)", (seq,))


def mark_stale(db: Connection, seqs: Sequence[int]) -> None:
    """Have these memories indexed and embedded again."""
    for table in ("stale_postings", "stale_vectors"):
        db.executemany(f"INSERT INTO {table} (seq) VALUES (?)", ((seq,) for seq in seqs))


def _json_column(value: object) -> str | None:
    return msgspec.json.encode(value).decode() if value else None
