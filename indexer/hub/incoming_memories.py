"""Stores the memories that come from the hub: new ones, and later revisions of those that are here."""

import os
from collections.abc import Sequence
from sqlite3 import Connection

import msgspec

from indexer.exchange import lineage, merge, tables
from indexer.exchange.merge import RecordMerger
from indexer.exchange.records import MemoryRecord, MergeOutcome
from indexer.hub import conflicts, digests, forgetting, revising, sessions, teammate_records
from indexer.hub.checks import checked_record
from indexer.hub.placement import Placement
from indexer.hub.rows import IncomingRow, MemoryBody
from indexer.runtime.feature import LeaderContext
from logs import origins
from logs.db import abandoned, memory_log, session_log, shared_notes, topics
from logs.db.hub import forgotten, outbox, seen, stored
from logs.db.hub.outbox import Queued
from logs.db.hub.seen import SeenMemory
from logs.db.hub.stored import PlacedTurn
from logs.memory import Memory
from logs.privacy.policy import Policy
from logs.privacy.redaction import RULES_VERSION, redacted_memory
from logs.teammates import author_of, is_merge


class MemoryReceiver:
    """Works within one transaction. Call `finish` before that commits."""

    def __init__(self, leader: LeaderContext, db: Connection, placement: Placement, policy: Policy) -> None:
        self._leader, self._db, self._placement, self._policy = leader, db, placement, policy
        self._redactor = policy.redactor.remembering()
        self._merger = RecordMerger(leader, db)
        self._topics: set[tuple[str, str]] = set()
        self._added: dict[int, tuple[Memory, SeenMemory]] = {}
        self._spans: dict[str, tuple[Memory, Memory]] = {}
        """The first and last turn that each session has gained."""
        self._folders: dict[str, str] = {}
        self._open_sessions: dict[tuple[str, str | None], bool] = {}
        self._redacted_here: set[str] = set()
        """The user's own memories from which this machine's rules took something that the hub still has."""
        self._unheard_of: set[str] = set()
        self._plain_turns: list[tuple[IncomingRow, MemoryBody, MemoryRecord]] = []
        """New turns that affect no other memory. A first sync is mostly these, so they are stored together."""

    def expect(self, ids: Sequence[str]) -> None:
        """Find out at once which of these memories the store has never heard of."""
        self._unheard_of = set(ids) - memory_log.known_among(self._db, ids) - tables.awaited_among(self._db, ids)

    def receive(self, row: IncomingRow, body: MemoryBody, author: str | None) -> None:
        """Store a row of this teammate or, for None, of the user."""
        db, record = self._db, checked_record(row.id, body)
        if author:
            if forgotten.is_withdrawn(db, record.id, author):
                return
            record, body.project = teammate_records.restricted(record, row.stream), row.stream.project
        record.retired = body.retirements % 2 == 1
        is_new = record.id in self._unheard_of
        self._unheard_of.discard(record.id)
        if is_new and _is_plain_turn(record, body.turns) and self._may_extend(body.turns[0][0], author):
            if localized := self._localized(body, record, author):
                self._plain_turns.append((row, body, localized))
            return
        self._store_plain_turns()
        held = memory_log.get(db, record.id)
        if held and author is None and held.origin == origins.TEAMMATE:
            # Nobody can keep the user's own memory out by sharing one with its id.
            forgetting.withdraw(self._leader, db, [held.id])
            self._placement.refresh()
            held = None
        if held is None:
            self._add(row, body, record, author)
        elif held.origin == origins.REPOSITORY:
            return  # It came through git first, and git goes on deciding what becomes of it.
        elif author is None or (held.origin, author_of(held)) == (origins.TEAMMATE, author):
            self._revise(row, body, record, held, author)

    def forget(self, memory_id: str) -> None:
        self._merger.forget(memory_id)

    def apply_corrections(self, memory_id: str) -> None:
        if (note := forgetting.apply_corrections(self._db, memory_id)) and note.topic:
            self._topics.add((note.project, note.topic))

    def finish(self) -> None:
        db = self._db
        self._store_plain_turns()
        for session_id, (first, last) in self._spans.items():
            known = stored.session(db, session_id)
            cwd = known.cwd if known and known.cwd else first.project
            session_log.extend(db, msgspec.structs.replace(first, session_id=session_id), last, cwd)
        seen.set_memories(db, ((memory.seq, state) for memory, state in self._added.values()))
        turns = [memory for memory, _ in self._added.values() if memory.kind != "note"]
        seen.mark_received(db, (turn.seq for turn in turns))
        outbox.discard(db, ((Queued.TURN, turn.seq) for turn in turns if turn.id not in self._redacted_here))
        outbox.add_folders(db, self._folders)
        self._merger.finish()
        if self._merger.counts["erased"]:
            self._placement.refresh()
        for folder, topic in self._topics:
            topics.renumber_versions(db, folder, topic)
            conflicts.find(db, folder, topic)
        self._merger, self._topics, self._added, self._spans = RecordMerger(self._leader, db), set(), {}, {}

    def _folder(self, project: str, record: MemoryRecord, author: str | None) -> str | None:
        folder = self._placement.folder_for(project, record.project, is_own=author is None)
        if folder and record.topic:
            return stored.folder_with_topic(self._db, self._placement.folders_of(project), record.topic) or folder
        return folder

    def _localized(self, body: MemoryBody, record: MemoryRecord, author: str | None) -> MemoryRecord | None:
        """Return a new record redacted and with its folder here, or None if this machine's settings leave it out."""
        if record.kind != "note" and record.occurred_at < self._policy.kept_since:
            return None
        # The same rules would find nothing more. A teammate's word that they were applied is not taken.
        if author or body.rules != RULES_VERSION or self._policy.settings.redact:
            arrived, record = record, redacted_memory(record, self._redactor)
            if author is None and record != arrived:
                self._redacted_here.add(record.id)
        if (folder := self._folder(body.project, record, author)) is None:
            return None
        record.project = folder
        return record

    def _store_plain_turns(self) -> None:
        arrived, self._plain_turns = self._plain_turns, []
        memory_log.append_new(self._db, [record for _, _, record in arrived])
        session_log.add_new_turns(self._db, [(record, body.turns[0][2]) for _, body, record in arrived])
        for row, body, record in arrived:
            self._extend_session(body.turns[0][0], record)
            self._mark_added(row, body, record, body.turns)

    def _add(self, row: IncomingRow, body: MemoryBody, arrived: MemoryRecord, author: str | None) -> None:
        db = self._db
        if memory_log.is_forgotten(db, arrived.id) and arrived.origin != origins.GRAPH:
            return
        if (record := self._localized(body, arrived, author)) is None:
            return
        folder = record.project
        if is_merge(record) and any(self._is_gone(key) for key in record.sources):
            if author is None:
                self.forget(record.id)
            return
        if author:
            record = teammate_records.apart_from_private_topic(db, record)
            if record.session_id and not self._may_extend(record.session_id, author):
                record.session_id = None
        elif record.shared_as:
            if shared := shared_notes.find(db, folder, record.shared_as):
                if shared.forgotten or shared.id != record.id:
                    return
            else:
                shared_notes.add(db, folder, record.shared_as, record.id)
        number = record.version
        if self._merger.add_redacted(record) is not MergeOutcome.ADDED:
            return
        self._mark_added(row, body, record, self._place(record, body.turns, author))
        if record.kind == "note":
            if record.topic:
                revising.keep_version_number(db, record, number)
                self._topics.add((folder, record.topic))
            self.apply_corrections(record.id)

    def _mark_added(self, row: IncomingRow, body: MemoryBody, record: MemoryRecord, turns: list[PlacedTurn]) -> None:
        project = self._folders[record.project] = self._placement.key_of(record.project)
        at_hub = body.memory if record.id in self._redacted_here else record
        text, combined = digests.text_digest(at_hub, project), digests.state_digest(body.retirements, turns)
        self._added[record.seq] = (record, SeenMemory(row.revision, text, combined, body.retirements))

    def _is_gone(self, source_id: str) -> bool:
        db = self._db
        return forgotten.is_withdrawn(db, source_id) and not memory_log.is_known(db, source_id)

    def _revise(
        self, row: IncomingRow, body: MemoryBody, record: MemoryRecord, held: Memory, author: str | None
    ) -> None:
        db, key_of = self._db, self._placement.key_of
        if held.seq in self._added:
            self.finish()
        last = seen.memories(db, [held.seq]).get(held.seq)
        known = last.retirements if last else 0
        if body.retirements > digests.retirements_of(db, held, known):
            if record.retired:
                merge.retire(db, held, record.superseded_by)
            elif lineage.is_retired(db, held) and not held.topic:
                memory_log.reinstate(db, [held.id])
        turns = self._place(held, body.turns, author)
        if record.shared_as and not shared_notes.find(db, held.project, record.shared_as):
            shared_notes.add(db, held.project, record.shared_as, held.id)
        if last and row.revision < last.revision:
            state = last._replace(retirements=max(known, body.retirements))
        else:
            project = key_of(held.project)
            if author or last is None or digests.text_digest(held, project) == last.text_digest:
                # A project that was merged elsewhere keeps its memories here, if it has a folder of its own here.
                is_moved = last and author is None and body.project != project and not os.path.isdir(held.project)
                folder = (is_moved and self._folder(body.project, record, author)) or held.project
                revising.adopt(self._leader, db, held, redacted_memory(record, self._redactor), folder)
                if folder != held.project and held.topic:
                    conflicts.unite_topics(db, [folder, held.project])
                project = body.project if last is None else key_of(folder)
            else:
                project = body.project
            text, combined = digests.text_digest(record, project), digests.state_digest(body.retirements, turns)
            state = SeenMemory(row.revision, text, combined, max(known, body.retirements))
            # The hub has it, so there is no need to send it unless it turns out to differ.
            outbox.discard(db, [(Queued.of(held), held.seq)])
        seen.set_memories(db, [(held.seq, state)])
        if author is None:
            outbox.add(db, Queued.of(held), held.seq)
        if held.topic and (revised := memory_log.get(db, held.id)) and revised.topic:
            self._topics.add((revised.project, revised.topic))

    def _may_extend(self, session_id: str, author: str | None) -> bool:
        if (session_id, author) not in self._open_sessions:
            self._open_sessions[session_id, author] = author is None or sessions.belongs_to(
                self._db, session_id, author
            )
        return self._open_sessions[session_id, author]

    def _place(self, memory: Memory, turns: list[PlacedTurn], author: str | None) -> list[PlacedTurn]:
        """Make a memory a turn of its sessions, and return the turns that this author was allowed to place."""
        db = self._db
        turns = [turn for turn in turns if memory.kind != "note" and self._may_extend(turn[0], author)]
        for session_id, thread, position, marks in turns:
            if stored.place(db, memory.seq, session_id, thread, position):
                self._extend_session(session_id, memory)
            if marks:
                abandoned.merge_mark(db, session_id, memory.id, marks)
        return turns

    def _extend_session(self, session_id: str, turn: Memory) -> None:
        for path in turn.files:
            session_log.add_file(self._db, session_id, path, changed=True)
        first, last = self._spans.get(session_id, (turn, turn))
        self._spans[session_id] = (
            turn if turn.occurred_at < first.occurred_at else first,
            turn if turn.occurred_at >= last.occurred_at else last,
        )


def _is_plain_turn(record: MemoryRecord, turns: list[PlacedTurn]) -> bool:
    """Tell whether a record is an unmarked turn of only its own session, with no link to another memory."""
    has_links = record.parents or record.sources or record.superseded_by or record.retired or record.shared_as
    places = [(session_id, thread, marks) for session_id, thread, _, marks in turns]
    is_turn = record.kind != "note" and record.state == "current" and record.origin != origins.GRAPH
    return is_turn and not has_links and places == [(record.session_id, record.thread, 0)]
