"""What a hub must be told of forgotten memories, and what it has told of those that others forgot."""

from sqlite3 import Connection
from typing import NamedTuple

from logs.teammates import Part


class ForgottenRecord(NamedTuple):
    project: str
    part: Part
    remains: str


class LastingCorrection(NamedTuple):
    """Says that the note `id` stays corrected, though the note `by_id` that corrected it is forgotten."""

    id: str
    by_id: str
    is_retracted: bool
    """Whether it is an addition that stays out of its topic's text. Otherwise it stays superseded."""
    author: str
    """The teammate who says so, or "" for the user."""
    project: str


def get(db: Connection, memory_id: str) -> ForgottenRecord | None:
    row = db.execute("SELECT project, part, remains FROM hub_forgotten WHERE id = ?", (memory_id,)).fetchone()
    return ForgottenRecord(*row) if row else None


def add(db: Connection, memory_id: str, record: ForgottenRecord) -> None:
    db.execute("INSERT OR IGNORE INTO hub_forgotten VALUES (?, ?, ?, ?)", (memory_id, *record))


def withdraw(db: Connection, memory_id: str, author: str) -> None:
    db.execute("INSERT OR IGNORE INTO hub_withdrawn VALUES (?, ?)", (memory_id, author))


def is_withdrawn(db: Connection, memory_id: str, author: str | None = None) -> bool:
    """Tell whether this teammate, or else any, forgot a memory of theirs with this id."""
    query = "SELECT 1 FROM hub_withdrawn WHERE id = ?1 AND author = coalesce(?2, author)"
    return db.execute(query, (memory_id, author)).fetchone() is not None


def add_correction(db: Connection, correction: LastingCorrection) -> None:
    db.execute("INSERT OR IGNORE INTO hub_corrected VALUES (?, ?, ?, ?, ?)", correction)


def corrections_of(db: Connection, memory_id: str) -> list[LastingCorrection]:
    return [LastingCorrection(*row) for row in db.execute("SELECT * FROM hub_corrected WHERE id = ?", (memory_id,))]
