"""Stores a page of the hub's rows, so that the same rows give the same memories in any order."""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange.formats.validation import parse_timestamp
from indexer.hub import forgetting, sessions
from indexer.hub.checks import decode
from indexer.hub.incoming_memories import MemoryReceiver
from indexer.hub.placement import Placement
from indexer.hub.rows import MAX_BODY_BYTES, IncomingRow, MemoryBody, Remains, SessionBody
from indexer.runtime.feature import LeaderContext
from indexer.runtime.lane import FATAL
from logs import origins
from logs.db import memory_log, shared_notes
from logs.db.connection import is_storage_fault, savepoint
from logs.db.hub import forgotten, link, outbox, seen, stored
from logs.db.hub.forgotten import ForgottenRecord, LastingCorrection
from logs.db.hub.link import PERSONAL, HubLink
from logs.db.hub.outbox import Queued
from logs.errors import BadInput, describe
from logs.privacy.policy import Policy
from logs.teammates import author_of

_UNREADABLE_DIGEST = 0


def store_rows(
    leader: LeaderContext, db: Connection, joined: HubLink, policy: Policy, rows: Sequence[IncomingRow]
) -> None:
    """Store these rows within the caller's transaction, or raise if one of them cannot be."""
    _Page(leader, db, joined, policy).store(rows)


def store_sound_rows(
    leader: LeaderContext, db: Connection, joined: HubLink, policy: Policy, rows: Sequence[IncomingRow]
) -> None:
    """Do as `store_rows` does, but set aside the rows that cannot be stored. Its savepoints make it much slower."""
    try:
        with savepoint(db):
            store_rows(leader, db, joined, policy, rows)
    except Exception as error:  # whatever one row does must not keep every later row from this machine
        if isinstance(error, FATAL) or is_storage_fault(error):
            raise
        if len(rows) > 1:
            for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
                store_sound_rows(leader, db, joined, policy, half)
        else:
            link.set_aside(db, rows[0].stream.author, rows[0].kind, rows[0].id, describe(error))
            if isinstance(error, BadInput) and rows[0].stream.author == joined.role:
                _mend(db, rows[0])


def _mend(db: Connection, row: IncomingRow) -> None:
    """Have this store's copy of a malformed record, if it has one, sent as the next revision."""
    if row.kind == "memory" and (memory := memory_log.get(db, row.id)):
        last = seen.memories(db, [memory.seq]).get(memory.seq) or seen.SeenMemory(0, 0, 0, 0)
        state = last._replace(revision=max(row.revision, last.revision), state_digest=_UNREADABLE_DIGEST)
        seen.set_memories(db, [(memory.seq, state)])
        outbox.add(db, Queued.of(memory), memory.seq)
    elif row.kind == "session" and stored.session(db, row.id):
        seen.set_session(db, row.id, seen.SeenSession(None, row.stream.project, row.revision, _UNREADABLE_DIGEST))
        outbox.add(db, Queued.SESSION, row.id)


class _Page:
    def __init__(self, leader: LeaderContext, db: Connection, joined: HubLink, policy: Policy) -> None:
        self._leader, self._db, self._role, self._policy = leader, db, joined.role, policy
        self._placement = Placement(db, joined, policy)
        self._memories = MemoryReceiver(leader, db, self._placement, policy)

    def store(self, rows: Sequence[IncomingRow]) -> None:
        self._forget([row for row in rows if row.size is None and row.kind == "memory"])
        self._memories.expect([row.id for row in rows if row.kind == "memory"])
        # A session's labels come after its turns, which create it.
        for are_memories in (True, False):
            for row in rows:
                if row.size is not None and (row.kind == "memory") == are_memories:
                    self._store(row)
            self._memories.finish()
        link.clear_set_aside(self._db, ((row.stream.author, row.kind, row.id) for row in rows))

    def _author(self, row: IncomingRow) -> str | None:
        return None if row.stream.author == self._role else row.stream.author

    def _store(self, row: IncomingRow) -> None:
        db, author = self._db, self._author(row)
        if row.body is None:
            raise BadInput(f"it has {row.size:,} bytes, and the limit is {MAX_BODY_BYTES:,}")
        if row.kind == "memory":
            self._memories.receive(row, decode(row.body, MemoryBody), author)
        elif row.kind == "session" and row.stream.part == "conversation":
            body = decode(row.body, SessionBody)
            if not body.ended_at or body.ended_at >= self._policy.kept_since:
                sessions.merge(db, row, body, author, self._policy.redactor)
        elif row.kind == "pin" and author is None:
            if not memory_log.is_forgotten(db, row.id):
                stored.put_pin(db, row.id, pinned=row.revision % 2 == 1, at=parse_timestamp("its time", row.body))
        elif row.kind == "dismissal" and author is None:
            memory_id, _, sentence = row.id.rpartition(" ")
            if not memory_log.is_forgotten(db, memory_id):
                stored.dismiss_sentence(db, memory_id, decode(sentence, int))
        else:
            raise BadInput("it is of a kind that this release does not know")

    def _forget(self, rows: Sequence[IncomingRow]) -> None:
        db = self._db
        held = {memory.id: memory for memory in memory_log.by_ids(db, (row.id for row in rows))}
        own, withdrawn, corrections = [], [], []
        for row in rows:
            author, memory = self._author(row), held.get(row.id)
            remains = decode(row.remains or "{}", Remains)
            if author is None:
                own.append(row)
                self._forget_own(row, remains)
            else:
                forgotten.withdraw(db, row.id, author)
                if memory and (memory.origin, author_of(memory)) != (origins.TEAMMATE, author):
                    continue
                withdrawn.append(row.id)
            for is_retracted, ids in ((False, remains.retired), (True, remains.retracted)):
                claim = (row.id, is_retracted, author or "", row.stream.project)
                corrections += [LastingCorrection(key, *claim) for key in ids]
        self._memories.finish()
        forgetting.withdraw(self._leader, db, withdrawn)
        if withdrawn:
            self._placement.refresh()
        for correction in corrections:
            forgotten.add_correction(db, correction)
            self._memories.apply_corrections(correction.id)
        # A bare tombstone of a memory that was stored here is sent again, to the stream in which teammates look.
        heard = (row for row in own if row.stream.project != PERSONAL or row.id not in held)
        outbox.discard(db, ((Queued.TOMBSTONE, row.id) for row in heard))

    def _forget_own(self, row: IncomingRow, remains: Remains) -> None:
        db = self._db
        if row.stream.project != PERSONAL or row.remains:
            forgotten.add(db, row.id, ForgottenRecord(row.stream.project, row.stream.part, row.remains or "{}"))
        if remains.shared_as and shared_notes.any_name(db, row.id) is None:
            # That it was in a shared folder keeps the private notes that were made from it.
            for folder in self._placement.folders_of(row.stream.project)[:1]:
                if shared_notes.find(db, folder, remains.shared_as) is None:
                    shared_notes.add_forgotten(db, folder, remains.shared_as, row.id)
        self._memories.forget(row.id)
