"""Connections to `recall.db`: snapshots for everyone, and fenced transactions for the leader.

Readers connect read-only, so they never checkpoint. That keeps clear of the SQLite bug, fixed in 3.51.3,
in which a write that races another connection's checkpoint is lost.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from logs import clock
from logs.errors import Fenced, NewerFormat, StoreDamaged, StoreUnavailable
from logs.layout import Store
from logs.migrations import FORMAT, format_of, migrate
from logs.version import VERSION

_BUSY_SECONDS = 3
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_PASSING = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_PERM,
}


@contextmanager
def _explained(store: Store) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGED:
            raise StoreDamaged(
                f"{store.database} is damaged ({error}) and was left as it is: run `local-recall doctor`"
            ) from error
        if code in _PASSING:
            raise StoreUnavailable(f"cannot use {store.database} just now: {error}") from error
        raise


class Reader:
    """A connection kept between snapshots, with its caches. It holds no lock between them. One thread at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: tuple[os.stat_result, sqlite3.Connection] | None = None

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. A store that has no database yet reads as empty, and is not created."""
        path = self._store.database
        with _explained(self._store):
            if db := self._connection():
                db.execute("BEGIN")
                try:
                    found = format_of(db)
                    if found > FORMAT:
                        raise NewerFormat(path, found, FORMAT)
                    if found == FORMAT:
                        yield db
                        return
                    if found:
                        raise StoreUnavailable(f"{path} awaits an upgrade: run `local-recall index`")
                except BaseException:
                    # A statement left half read would keep the snapshot, and so hold up every erase.
                    self.close()
                    raise
                finally:
                    if self._open:
                        db.rollback()
            with closing(sqlite3.connect(":memory:")) as db:
                migrate(db)
                yield db

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _connection(self) -> sqlite3.Connection | None:
        path = self._store.database
        file = path.stat() if path.exists() else None
        if self._open and not (file and os.path.samestat(file, self._open[0])):
            self.close()
        if file and not self._open:
            uri = f"{path.as_uri()}?mode=ro"
            db = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self._open = (file, db)
        return self._open[1] if self._open else None


@contextmanager
def snapshot(store: Store) -> Iterator[sqlite3.Connection]:
    try:
        reader = store.spare_readers.pop()
    except IndexError:
        reader = Reader(store)
    with reader.snapshot() as db:
        yield db
    store.spare_readers.append(reader)


def get_meta(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return default if row is None else row[0]


def set_meta(db: sqlite3.Connection, key: str, value: str | float | None) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


def current_epoch(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(epoch), 0) FROM leaders").fetchone()[0])


class Writer:
    """The leader's connection. Opening it raises the epoch, which fences every earlier leader."""

    def __init__(self, store: Store, mode: str, holds_lock: Callable[[], bool]) -> None:
        self._store = store
        self._holds_lock = holds_lock
        self._turn = threading.Lock()
        with _explained(store):
            self._db = db = sqlite3.connect(
                store.database, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            if (found := format_of(db)) > FORMAT:
                raise NewerFormat(store.database, found, FORMAT)
            for pragma in (
                "journal_mode = WAL",
                "synchronous = FULL",
                "secure_delete = ON",
                "cache_size = -16000",
                "temp_store = MEMORY",
            ):
                db.execute(f"PRAGMA {pragma}")
            db.execute("BEGIN IMMEDIATE")
            with db:
                migrate(db)
                self.epoch = current_epoch(db) + 1
                tenure = (self.epoch, os.getpid(), mode, VERSION, clock.now())
                db.execute("INSERT INTO leaders VALUES (?, ?, ?, ?, ?)", tenure)
                db.execute("DELETE FROM leaders WHERE epoch <= ?", (self.epoch - 1000,))
        self._file = store.database.stat()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commits on leaving, or rolls back on an error. Not re-entrant."""
        with self._turn, _explained(self._store):
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                self._check_fence()
                yield self._db

    def compact(self) -> None:
        """Rewrite the file, since a page that was once rearranged can keep a copy of a deleted row."""
        with self._turn, _explained(self._store):
            self._check_fence()
            # The copy is as large as the database, so it goes in an unnamed file.
            self._db.execute("PRAGMA temp_store = FILE")
            try:
                self._db.execute("VACUUM")
            finally:
                self._db.execute("PRAGMA temp_store = MEMORY")

    def empty_wal(self, *, wait: bool = True) -> bool:
        """False if a reader still needs what is in it or, without `wait`, if a transaction is open."""
        if not self._turn.acquire(blocking=wait):
            return False
        try:
            with _explained(self._store):
                self._check_fence()
                # Saves queue behind this, so it must not wait long for a reader.
                self._db.execute("PRAGMA busy_timeout = 100")
                return not self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
            self._turn.release()

    def _check_fence(self) -> None:
        if (found := format_of(self._db)) > FORMAT:
            raise NewerFormat(self._store.database, found, FORMAT)
        if current_epoch(self._db) != self.epoch:
            raise Fenced(f"epoch {self.epoch} is over")
        if not self._holds_lock():
            raise Fenced("the lock file was deleted or replaced")
        # A commit to a deleted file would succeed, and be lost.
        path = self._store.database
        if not path.exists() or not os.path.samestat(self._file, path.stat()):
            raise Fenced(f"{path} was deleted or replaced")
