"""The inbox: one immutable file per write request, named so that name order is arrival order."""

import os
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from logs import clock
from logs.db.connection import check_sqlite, snapshot
from logs.durable import write_durably
from logs.errors import NewerFormat, StoreDamaged, StoreUnavailable
from logs.in_use import when_free
from logs.inbox.requests import Request
from logs.store import Store

FORMAT = 1
SUFFIX = ".json"
_DIGITS = 20

R = TypeVar("R", bound=Request)


class Envelope(msgspec.Struct):
    format: int
    id: str
    at: str
    tag: str
    body: msgspec.Raw

    def request(self, kind: type[R]) -> R:
        return msgspec.json.decode(self.body, type=kind)


class _Header(msgspec.Struct):
    format: int


class _Arrivals:
    """Gives strictly rising numbers, so that a clock that is set back cannot reorder writes."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._last = 0

    def next(self, waiting: list[str]) -> int:
        """Return a number above this process's last, and above those of the waiting requests."""
        numbers = (int(name[:_DIGITS]) for name in reversed(waiting) if name[:_DIGITS].isdecimal())
        self._last = max(time.time_ns(), self._last + 1, next(numbers, 0) + 1)
        return self._last


_arrivals = _Arrivals()


def tag_of(kind: type[Request]) -> str:
    return str(kind.__struct_config__.tag)


def submit(store: Store, request: Request) -> str:
    """Put a request, already redacted, durably in the inbox. Return the id of its receipt."""
    check_sqlite()
    # Only a newer format forbids saving: the inbox outlasts a database that is busy or damaged.
    if store.database.exists():
        with suppress(StoreDamaged, StoreUnavailable), snapshot(store):
            pass
    body = msgspec.Raw(msgspec.json.encode(request))
    envelope = Envelope(FORMAT, str(uuid.uuid4()), clock.now(), tag_of(type(request)), body)
    store.create()
    try:
        with _arrivals.lock:
            name = f"{_arrivals.next(waiting(store)):0{_DIGITS}d}-{envelope.id}{SUFFIX}"
            write_durably(store.inbox / name, msgspec.json.encode(envelope))
    except OSError as error:
        raise StoreUnavailable(f"nothing was saved: cannot write to {store.inbox}: {error.strerror}") from error
    return envelope.id


def waiting(store: Store) -> list[str]:
    """Return the file names of the waiting requests, oldest first."""
    try:
        return sorted(name for name in os.listdir(store.inbox) if name.endswith(SUFFIX))
    except FileNotFoundError:
        return []


def read(path: Path) -> Envelope:
    """Read a request's file.

    Raises `msgspec.DecodeError` if it is not a request, and `FileNotFoundError` if it has been committed.
    """
    data = when_free(path.read_bytes)
    if (found := msgspec.json.decode(data, type=_Header).format) > FORMAT:
        raise NewerFormat(path, found, FORMAT)
    return msgspec.json.decode(data, type=Envelope)
