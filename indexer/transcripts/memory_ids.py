"""The ids of the memories that an event makes."""

from collections.abc import Callable
from functools import partial
from itertools import count, takewhile
from sqlite3 import Connection

from indexer.transcripts.events import Said
from logs.db import memory_log
from logs.memory import Kind, derived_id, numbered_ids


class ChunkIds:
    """Gives the id for each number of an event's chunks. An action is always one chunk."""

    def __init__(self, client: str, kind: Kind, key: str) -> None:
        self._parts = client, kind, key
        self._numbered: Callable[[int], str] | None = None

    def __call__(self, number: int) -> str:
        if self._parts[1] == "action":
            return derived_id(*self._parts)
        self._numbered = self._numbered or numbered_ids(*self._parts)
        return self._numbered(number)

    def __reduce__(self) -> tuple[type["ChunkIds"], tuple[str, Kind, str]]:
        return ChunkIds, self._parts


def known(db: Connection, client: str, kind: Kind, key: str) -> list[str]:
    """Return the ids, stored or forgotten, of the memories that an event made."""
    ids = map(ChunkIds(client, kind, key), [0] if kind == "action" else count())
    return list(takewhile(partial(memory_log.is_known, db), ids))


def supplement_key(said: Said) -> str:
    return f"{said.shared_key or said.key} supplement"
