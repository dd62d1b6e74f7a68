"""Queries that describe the store's past: memories per day, and who has led."""

import json
from collections.abc import Sequence
from itertools import pairwise
from sqlite3 import Connection

from msgspec import Struct

from logs.memory import KINDS

# With every leading column of `memories_by_kind` given, each count is a short walk along that index.
_FROM_PROJECT = f"FROM memories WHERE kind IN {KINDS} AND state = 'current' AND project = ?"


class Takeover(Struct):
    """The moment at which a process became the leader."""

    epoch: int
    pid: int
    mode: str
    version: str
    since: str


def count_per_period(db: Connection, project: str, boundaries: Sequence[str]) -> list[int]:
    """Return how many current memories of a project date from between each two consecutive timestamps."""
    query = (
        f"SELECT (SELECT count(*) {_FROM_PROJECT} AND occurred_at >= json_extract(period.value, '$[0]') "
        "AND occurred_at < json_extract(period.value, '$[1]')) FROM json_each(?) period"
    )
    return [count for (count,) in db.execute(query, (project, json.dumps(list(pairwise(boundaries)))))]


def latest_timestamp(db: Connection, project: str, earliest: str, latest: str) -> str | None:
    """Return the time of a project's newest current memory between two timestamps, or None if it has none."""
    query = f"SELECT max(occurred_at) {_FROM_PROJECT} AND occurred_at BETWEEN ? AND ?"
    found: str | None = db.execute(query, (project, earliest, latest)).fetchone()[0]
    return found


def takeovers(db: Connection, limit: int) -> list[Takeover]:
    """Return the latest takeovers, newest first."""
    query = "SELECT epoch, pid, mode, version, since FROM leaders ORDER BY epoch DESC LIMIT ?"
    return [Takeover(*row) for row in db.execute(query, (limit,))]
