"""What a command asks the hub directly, without a leader: to set it up, and how this store stands with it."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from indexer.hub import survey
from indexer.hub.errors import HubError
from indexer.hub.placement import Placement
from indexer.hub.server import address, tables
from indexer.hub.server.address import HubAddress
from indexer.hub.server.connection import HubConnection, connect
from logs.db.connection import snapshot
from logs.db.hub import link
from logs.db.hub.link import HubLink
from logs.privacy.policy import Policy
from logs.store import Store
from logs.teammates import Part

_PATIENCE_SECONDS = 10


class Admission(NamedTuple):
    address: HubAddress
    place: str
    role: str
    shared: set[tuple[str, Part]]
    """The project key and part of everything that this role shares already."""


class Standing(NamedTuple):
    to_fetch: int
    clock_ahead_seconds: float
    """How far this machine's clock is ahead of the server's."""


def set_up(url: str) -> tuple[str, int, int]:
    """Create or upgrade the schema. Return how messages name the hub, and its format before and after."""
    with _tried_once(address.parse(url)) as hub:
        return hub.place, tables.install(hub), tables.FORMAT


def admit(url: str) -> Admission:
    """Check that the role in a connection string can use the hub. Raises `HubError` with the repair if not."""
    given = address.parse(url)
    with _tried_once(given) as hub:
        role = tables.greet(hub).role
        shared = {(stream.name.project, stream.name.part) for stream in tables.own_streams(hub) if stream.sharing % 2}
        return Admission(given._replace(public=address.completed(given.public, hub)), hub.place, role, shared)


def standing(store: Store, joined: HubLink, policy: Policy) -> Standing:
    with _connected(HubAddress(joined.address, address.saved_secrets(store))) as hub:
        ahead = -tables.greet(hub).server_time + time.time()
        streams = tables.streams(hub)
        with snapshot(store) as db:
            known, shares, placement = link.cursors(db), link.shares(db), Placement(db, joined, policy)
            cursors = [survey.cursor_for(stream, known, joined.role, shares, placement) for stream in streams]
        counts = (
            tables.count_after(hub, stream, cursor.position, only_tombstones=not cursor.conditions)
            for stream, cursor in zip(streams, cursors, strict=True)
            if cursor.position < stream.head
        )
        return Standing(sum(counts), ahead)


@contextmanager
def _connected(given: HubAddress) -> Iterator[HubConnection]:
    with closing(connect(given.public, given.secrets, _PATIENCE_SECONDS)) as hub, hub.explaining_errors():
        yield hub


@contextmanager
def _tried_once(given: HubAddress) -> Iterator[HubConnection]:
    try:
        with _connected(given) as hub:
            yield hub
    except HubError as error:
        raise error.without_retry() from None
