"""The processed-log: how far each transcript has been read, and which ones keep failing."""

import json
import os
from collections.abc import Iterator
from pathlib import PurePath
from sqlite3 import Connection
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from logs import clock
from logs.memory import derived_id

TRIES = 3
"""A transcript, or a line of one, that fails this often is set aside."""

_CONCEALED = "(forgotten) "


class Progress(Struct, omit_defaults=True):
    """A transcript's cursor, and the counts of what was read."""

    offset: int = 0
    """How far it has been read: in bytes, or in `messages`."""
    messages: str = ""
    """For a transcript that is read as a list of messages, a digest of the id of each one that has been read."""
    fingerprint: int = 0
    rewound: int = 0
    """The position of the file's start. It grows when the file is rewritten, so later turns sort after earlier ones."""
    state: dict[str, Any] = {}
    """The extractor's own: ids, and the offsets of lines that it will need again."""
    memories: int = 0
    skipped: dict[str, int] = {}
    unknown: dict[str, dict[str, int]] = {}
    """How many records the source did not understand, by the client's version and then by their kind."""
    left_out: list[str] = []
    """Projects that were not being recorded. If one is let in, the file is read again."""
    at: str = ""


class FileState(NamedTuple):
    """A transcript's change token. While it is what it was at the end of the last reading, there is nothing to read."""

    size: int
    mtime_ns: int
    extractor: int
    checksum: int = 0
    """Of whatever else decides what is read: the files beside it, or its rows in a database."""


UNFINISHED = FileState(-1, -1, 0)


class FileStates(dict[str, FileState]):
    """Maps paths to their states. Use `state_of`, which also finds a transcript whose path was concealed."""

    def state_of(self, path: str) -> FileState | None:
        return self.get(path) or self.get(_concealed(path))


def file_states(db: Connection) -> FileStates:
    rows = db.execute("SELECT path, size, mtime_ns, extractor, checksum FROM transcripts")
    return FileStates((os.fsdecode(path), FileState(*seen)) for path, *seen in rows)


def conceal_paths(db: Connection, session_id: str) -> None:
    """Replace the paths of a session's transcripts with digests, since a path names the folder that it ran in."""
    query = "SELECT path, session_id FROM transcripts WHERE instr(path, ?) OR session_id = ?"
    for path, read_session in db.execute(query, (os.fsencode(session_id), session_id)).fetchall():
        name = os.fsdecode(path)
        if name.startswith(_CONCEALED):
            continue
        # A subagent's transcript is in a folder that is named after the session.
        if read_session == session_id or PurePath(name).stem.endswith(session_id) or session_id in PurePath(name).parts:
            db.execute("UPDATE OR REPLACE transcripts SET path = ? WHERE path = ?", (_concealed(name).encode(), path))


def _concealed(path: str) -> str:
    return _CONCEALED + derived_id(path)


def _key(db: Connection, path: str) -> bytes:
    concealed = _concealed(path).encode()
    is_concealed = db.execute("SELECT 1 FROM transcripts WHERE path = ?", (concealed,)).fetchone()
    return concealed if is_concealed else os.fsencode(path)


def progress_of(db: Connection, path: str) -> tuple[Progress, int]:
    """Return how far a transcript has been read, and the version of the source that read it."""
    query = "SELECT progress, extractor FROM transcripts WHERE path = ?"
    row = db.execute(query, (_key(db, path),)).fetchone()
    return (msgspec.json.decode(row[0], type=Progress), row[1]) if row else (Progress(), 0)


def entries(db: Connection, *, left_out_only: bool = False) -> Iterator[tuple[str, str, Progress]]:
    query = "SELECT path, client, progress FROM transcripts" + " WHERE left_out" * left_out_only
    for path, client, progress in db.execute(query):
        yield os.fsdecode(path), client, msgspec.json.decode(progress, type=Progress)


def waiting_paths(db: Connection) -> set[str]:
    """Return the transcripts whose last message was unfinished. Use `is_among` to look for a path in them."""
    return {os.fsdecode(path) for (path,) in db.execute("SELECT path FROM transcripts WHERE waiting")}


def is_among(path: str, recorded_paths: set[str]) -> bool:
    return bool(recorded_paths) and (path in recorded_paths or _concealed(path) in recorded_paths)


