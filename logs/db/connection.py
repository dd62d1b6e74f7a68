"""Connections to `recall.db`: snapshots for everyone, and fenced transactions for the leader.

Readers connect read-only, so they never checkpoint. That keeps clear of the SQLite bug, fixed in 3.51.3,
in which a write that races another connection's checkpoint is lost.
"""

import errno
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from logs import clock
from logs.db.migrations import FORMAT, add_stand_ins, format_of, migrate
from logs.db.unused_space import UnusedSpace
from logs.errors import Fenced, NewerFormat, SqliteTooOld, StoreDamaged, StoreUnavailable
from logs.store import Store
from logs.version import VERSION

_BUSY_SECONDS = 3
# For `RETURNING`, and for `ON CONFLICT` without a target.
_OLDEST_SQLITE = (3, 35)
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_PERM,
}
_STORAGE_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.EMFILE, errno.ENOMEM}


def check_sqlite() -> None:
    """Raise if the SQLite that this Python uses is too old."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise SqliteTooOld(sqlite3.sqlite_version, ".".join(map(str, _OLDEST_SQLITE)))


def is_storage_fault(error: BaseException) -> bool:
    """Tell whether an error is the fault of the disk or the database, and not of the item that was being worked on."""
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in _UNAVAILABLE | _DAMAGED
    if isinstance(error, OSError):
        return error.errno in _STORAGE_ERRNOS
    return isinstance(error, StoreUnavailable | StoreDamaged)


@contextmanager
def savepoint(db: sqlite3.Connection) -> Iterator[None]:
    """Undo the block's writes if it raises, and keep the transaction around it."""
    db.execute("SAVEPOINT attempt")
    try:
        yield
    except BaseException:
        # Some errors make SQLite roll back the whole transaction.
        if db.in_transaction:
            db.execute("ROLLBACK TO attempt")
            db.execute("RELEASE attempt")
        raise
    db.execute("RELEASE attempt")


