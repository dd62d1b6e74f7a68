"""What a reader takes from the inbox, so that it sees writes that no leader has committed yet."""

from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from logs import inbox, memory_log
from logs.errors import NewerFormat
from logs.layout import Store
from logs.memory import Memory
from logs.requests import Create, Forget


class Pending(NamedTuple):
    creates: list[Create]
    forgotten: set[str]

    def hidden(self, db: Connection) -> set[str]:
        return memory_log.with_derived(db, self.forgotten)

    def uncommitted(self, db: Connection) -> list[Create]:
        return [
            create
            for create in self.creates
            if create.note.id not in self.forgotten and not memory_log.is_known(db, create.note.id)
        ]

    def notes(self, db: Connection) -> list[Memory]:
        return [create.note for create in self.uncommitted(db) if create.is_unconditional]


class InboxView:
    """Look here before opening a snapshot: a request then shows in one of the two, whenever it commits."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: dict[str, Create | Forget | None] = {}

    def look(self) -> Pending:
        known = self._read
        self._read = found = {
            name: known[name] if name in known else self._load(name) for name in inbox.waiting(self._store)
        }
        return Pending(
            [request for request in found.values() if isinstance(request, Create)],
            {key for request in found.values() if isinstance(request, Forget) for key in request.ids},
        )

    def _load(self, name: str) -> Create | Forget | None:
        # The leader reports the files that cannot be read.
        with suppress(FileNotFoundError, msgspec.DecodeError, NewerFormat):
            envelope = inbox.read(self._store.inbox / name)
            if envelope.tag == inbox.tag_of(Create):
                return envelope.request(Create)
            if envelope.tag == inbox.tag_of(Forget):
                return envelope.request(Forget)
        return None
