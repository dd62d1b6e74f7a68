"""Receipts, which record that a request was committed and what its result was."""

import json
from sqlite3 import Connection
from typing import Any

from logs import clock

_KEPT_SECONDS = 3600


def exists(db: Connection, request_id: str) -> bool:
    return db.execute("SELECT 1 FROM receipts WHERE id = ?", (request_id,)).fetchone() is not None


def result_of(db: Connection, request_id: str) -> dict[str, Any] | None:
    """Return a request's result, or None until the request and any task that follows it are done."""
    row = db.execute("SELECT verdict FROM receipts WHERE id = ? AND task IS NULL", (request_id,)).fetchone()
    return json.loads(row[0]) if row else None


def issue(db: Connection, request_id: str, result: dict[str, Any], task: bytes | None = None) -> None:
    """Record a request's result. `task` is the encoded request, if work on it remains to be done."""
    db.execute(
        "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?)", (request_id, clock.now(), json.dumps(result), task)
    )


def unfinished_tasks(db: Connection) -> list[bytes]:
    return [task for (task,) in db.execute("SELECT task FROM receipts WHERE task IS NOT NULL ORDER BY at")]


def expire(db: Connection) -> None:
    """Delete old receipts.

    Call this only while the inbox is empty, because a receipt keeps a leftover file from being committed twice.
    """
    db.execute("DELETE FROM receipts WHERE at < ? AND task IS NULL", (clock.shifted(clock.now(), -_KEPT_SECONDS),))
