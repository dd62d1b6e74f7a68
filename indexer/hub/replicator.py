"""Moves records between the store and the hub, one bounded step at a time.

Every step can be interrupted or repeated. A page commits with its cursor, an entry leaves the outbox only once the
hub has committed its row, and storing a row twice changes nothing. No transaction of the store waits for the network.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from sqlite3 import Connection

from indexer.hub import incoming, sending, survey
from indexer.hub.errors import HubError
from indexer.hub.outgoing import BatchBuilder
from indexer.hub.placement import Placement
from indexer.hub.rows import HubStream, IncomingRow
from indexer.hub.server import tables
from indexer.hub.server.connection import HubConnection
from indexer.runtime.feature import LeaderContext
from logs.db.connection import snapshot
from logs.db.hub import link, outbox
from logs.db.hub.link import PERSONAL, HubLink, StreamCursor, StreamName
from logs.db.hub.outbox import Queued
from logs.errors import describe
from logs.inbox.pending import InboxView
from logs.privacy.policy import Policy

_PARTS_IN_ORDER = ("private", "notes", "conversation")
_StoreRows = Callable[[LeaderContext, Connection, HubLink, Policy, Sequence[IncomingRow]], None]

log = logging.getLogger(__name__)


class LinkChanged(Exception):
    """The store left the hub, or joined it again, during a step."""


class Replicator:
    """Lives as long as one connection. Only one thread may use it at a time."""

    def __init__(self, leader: LeaderContext, joined: HubLink, hub: HubConnection) -> None:
        self._leader, self.joined, self.hub = leader, joined, hub
        self._inbox = InboxView(leader.store)
        self._streams: list[HubStream] = []
        self._cursors: dict[StreamName, StreamCursor] = {}
        self._listening: set[str] | None = None
        self.surveyed_at: float | None = None
        """When the hub's streams were last listed, by the monotonic clock. None if they must be before going on."""

    def has_news(self) -> bool:
        """Tell whether the hub has announced a write, without waiting for it."""
        if list(self.hub.notifies(timeout=0)):
            self.surveyed_at = None
        return self.surveyed_at is None

    def step(self, notes_of: str | None = None) -> bool:
        """Read one page or else send one batch. Return False if there was nothing to do.

        With `notes_of`, only that project's notes are read, and no conversation is sent.
        """
        if self.surveyed_at is None:
            self._survey()
        unread = [stream for stream in self._streams if self._cursors[stream.name].position < stream.head]
        if notes_of:
            unread = [s for s in unread if s.name.project in (notes_of, PERSONAL) and s.name.part != "conversation"]
        with snapshot(self._leader.store) as db:
            if _has_untold_choice(db):
                self.surveyed_at = None
                return True
        if unread:
            self._pull(unread[0], len(unread))
            return True
        return self._push(Queued.NOTE if notes_of else Queued.SESSION)

    def retry_set_aside(self) -> bool:
        """Try again the records that could not be stored or sent, and tell whether there were any."""
        with snapshot(self._leader.store) as db:
            records = link.records_set_aside(db)
        for author, kind, record_id, _ in records:
            theirs = [s for s in self._streams if s.name.author == author and self._cursors[s.name].conditions]
            rows = tables.rows_named(self.hub, theirs, kind, record_id) if theirs else []
            with self.transaction() as db:
                link.clear_set_aside(db, [(author, kind, record_id)])
                self._store(db, rows)
                if not author:
                    outbox.resend_record(db, kind, record_id)
        return bool(records)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._leader.watchdog.computing(), self._leader.db.transaction() as db:
            if (current := link.current(db)) is None or current.joining != self.joined.joining:
                raise LinkChanged
            yield db

    def _placement(self, db: Connection) -> Placement:
        return Placement(db, self.joined, self._leader.policy())

    def _survey(self) -> None:
        """List the hub's streams, agree with it on what is shared, and work out where to go on reading each stream."""
        hub, role, began = self.hub, self.joined.role, time.monotonic()
        if (found := tables.greet(hub).role) != role:
            raise HubError(
                f"{hub.place} takes this store for the role {found}, and it joined as {role}",
                "name the user in the URL of `local-recall hub join`",
            )
        with snapshot(self._leader.store) as db:
            shares, known = link.shares(db), link.cursors(db)
        # Listening comes before listing, so that no write falls between the two.
        if (shared := {project for project, _ in shares}) != self._listening:
            tables.listen(hub, role, shared)
            self._listening = shared
        streams = tables.streams(hub)
        lost = survey.lost_streams(hub, role, streams, known)
        if (settled := survey.settle_shares(hub, role, streams, shares)) or lost:
            with self.transaction() as db:
                survey.start_over(db, role, lost)
                for share in settled:
                    link.settle_share(db, *share)
            return self._survey()
        with snapshot(self._leader.store) as db:
            placement = self._placement(db)
            cursors = {stream.name: survey.cursor_for(stream, known, role, shares, placement) for stream in streams}
            has_due_folders = bool(survey.folders_to_queue(db, placement))
        # A cursor with rows to read is saved with the first of them.
        changed = [(s.name, cursors[s.name]) for s in streams if cursors[s.name] != known.get(s.name)]
        heads = {stream.name: stream.head for stream in streams}
        changed = [(name, cursor) for name, cursor in changed if cursor.position >= heads[name]]
        if changed or has_due_folders:
            with self.transaction() as db:
                link.set_cursors(db, changed)
                placement = self._placement(db)
                survey.queue_folders(db, placement, survey.folders_to_queue(db, placement))
        # Tombstones without a project come first, so that nothing is shown that they erase.
        streams.sort(
            key=lambda s: (s.name.project != PERSONAL, _PARTS_IN_ORDER.index(s.name.part), s.name.author != role)
        )
        self._streams, self._cursors, self.surveyed_at = streams, cursors, began
        return None

    def _pull(self, stream: HubStream, unread_streams: int) -> None:
        cursor = self._cursors[stream.name]
        rows = tables.page(self.hub, stream, cursor.position, only_tombstones=not cursor.conditions)
        cursor = cursor._replace(position=rows[-1].position if rows else stream.head)
        still_unread = unread_streams - (cursor.position >= stream.head)
        try:
            self._commit_page(stream.name, cursor, rows, still_unread, incoming.store_rows)
        except Exception as error:  # the second try finds the rows at fault, and raises any other error again
            log.debug("storing a page row by row: %s", describe(error))
            self._commit_page(stream.name, cursor, rows, still_unread, incoming.store_sound_rows)
        self._cursors[stream.name] = cursor

    def _commit_page(
        self,
        name: StreamName,
        cursor: StreamCursor,
        rows: Sequence[IncomingRow],
        unread_streams: int,
        store: _StoreRows,
    ) -> None:
        with self.transaction() as db:
            self._store(db, rows, store)
            link.set_cursors(db, [(name, cursor)])
            link.set_unread(db, unread_streams)

    def _store(
        self, db: Connection, rows: Sequence[IncomingRow], store: _StoreRows = incoming.store_sound_rows
    ) -> None:
        if rows:
            store(self._leader, db, self.joined, self._leader.policy(), rows)
            link.count(db, received=len(rows))

    def _push(self, last_kind: Queued) -> bool:
        """Send one batch of the entries up to this kind. Return False if none waits."""
        role, pending = self.joined.role, self._inbox.read_pending()
        with snapshot(self._leader.store) as db:
            if not outbox.next_entries(db, 1, last_kind):
                return False
            if _has_untold_choice(db):
                return True
            builder = BatchBuilder(db, self._placement(db), self._leader.policy().redactor, pending.hidden(db))
            batch, shares, saved = builder.build(last_kind), link.shares(db), link.cursors(db)
        known, written, cursors = saved | self._cursors, set(), {}
        if batch.parcels:
            if (delivery := sending.deliver(self.hub, role, batch.parcels, shares, known)) is None:
                self.surveyed_at = None
                return True
            with snapshot(self._leader.store) as db:
                written, cursors = delivery.written, sending.cursors_after(delivery, known, self._placement(db))
            self._streams = delivery.streams + [stream for stream in self._streams if stream.name.author != role]
        # Should the rest of this step fail, the next one finds out from the store where it stands.
        surveyed_at, self.surveyed_at = self.surveyed_at, None
        overtaken = [p for p in batch.parcels if p.is_change and (p.row.kind, p.row.id) not in written]
        own = [stream for stream in self._streams if stream.name.author == role]
        rivals = [row for p in overtaken for row in tables.rows_named(self.hub, own, p.row.kind, p.row.id)]
        with self.transaction() as db:
            link.set_cursors(db, ((name, cursor) for name, cursor in cursors.items() if cursor != saved.get(name)))
            sending.record_sent(self._leader, db, role, batch, written)
            self._store(db, rivals)
            sending.queue_again(db, overtaken)
        self._cursors, self.surveyed_at = self._cursors | cursors, surveyed_at
        return True


def _has_untold_choice(db: Connection) -> bool:
    return any(share.wanted is not None for share in link.shares(db).values())
