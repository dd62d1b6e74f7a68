"""Which clients are on this machine, which of them are read, and which an upgrade has begun to read."""

import os
from collections.abc import Iterable
from sqlite3 import Connection

from msgspec import Struct

from indexer.transcripts import new_clients, roots
from logs import clock
from logs.clients import CLIENTS, FIRST_CLIENTS
from logs.db import processed_log
from logs.db.connection import current_epoch
from logs.settings import Settings
from logs.store import Store

_DAY_SECONDS = 86_400


class SourceStatus(Struct):
    """One folder of a client's transcripts."""

    client: str
    folder: str
    transcripts: int
    unread: int


class ClientStatus(Struct):
    """A client whose folder exists."""

    client: str
    read: bool
    """False if the `clients` setting leaves it out. Its transcripts are then not even counted."""
    transcripts: int


def source_statuses(
    store: Store, db: Connection, settings: Settings, unreadable: list[OSError] | None = None
) -> list[SourceStatus]:
    """Count the transcripts in every folder that is read. Errors in listing a folder are added to `unreadable`."""
    return _statuses(roots.chosen(roots.known(store), settings), db, unreadable)


def unread_transcripts(store: Store, db: Connection, settings: Settings, unreadable: list[OSError]) -> int:
    """Count the transcripts that have conversation that is not yet stored, quickly enough for every search."""
    return sum(source.unread for source in _statuses(roots.chosen(roots.in_use(store), settings), db, unreadable))


def _statuses(found: list[roots.Root], db: Connection, unreadable: list[OSError] | None) -> list[SourceStatus]:
    seen, set_aside = processed_log.file_states(db), processed_log.set_aside(db)
    sources = []
    for root in found:
        # The folders of the first clients have always been listed, even if they are missing.
        if root.client in FIRST_CLIENTS or os.path.exists(root.folder):
            transcripts = list(roots.transcripts(root, unreadable))
            unread = sum(seen.state_of(t.path) != t.seen and t.path not in set_aside for t in transcripts)
            sources.append(SourceStatus(root.client, root.folder, len(transcripts), unread))
    return sources


def client_statuses(store: Store, settings: Settings, sources: list[SourceStatus]) -> list[ClientStatus]:
    found = dict.fromkeys(root.client for root in roots.known(store) if os.path.exists(root.folder))
    return [
        ClientStatus(client, settings.reads(client), sum(s.transcripts for s in sources if s.client == client))
        for client in found
    ]


def clients_with_transcript_folders() -> set[str]:
    """Return the clients whose folders exist where this process looks for them. It needs no store."""
    return {root.client for root in roots.own_roots() if os.path.exists(root.folder)}


def upgrade_notice(db: Connection, settings: Settings, *, for_days: int, found: Iterable[str] = ()) -> str | None:
    """Return a notice of the clients that an upgrade began to read within so many days, if any.

    `found` names the clients that have transcripts, for when no leader of this release has run yet.
    """
    if settings.clients is not None or not current_epoch(db):
        return None
    record = new_clients.recorded(db)
    is_recent = record and record.at > clock.shifted(clock.now(), -for_days * _DAY_SECONDS)
    begun = {*(record.begun if record and is_recent else ()), *new_clients.not_yet_known(db).intersection(found)}
    if not (names := [CLIENTS[client] for client in sorted(begun) if client in CLIENTS]):
        return None
    return (
        f"Since its upgrade, local-recall also reads the conversations of {', '.join(names)}. "
        "The `clients` setting in config.toml chooses which clients are read."
    )
