"""Turns the next entries of the outbox into rows for the hub: redacted, and only from projects that may be sent."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

import msgspec

from indexer.exchange import lineage
from indexer.exchange.formats.validation import redacted_record
from indexer.exchange.records import MemoryRecord
from indexer.graph.tables import entity_records
from indexer.hub import digests, forgetting, sessions
from indexer.hub.checks import checked_record
from indexer.hub.placement import Placement
from indexer.hub.rows import MAX_BODY_BYTES, MAX_ID_BYTES, MAX_REVISION, MemoryBody, OutgoingRow, RowKind
from logs import clock, origins
from logs.db import authors, memory_log, pins
from logs.db.hub import outbox, seen, stored
from logs.db.hub.link import PERSONAL
from logs.db.hub.outbox import OutboxEntry, Queued
from logs.db.hub.seen import SeenMemory, SeenSession
from logs.db.hub.stored import PlacedTurn
from logs.db.session_log import WITHHELD_TITLE
from logs.errors import BadInput
from logs.memory import Memory
from logs.privacy.redaction import RULES_VERSION, Redactor
from logs.teammates import author_of, part_of

_BATCH_ENTRIES = 1000
_BATCH_BYTES = 2 << 20
_READ_AT_ONCE = 50


@dataclass
class Parcel:
    """One row, and what to record once the hub has it."""

    entry: OutboxEntry
    row: OutgoingRow
    state: SeenMemory | SeenSession | None = None
    is_change: bool = False
    """Whether it builds on a revision that another machine may have built on first."""


@dataclass
class OutgoingBatch:
    entries: list[OutboxEntry] = field(default_factory=list)
    """Every entry that was looked at, whether or not it needs a row."""
    parcels: list[Parcel] = field(default_factory=list)
    folders: dict[str, str] = field(default_factory=dict)
    """The project key of each folder that memories are sent from."""
    held_folders: set[str] = field(default_factory=set)
    set_aside: list[tuple[RowKind, str, str]] = field(default_factory=list)


class BatchBuilder:
    def __init__(self, db: Connection, placement: Placement, redactor: Redactor, hidden: Container[str]) -> None:
        """`hidden` has the ids of what is forgotten but not erased yet. Its tombstone will take its place."""
        self._db, self._placement, self._redactor, self._hidden = db, placement, redactor.remembering(), hidden
        self._batch = OutgoingBatch()
        self._bytes = 0

    def build(self, last_kind: Queued) -> OutgoingBatch:
        entries = outbox.next_entries(self._db, _BATCH_ENTRIES, last_kind)
        for start in range(0, len(entries), _READ_AT_ONCE):
            if self._bytes < _BATCH_BYTES:
                self._add_all(entries[start : start + _READ_AT_ONCE])
        return self._batch

    def _add_all(self, entries: Sequence[OutboxEntry]) -> None:
        db = self._db
        seqs = [int(entry.key) for entry in entries if entry.kind in (Queued.NOTE, Queued.TURN)]
        memories, states, turns = memory_log.by_seq(db, seqs), seen.memories(db, seqs), stored.placements(db, seqs)
        for entry in entries:
            if self._bytes >= _BATCH_BYTES:
                return
            self._batch.entries.append(entry)
            if entry.kind is Queued.TOMBSTONE:
                if row := forgetting.tombstone_row(db, str(entry.key), self._placement):
                    self._add(Parcel(entry, row))
            elif entry.kind is Queued.SESSION:
                self._add_session(entry)
            elif entry.kind in (Queued.PIN, Queued.DISMISSAL):
                self._add_decisions(entry)
            elif (memory := memories.get(int(entry.key))) and self._may_send(memory):
                self._add_memory(entry, memory, states.get(memory.seq), turns.get(memory.seq, []))

    def _may_send(self, memory: Memory) -> bool:
        """Tell whether a memory is the user's to send. Each clone reads a repository's notes from git, if trusted."""
        if origins.traits_of(memory.origin).foreign or memory.id in self._hidden:
            return False
        # The parts of a buffer wait until it closes, or two machines would each close it with the parts that they have.
        return memory.state != "buffered" and self._may_send_from(memory.project)

    def _may_send_from(self, folder: str) -> bool:
        if self._placement.why_not_sent(folder):
            self._batch.held_folders.add(folder)
        return folder not in self._batch.held_folders

    def _add_memory(self, entry: OutboxEntry, memory: Memory, last: SeenMemory | None, turns: list[PlacedTurn]) -> None:
        project = self._batch.folders[memory.project] = self._placement.key_of(memory.project)
        retirements = digests.retirements_of(self._db, memory, last.retirements if last else 0)
        text, state = digests.text_digest(memory, project), digests.state_digest(retirements, turns)
        is_change = last is None or (text, state) != (last.text_digest, last.state_digest)
        if not (is_change or entry.resend):
            return
        try:
            body = MemoryBody(self._record(memory), project, retirements, turns, RULES_VERSION)
            checked_record(memory.id, body)
        except BadInput as error:
            self._batch.set_aside.append(("memory", memory.id, str(error)))
            return
        revision = (last.revision if last else 0) + is_change
        row = OutgoingRow("memory", memory.id, project, part_of(memory), revision, msgspec.json.encode(body).decode())
        if author_of(memory):
            row.merged_from = memory.sources
        self._add(Parcel(entry, row, SeenMemory(revision, text, state, retirements), is_change))

    def _record(self, memory: Memory) -> MemoryRecord:
        if memory.kind == "note":
            record = lineage.record_of(self._db, memory)
            # A pin is the user's alone, so it travels in a private row.
            record.pinned, record.pin_changed_at = False, None
            if record.origin == origins.GRAPH and record.sources:
                record.entities = entity_records(self._db, record.sources)
        else:
            record = MemoryRecord(**msgspec.structs.asdict(memory))
        record.seq, record.abandoned, record.project = 0, False, self._placement.redacted(memory.project)
        return redacted_record(record, self._redactor)

    def _add_session(self, entry: OutboxEntry) -> None:
        db, session_id = self._db, str(entry.key)
        session, last = stored.session(db, session_id), seen.session(db, session_id)
        if session is None or (last and last.author) or authors.session_author(db, session_id):
            return
        if session.ended_at:
            has_news = entry.resend or session.title_rank == WITHHELD_TITLE
            # The machine that recorded it is about to send its labels, which must not be overtaken by none.
            if last is None and not has_news and seen.is_session_received(db, session_id):
                return
            if not self._may_send_from(session.project):
                return
            project = self._placement.key_of(session.project)
        elif last:
            project = last.project
        else:
            return
        body = sessions.body_of(db, session_id, session)
        state = digests.session_digest(body, project)
        is_change = last is None or state != last.digest
        if is_change or entry.resend:
            revision = (last.revision if last else 0) + is_change
            text = msgspec.json.encode(sessions.redacted_body(body, self._redactor)).decode()
            row = OutgoingRow("session", session_id, project, "conversation", revision, text)
            self._add(Parcel(entry, row, SeenSession(None, project, revision, state), is_change))

    def _add_decisions(self, entry: OutboxEntry) -> None:
        """Add the user's pin of a note, or the sentences of a prompt that were dismissed as rules."""
        if (memory := memory_log.get(self._db, str(entry.key))) is None or not self._may_send_from(memory.project):
            return
        if entry.kind is Queued.DISMISSAL:
            for sentence in stored.dismissed_sentences(self._db, memory.id):
                self._add(
                    Parcel(entry, OutgoingRow("dismissal", f"{memory.id} {sentence}", PERSONAL, "private", 1, ""))
                )
        elif pin := pins.get(self._db, memory.id):
            # Revisions are thus in the order in which `pins.merge` puts decisions.
            revision = 2 * max(0, round(clock.seconds_of(pin.at) * 1000)) + pin.pinned
            self._add(Parcel(entry, OutgoingRow("pin", memory.id, PERSONAL, "private", revision, pin.at)))

    def _add(self, parcel: Parcel) -> None:
        row, size = parcel.row, len((parcel.row.body or "").encode())
        if "\0" in "".join((row.id, *(row.merged_from or ()))) or len(row.id.encode()) > MAX_ID_BYTES:
            # No such record can have reached the hub, so its tombstone is not missed.
            if row.body is not None:
                self._batch.set_aside.append((row.kind, row.id, "its id is too long, or has a NUL character"))
        elif row.revision > MAX_REVISION:
            self._batch.set_aside.append((row.kind, row.id, "its row at the hub has the highest revision there is"))
        elif size > MAX_BODY_BYTES:
            self._batch.set_aside.append(
                (row.kind, row.id, f"it has {size:,} bytes, and the limit is {MAX_BODY_BYTES:,}")
            )
        else:
            self._batch.parcels.append(parcel)
            self._bytes += size + len(row.remains or "")