def is_read_elsewhere(db: Connection, path: str, client: str, session_id: str) -> bool:
    """Tell whether a session has been read from a transcript other than this one."""
    query = "SELECT 1 FROM transcripts WHERE session_id = ? AND client = ? AND path != ?"
    return db.execute(query, (session_id, client, _key(db, path))).fetchone() is not None


def record(
    db: Connection,
    path: str,
    client: str,
    seen: FileState,
    progress: Progress,
    *,
    session_id: str | None = None,
    is_waiting: bool = False,
) -> None:
    """Store a transcript's cursor. The first `session_id` that is given for it stays."""
    progress.at = clock.now()
    # An id in a transcript can hold half a surrogate pair, which cannot be stored.
    progress.state = json.loads(json.dumps(progress.state, ensure_ascii=False).encode(errors="replace"))
    row = (_key(db, path), client, *seen, bool(progress.left_out), msgspec.json.encode(progress).decode())
    db.execute(
        "INSERT OR REPLACE INTO transcripts "
        "(path, client, size, mtime_ns, extractor, checksum, left_out, progress, waiting, session_id) VALUES "
        "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, coalesce((SELECT session_id FROM transcripts WHERE path = ?1), ?10))",
        (*row, is_waiting, session_id),
    )
    clear_failures(db, path)


def read_again(db: Connection, path: str) -> None:
    db.execute("UPDATE transcripts SET extractor = 0 WHERE path = ?", (_key(db, path),))


def count_failure(db: Connection, path: str, cause: str) -> None:
    db.execute(
        "INSERT INTO failing_transcripts VALUES (?, 1, ?, ?, NULL) "
        "ON CONFLICT DO UPDATE SET tries = tries + 1, token = NULL, cause = excluded.cause, at = excluded.at",
        (os.fsencode(path), cause, clock.now()),
    )


def set_aside_while(db: Connection, path: str, cause: str, token: str) -> None:
    """Set a transcript aside at once, for as long as its change token stays the same."""
    row = (os.fsencode(path), TRIES, cause, clock.now(), token)
    db.execute("INSERT OR REPLACE INTO failing_transcripts VALUES (?, ?, ?, ?, ?)", row)


def set_aside_tokens(db: Connection, since: str) -> dict[str, str | None]:
    """Return the token, if any, given to `set_aside_while` for each transcript that was set aside after `since`."""
    rows = db.execute("SELECT path, token FROM failing_transcripts WHERE tries >= ? AND at > ?", (TRIES, since))
    return {os.fsdecode(path): token for path, token in rows}


def clear_failures(db: Connection, path: str) -> None:
    db.execute("DELETE FROM failing_transcripts WHERE path = ?", (os.fsencode(path),))


def set_aside(db: Connection) -> dict[str, str]:
    """Return the cause for each transcript that has run out of tries."""
    rows = db.execute("SELECT path, cause FROM failing_transcripts WHERE tries >= ?", (TRIES,))
    return {os.fsdecode(path): cause for path, cause in rows}


def allow_one_more_try(db: Connection) -> None:
    for (path,) in db.execute("SELECT DISTINCT path FROM failing_lines WHERE tries >= ?", (TRIES,)).fetchall():
        read_again(db, os.fsdecode(path))
    for table in ("failing_transcripts", "failing_lines"):
        db.execute(f"UPDATE {table} SET tries = min(tries, ?)", (TRIES - 1,))


def count_line_failure(db: Connection, path: str, position: int) -> None:
    query = "INSERT INTO failing_lines VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET tries = tries + 1"
    db.execute(query, (os.fsencode(path), position))


def clear_line_failures(db: Connection, path: str, start: int, end: int) -> None:
    """Forget the failures of the lines that were read after all, from `start` up to `end`."""
    query = "DELETE FROM failing_lines WHERE path = ? AND position >= ? AND position < ? AND tries < ?"
    db.execute(query, (os.fsencode(path), start, end, TRIES))


def lines_set_aside(db: Connection, path: str) -> set[int]:
    query = "SELECT position FROM failing_lines WHERE path = ? AND tries >= ?"
    return {position for (position,) in db.execute(query, (os.fsencode(path), TRIES))}
