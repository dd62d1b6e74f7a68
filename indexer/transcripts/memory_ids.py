"""The ids of the memories that an event makes."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import count, takewhile
from sqlite3 import Connection

from msgspec import Struct

from indexer.transcripts.events import Said
from logs.db import memory_log
from logs.memory import Kind, derived_id, numbered_ids


class ChunkIds(Struct, array_like=True, dict=True):
    """Gives the id for each number of an event's chunks. An action is always one chunk."""

    client: str
    kind: Kind
    key: str

    def __call__(self, number: int) -> str:
        return derived_id(self.client, self.kind, self.key) if self.kind == "action" else self._numbered(number)

    @cached_property
    def _numbered(self) -> Callable[[int], str]:
        return numbered_ids(self.client, self.kind, self.key)


def known(db: Connection, client: str, kind: Kind, key: str) -> list[str]:
    """Return the ids, stored or forgotten, of the memories that an event made."""
    ids = map(ChunkIds(client, kind, key), [0] if kind == "action" else count())
    return list(takewhile(partial(memory_log.is_known, db), ids))


def supplement_key(said: Said) -> str:
    return f"{said.shared_key or said.key} supplement"
