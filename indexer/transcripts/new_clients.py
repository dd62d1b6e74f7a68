"""Records which clients an upgrade has begun to read, so that the user can be told."""

import logging
from collections.abc import Collection
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from indexer.transcripts.sources import SOURCES
from logs import clock
from logs.clients import FIRST_CLIENTS
from logs.db.connection import Writer, get_meta, set_meta, snapshot
from logs.store import Store

_KEY = "clients"

log = logging.getLogger(__name__)


class KnownClients(Struct):
    known: list[str]
    """Every client that a leader of this store has had a source for."""
    begun: list[str] = []
    """Those that the last upgrade added, and that had transcripts."""
    at: str = ""


def recorded(db: Connection) -> KnownClients | None:
    stored = get_meta(db, _KEY)
    return msgspec.json.decode(stored, type=KnownClients) if stored else None


def not_yet_known(db: Connection) -> set[str]:
    """Return the clients that this release has a source for, and that no leader of this store has had one for."""
    return set(SOURCES) - set(before.known if (before := recorded(db)) else FIRST_CLIENTS)


def record(store: Store, writer: Writer, found: Collection[str]) -> None:
    """Record that all of this release's clients are known. `found` names those that have transcripts."""
    with snapshot(store) as db:
        before, added = recorded(db), not_yet_known(db)
    if before and not added:
        return
    # A new store was not upgraded: `install` has said what it found.
    begun = sorted(added.intersection(found)) if before or writer.epoch > 1 else []
    known = sorted({*SOURCES, *(before.known if before else ())})
    with writer.transaction() as db:
        set_meta(db, _KEY, msgspec.json.encode(KnownClients(known, begun, clock.now())).decode())
    if begun:
        log.info("began to read the transcripts of %s", ", ".join(begun))
