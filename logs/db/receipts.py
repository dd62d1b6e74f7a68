"""Receipts: proof that a request was committed, with the leader's verdict."""

import json
from sqlite3 import Connection

import msgspec

from logs import clock
from logs.inbox.queue import Envelope
from logs.inbox.requests import Result

_KEPT_SECONDS = 3600


def exists(db: Connection, request_id: str) -> bool:
    return db.execute("SELECT 1 FROM receipts WHERE id = ?", (request_id,)).fetchone() is not None


def result_of(db: Connection, request_id: str) -> Result | None:
    row = db.execute("SELECT verdict FROM receipts WHERE id = ? AND task IS NULL", (request_id,)).fetchone()
    return json.loads(row[0]) if row else None


def issue(db: Connection, request_id: str, verdict: Result, task: Envelope | None = None) -> None:
    row = (request_id, clock.now(), json.dumps(verdict), task and msgspec.json.encode(task))
    db.execute("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?)", row)


def unfinished_tasks(db: Connection) -> list[Envelope]:
    rows = db.execute("SELECT task FROM receipts WHERE task IS NOT NULL ORDER BY at")
    return [msgspec.json.decode(task, type=Envelope) for (task,) in rows]


def expire(db: Connection) -> None:
    """Call only while the inbox is empty: a receipt is what keeps a leftover file from being done twice."""
    db.execute("DELETE FROM receipts WHERE at < ? AND task IS NULL", (clock.shifted(clock.now(), -_KEPT_SECONDS),))
