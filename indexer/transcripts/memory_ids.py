"""The ids of the memories that an event makes."""

from collections.abc import Callable
from functools import partial
from itertools import count, takewhile
from sqlite3 import Connection

from indexer.transcripts.events import Said
from logs.db import memory_log
from logs.memory import Kind, derived_id, numbered_ids


def by_number(client: str, kind: Kind, key: str) -> Callable[[int], str]:
    """Return a function that gives the id for a chunk's number. An action is always one chunk."""
    if kind == "action":
        return lambda _: derived_id(client, kind, key)
    return numbered_ids(client, kind, key)


def known(db: Connection, client: str, kind: Kind, key: str) -> list[str]:
    """Return the ids, stored or forgotten, of the memories that an event made."""
    ids = map(by_number(client, kind, key), [0] if kind == "action" else count())
    return list(takewhile(partial(memory_log.is_known, db), ids))


def supplement_key(said: Said) -> str:
    return f"{said.shared_key or said.key} supplement"
