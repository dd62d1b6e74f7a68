"""The processed-log: how far each transcript has been read, and which ones keep failing."""

import os
from collections.abc import Iterator
from sqlite3 import Connection
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from logs import clock

TRIES = 3
"""A transcript that fails this often in one place is set aside."""


class Progress(Struct, omit_defaults=True):
    offset: int = 0
    fingerprint: int = 0
    rewound: int = 0
    """Bytes read before the file was rewritten, so that later turns still sort after earlier ones."""
    state: dict[str, Any] = {}
    """The extractor's own: ids, and the offsets of tool calls that await their result."""
    memories: int = 0
    skipped: dict[str, int] = {}
    left_out: list[str] = []
    """Projects that were not being recorded. If one is let in, the file is read again."""
    at: str = ""


class Seen(NamedTuple):
    """A file as it was when last read to its end. While it stays so, there is nothing to read."""

    size: int
    mtime_ns: int
    extractor: int


UNFINISHED = Seen(-1, -1, 0)


def all_seen(db: Connection) -> dict[str, Seen]:
    rows = db.execute("SELECT path, size, mtime_ns, extractor FROM transcripts")
    return {os.fsdecode(path): Seen(*seen) for path, *seen in rows}


def progress_of(db: Connection, path: str) -> tuple[Progress, int]:
    """The progress, and the version of the extractor that made it."""
    query = "SELECT progress, extractor FROM transcripts WHERE path = ?"
    row = db.execute(query, (os.fsencode(path),)).fetchone()
    return (msgspec.json.decode(row[0], type=Progress), row[1]) if row else (Progress(), 0)


def entries(db: Connection, *, left_out_only: bool = False) -> Iterator[tuple[str, str, Progress]]:
    query = "SELECT path, client, progress FROM transcripts" + " WHERE left_out" * left_out_only
    for path, client, progress in db.execute(query):
        yield os.fsdecode(path), client, msgspec.json.decode(progress, type=Progress)


def record(db: Connection, path: str, client: str, seen: Seen, progress: Progress) -> None:
    progress.at = clock.now()
    row = (os.fsencode(path), client, *seen, bool(progress.left_out), msgspec.json.encode(progress).decode())
    db.execute("INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    clear_failures(db, path)


def read_again(db: Connection, path: str) -> None:
    db.execute("UPDATE transcripts SET extractor = 0 WHERE path = ?", (os.fsencode(path),))


def count_failure(db: Connection, path: str, cause: str) -> None:
    db.execute(
        "INSERT INTO failing_transcripts VALUES (?, 1, ?, ?) "
        "ON CONFLICT DO UPDATE SET tries = tries + 1, cause = excluded.cause, at = excluded.at",
        (os.fsencode(path), cause, clock.now()),
    )


def clear_failures(db: Connection, path: str) -> None:
    db.execute("DELETE FROM failing_transcripts WHERE path = ?", (os.fsencode(path),))


def set_aside(db: Connection, since: str = "") -> dict[str, str]:
    """The cause for each transcript that has run out of tries, and last failed after `since`."""
    rows = db.execute("SELECT path, cause FROM failing_transcripts WHERE tries >= ? AND at > ?", (TRIES, since))
    return {os.fsdecode(path): cause for path, cause in rows}


def allow_one_more_try(db: Connection) -> None:
    db.execute("UPDATE failing_transcripts SET tries = min(tries, ?)", (TRIES - 1,))
