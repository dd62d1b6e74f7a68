"""The queries of consolidation. Its table, `kept_apart`, lists the originals of each merge that was undone."""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from logs.db.memory_log import AMONG


def undone_merges(db: Connection, note_id: str) -> set[str]:
    """Return the ids of the undone merges that a note was part of. Notes that share one are never merged again."""
    return {key for (key,) in db.execute("SELECT merge_id FROM kept_apart WHERE note_id = ?", (note_id,))}


def add_undone_merge(db: Connection, merge_id: str, note_ids: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO kept_apart VALUES (?, ?)", ((key, merge_id) for key in note_ids))


def delete_notes(db: Connection, note_ids: Sequence[str]) -> None:
    db.execute(f"DELETE FROM kept_apart WHERE note_id {AMONG}", (json.dumps(note_ids),))


def inherit_open_counts(db: Connection, merge_id: str, replaced_ids: Sequence[str]) -> None:
    """Count a merge as opened as often as all the notes that it replaces, so that it ranks no lower than they did."""
    query = f"INSERT OR REPLACE INTO opens SELECT ?, sum(count) FROM opens WHERE id {AMONG} GROUP BY NULL"
    db.execute(query, (merge_id, json.dumps(replaced_ids)))


def fingerprint_of_notes(db: Connection) -> str | None:
    """Return a value that changes with the set of current notes, or None if there are none."""
    query = "SELECT count(*) || ' ' || sum(seq) FROM memories WHERE kind = 'note' AND state = 'current'"
    fingerprint: str | None = db.execute(query).fetchone()[0]
    return fingerprint


def first_leader_start(db: Connection) -> str:
    """Return when the earliest leader on record began."""
    return str(db.execute("SELECT min(since) FROM leaders").fetchone()[0])
