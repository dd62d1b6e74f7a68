"""Counts what each folder holds, for the list of projects."""

import json
from collections.abc import Collection
from sqlite3 import Connection
from typing import NamedTuple

from logs.db.memory_log import AMONG
from logs.memory import KINDS

_FILES_LISTED = 300


class FolderCounts(NamedTuple):
    memories: int
    notes: int
    sessions: int
    last_active: str | None


def counts(db: Connection, folder: str, without_seqs: Collection[int]) -> FolderCounts:
    """Count a folder's current memories, the notes among them, and its sessions."""
    query = (
        "SELECT count(*), coalesce(sum(kind = 'note'), 0), "
        "(SELECT count(*) FROM sessions WHERE project = ?1 AND ended_at IS NOT NULL), max(occurred_at) "
        f"FROM memories WHERE kind IN {KINDS} AND state = 'current' AND project = ?1 AND seq NOT {AMONG}"
    )
    return FolderCounts(*db.execute(query, (folder, json.dumps(list(without_seqs)))).fetchone())


def latest_files(db: Connection, folder: str) -> list[str]:
    """Return the files that a folder's latest sessions changed or read."""
    query = (
        "SELECT f.path FROM sessions s CROSS JOIN session_files f ON f.session_id = s.id WHERE s.project = ? "
        "ORDER BY s.ended_at DESC LIMIT ?"
    )
    return [path for (path,) in db.execute(query, (folder, _FILES_LISTED))]


def topics_in_several(db: Connection, folders: Collection[str]) -> list[str]:
    """Return the names that are a current topic in more than one of these folders."""
    query = (
        f"SELECT topic FROM memories WHERE kind = 'note' AND state = 'current' AND project {AMONG} "
        "AND topic IS NOT NULL GROUP BY topic HAVING count(DISTINCT project) > 1"
    )
    return [topic for (topic,) in db.execute(query, (json.dumps(list(folders)),))]
