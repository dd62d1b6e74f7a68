"""Writes one batch to the hub, and records in the store what the hub accepted."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from indexer.exchange import tables as exchange_tables
from indexer.exchange.merge import RecordMerger
from indexer.hub import survey
from indexer.hub.outgoing import OutgoingBatch, Parcel
from indexer.hub.placement import Placement
from indexer.hub.rows import HubStream
from indexer.hub.server import tables
from indexer.hub.server.connection import HubConnection
from indexer.hub.survey import Cursors, Shares
from indexer.runtime.feature import LeaderContext
from logs.db.hub import link, outbox, seen
from logs.db.hub.link import PERSONAL, StreamCursor, StreamName
from logs.db.hub.seen import SeenMemory, SeenSession

Written = set[tuple[str, str]]
"""The kind and id of each row that changed the hub."""


class Delivery(NamedTuple):
    written: Written
    heads_before: dict[StreamName, int]
    streams: list[HubStream]
    """The role's streams, as the write left them."""


def deliver(
    hub: HubConnection, role: str, parcels: Sequence[Parcel], shares: Shares, known: Cursors
) -> Delivery | None:
    """Write rows in one transaction. Return None, and write none, if the hub has lost anything that was `known`."""
    own = {name: cursor for name, cursor in known.items() if name.author == role}
    wanted = {(PERSONAL, "private"), *((parcel.row.project, parcel.row.part) for parcel in parcels)}
    # A stream that was never written to leaves no commit by which its loss would be noticed.
    tables.add_streams(hub, wanted - {name[1:] for name, cursor in own.items() if cursor.last_commit})
    with tables.transaction(hub):
        tables.greet(hub)
        before = tables.own_streams(hub, locked=True)
        sharing = {stream.name[1:]: stream.sharing for stream in before}
        has_lost_a_choice = any(sharing.get(key, 0) < share.sharing for key, share in shares.items())
        if has_lost_a_choice or not wanted <= sharing.keys() or survey.lost_streams(hub, role, before, own):
            return None
        written = tables.write(hub, [parcel.row for parcel in parcels])
        return Delivery(written, {stream.name: stream.head for stream in before}, tables.own_streams(hub))


def cursors_after(delivery: Delivery, known: Cursors, placement: Placement) -> Cursors:
    """Return the cursors of the role's streams. One that was at its stream's end passes the rows just written."""
    cursors = {}
    for stream in delivery.streams:
        cursor = known.get(stream.name) or StreamCursor(conditions=placement.conditions(stream.name.project))
        is_at_end = cursor.position >= delivery.heads_before.get(stream.name, stream.head)
        position = stream.head if is_at_end else cursor.position
        cursors[stream.name] = StreamCursor(position, stream.last_commit, cursor.conditions)
    return cursors


def record_sent(leader: LeaderContext, db: Connection, role: str, batch: OutgoingBatch, written: Written) -> None:
    outbox.acknowledge(db, batch.entries)
    outbox.add_folders(db, batch.folders)
    outbox.hold_folders(db, batch.held_folders)
    link.count(db, sent=len(written))
    accepted = [parcel for parcel in batch.parcels if (parcel.row.kind, parcel.row.id) in written]
    seen.set_memories(db, ((int(p.entry.key), p.state) for p in accepted if isinstance(p.state, SeenMemory)))
    for parcel in accepted:
        if isinstance(parcel.state, SeenSession):
            seen.set_session(db, parcel.row.id, parcel.state)
    link.clear_set_aside(db, ((author, *key) for key in written for author in ("", role)))
    for kind, record_id, cause in batch.set_aside:
        link.set_aside(db, "", kind, record_id, cause)
    if any(parcel.row.body is None for parcel in batch.parcels):
        # Other machines now erase an entity that was kept only for what these tombstones name.
        merger = RecordMerger(leader, db)
        for key in exchange_tables.spared_entity_ids(db):
            merger.forget(key)
        merger.finish()


def queue_again(db: Connection, overtaken: Sequence[Parcel]) -> None:
    """Queue the rows that another machine's revision kept out, if this store has now merged that revision."""
    for parcel in overtaken:
        key = parcel.entry.key
        is_session = parcel.row.kind == "session"
        last = seen.session(db, str(key)) if is_session else seen.memories(db, [int(key)]).get(int(key))
        if last and last.revision >= parcel.row.revision:
            outbox.add(db, parcel.entry.kind, key)
