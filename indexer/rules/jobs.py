"""The leader's handlers for pinning and dismissing."""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.rules import tables
from indexer.rules.requests import DismissSentences, SetPin
from indexer.runtime.feature import Feature, LeaderContext
from logs.db import memory_log, pins
from logs.errors import BadInput
from logs.inbox.requests import Result
from logs.memory import Memory


def _set_pin(leader: LeaderContext, db: Connection, request: SetPin) -> Result:
    if memory_log.get(db, request.id) is None:
        raise BadInput(f"note {request.id} was forgotten meanwhile")
    pins.put(db, request.id, pinned=request.pinned)
    return {}


def _dismiss(leader: LeaderContext, db: Connection, request: DismissSentences) -> Result:
    tables.dismiss(db, request.sentences)
    return {}


def _after_erasure(leader: LeaderContext, db: Connection, gone: Sequence[Memory]) -> None:
    tables.remove(db, (memory.id for memory in gone))


FEATURE = Feature(handlers={SetPin: _set_pin, DismissSentences: _dismiss}, on_erase=_after_erasure)