@contextmanager
def _translating_errors(database: Path) -> Iterator[None]:
    """Turn SQLite's errors about damage, locks and the disk into errors that tell the user the cause."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGED:
            raise StoreDamaged(
                f"{database} is damaged ({error}) and was left as it is: run `local-recall doctor`"
            ) from error
        if code in _UNAVAILABLE:
            raise StoreUnavailable(f"cannot use {database} just now: {error}") from error
        raise


class Reader:
    """A read-only connection that is kept, with its caches, between snapshots.

    It holds no lock between them. Only one thread may use it at a time.
    """

    def __init__(self, store: Store) -> None:
        self._path = store.database
        self._open: tuple[os.stat_result, sqlite3.Connection] | None = None

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """Yield one consistent view. A store that has no database yet reads as empty, and is not created."""
        check_sqlite()
        with _translating_errors(self._path):
            try:
                if db := self._begin():
                    yield db
                    return
            except BaseException:
                # A statement left half read would keep the snapshot, and so hold up every erase.
                self.close()
                raise
            finally:
                if self._open:
                    self._open[1].rollback()
            with closing(sqlite3.connect(":memory:")) as db:
                migrate(db)
                yield db

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _begin(self) -> sqlite3.Connection | None:
        """Open a read transaction. Return None if no leader has created the tables yet."""
        if (db := self._connection()) is None:
            return None
        db.execute("BEGIN")
        if (found := format_of(db)) > FORMAT:
            raise NewerFormat(self._path, found, FORMAT)
        if 0 < found < FORMAT:
            # They end with this transaction, and so never hide the real tables once those exist.
            add_stand_ins(db, found)
        return db if found else None

    def _connection(self) -> sqlite3.Connection | None:
        path = self._path
        file = path.stat() if path.exists() else None
        if self._open and not (file and os.path.samestat(file, self._open[0])):
            self.close()
        if file and not self._open:
            uri = f"{path.as_uri()}?mode=ro"
            db = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self._open = (file, db)
            db.execute("PRAGMA temp_store = MEMORY")
        return self._open[1] if self._open else None


_idle_readers: WeakKeyDictionary[Store, list[Reader]] = WeakKeyDictionary()
"""Connections are kept between snapshots, because each new one parses the schema."""


@contextmanager
def snapshot(store: Store) -> Iterator[sqlite3.Connection]:
    """Yield a read-only connection that sees the database as it stands now. Any thread may call this."""
    idle = _idle_readers.setdefault(store, [])
    try:
        reader = idle.pop()
    except IndexError:
        reader = Reader(store)
    with reader.snapshot() as db:
        yield db
    idle.append(reader)


def close_idle_readers(store: Store) -> None:
    """Close the connections that `snapshot` keeps for a store."""
    for reader in _idle_readers.pop(store, []):
        reader.close()


def get_meta(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return default if row is None else row[0]


def set_meta(db: sqlite3.Connection, key: str, value: str | float | None) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


def current_epoch(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(epoch), 0) FROM leaders").fetchone()[0])


def _raise_epoch(db: sqlite3.Connection, mode: str) -> int:
    """Record this process as the next leader, and return its epoch."""
    epoch = current_epoch(db) + 1
    db.execute("INSERT INTO leaders VALUES (?, ?, ?, ?, ?)", (epoch, os.getpid(), mode, VERSION, clock.now()))
    db.execute("DELETE FROM leaders WHERE epoch <= ?", (epoch - 1000,))
    return epoch


class Writer:
    """The leader's connection. Opening it raises the epoch, which fences every earlier leader."""

    def __init__(self, store: Store, mode: str, holds_lock: Callable[[], bool]) -> None:
        check_sqlite()
        self._store = store
        self._holds_lock = holds_lock
        self._lock = threading.Lock()
        with _translating_errors(store.database):
            self._db = db = sqlite3.connect(
                store.database, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            if (found := format_of(db)) > FORMAT:
                raise NewerFormat(store.database, found, FORMAT)
            for pragma in (
                "journal_mode = WAL",
                "synchronous = FULL",
                "fullfsync = ON",
                "secure_delete = ON",
                "cache_size = -16000",
                "temp_store = MEMORY",
            ):
                db.execute(f"PRAGMA {pragma}")
            db.execute("BEGIN IMMEDIATE")
            with db:
                migrate(db)
                self.epoch = _raise_epoch(db, mode)
            self._unused_space = UnusedSpace(store.database, db.execute("PRAGMA page_size").fetchone()[0])
        self._file = store.database.stat()
        self._data_version = 0

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection in a transaction, after checking that this process still leads. It is not re-entrant."""
        with self._lock, _translating_errors(self._store.database):
            self._db.execute("BEGIN IMMEDIATE")
            try:
                with self._db:
                    self._check_fence()
                    yield self._db
            except BaseException:
                self._unused_space.assume_all_written()
                raise
            self._unused_space.note_commit()

    def clear_remains(self) -> bool:
        """Remove every byte of deleted rows from the database and its WAL. Return False if a reader prevents it."""
        with self._lock, _translating_errors(self._store.database):
            if not self._truncate_wal():
                return False
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                self._check_fence()
                # This number changes when another connection writes, and the pages that it wrote are unknown.
                if (version := self._db.execute("PRAGMA data_version").fetchone()[0]) != self._data_version:
                    self._data_version = version
                    self._unused_space.assume_all_written()
                if os.path.getsize(f"{self._store.database}-wal"):
                    return False
                self._unused_space.clear()
            # A cached page still has the remains, and would be written back with them.
            self._db.execute("PRAGMA shrink_memory")
            return True

    def empty_wal(self, *, wait: bool = True) -> bool:
        """Move the write-ahead log (WAL) into the database and truncate it.

        Return False if a reader still needs the WAL or, without `wait`, if a transaction is open.
        """
        if not self._lock.acquire(blocking=wait):
            return False
        try:
            with _translating_errors(self._store.database):
                return self._truncate_wal()
        finally:
            self._lock.release()

    def _truncate_wal(self) -> bool:
        self._check_fence()
        # Saves queue behind this, so it must not wait long for a reader.
        self._db.execute("PRAGMA busy_timeout = 100")
        try:
            return not self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def _check_fence(self) -> None:
        """Raise unless this process is still the leader, of a database that it can write."""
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
