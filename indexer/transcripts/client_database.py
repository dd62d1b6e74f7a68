"""Opens a client's SQLite database without writing to it, holding it up, or reaching tables other than those named."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from indexer.transcripts.source import BusyTranscript, UnreadableTranscript
from logs.signature import FileSignature, file_signature

_LOCK_WAIT_SECONDS = 0.05
_BUSY_CODES = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_READONLY}
_HARMLESS_ACTIONS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_TRANSACTION}
_LOCKED = "its client has locked it"
_CHANGED = "its client was writing to it"


class DatabaseSignature(NamedTuple):
    """Changes with every write to a database."""

    file: FileSignature
    log: tuple[int, int] | None
    """The size and time of the write-ahead log, if there is one."""

    @property
    def mtime_ns(self) -> int:
        return max(self.file.mtime_ns, self.log[1] if self.log else 0)

    @property
    def idle_seconds(self) -> float:
        return time.time() - self.mtime_ns / 1e9


def database_signature(path: str) -> DatabaseSignature | None:
    """Return a database's signature, or None if there is no such file."""
    if not os.path.isfile(path) or (file := file_signature(path)) is None:
        return None
    log = file_signature(os.path.realpath(path) + "-wal")
    return DatabaseSignature(file, (log.size, log.mtime_ns) if log else None)


@contextmanager
def reading(path: str, tables: Collection[str]) -> Iterator[sqlite3.Connection]:
    """Give one snapshot of a database, in which only `tables` can be read. Keep it open briefly.

    Raise `BusyTranscript` if it is locked or changed meanwhile, and `UnreadableTranscript` for any other fault.
    """
    if (before := database_signature(path)) is None:
        raise UnreadableTranscript(path, "it is gone")
    real = os.path.realpath(path)
    # With a write-ahead log, readers do not block the writer. Without one they would, or else SQLite would create
    # the log. So such a file is read with no lock, and what was read counts only if the file has not changed.
    is_unlocked = before.log is None
    if is_unlocked and _is_mid_commit(real):
        raise BusyTranscript(path, _CHANGED)
    option = "&immutable=1" if is_unlocked else "&readonly_shm=1" if os.path.exists(real + "-shm") else ""
    try:
        uri = f"{_uri(real)}?mode=ro{option}"
        with closing(sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            db.set_authorizer(lambda action, table, *_: _permission(action, table, tables))
            db.execute("BEGIN")
            yield db
    except sqlite3.Error as error:
        raise _explained(error, path, before) from error
    finally:
        if is_unlocked and (_is_mid_commit(real) or database_signature(path) != before):
            raise BusyTranscript(path, _CHANGED)


def _uri(path: str) -> str:
    # SQLite takes no host name, so that of a Windows share must be part of the path.
    uri = Path(path).as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _permission(action: int, table: str | None, tables: Collection[str]) -> int:
    is_allowed_read = action == sqlite3.SQLITE_READ and (table in tables or table == "sqlite_master")
    return sqlite3.SQLITE_OK if is_allowed_read or action in _HARMLESS_ACTIONS else sqlite3.SQLITE_DENY


def _is_mid_commit(path: str) -> bool:
    """Tell whether a rollback journal is in force. SQLite writes its first byte before it changes the database."""
    try:
        with open(path + "-journal", "rb") as journal:
            return journal.read(1) not in (b"", b"\0")
    except FileNotFoundError:
        return False


def _explained(error: sqlite3.Error, path: str, before: DatabaseSignature) -> UnreadableTranscript:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in _BUSY_CODES:
        return BusyTranscript(path, _LOCKED)
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR):
        is_changed = database_signature(path) != before
        return BusyTranscript(path, _CHANGED) if is_changed else UnreadableTranscript(path, "it cannot be opened")
    is_damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return UnreadableTranscript(path, "it is damaged" if is_damaged else "its tables are of an unknown format")
