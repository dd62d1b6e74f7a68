"""Stores the drafts of one slice as memories and as turns of their sessions."""

from collections import Counter
from collections.abc import Callable, Sequence
from sqlite3 import Connection

from msgspec.structs import replace

from indexer.runtime.crash_marker import NO_POSITION
from indexer.transcripts.drafts import Draft
from logs.db import memory_log, session_log
from logs.memory import Memory

# Fewer gain little from being stored together, and stored singly each can be blamed for its own failure.
_FEWEST_TOGETHER = 32


class TurnWriter:
    def __init__(self, db: Connection, at_line: Callable[[int], None]) -> None:
        self.added = 0
        self.skipped = Counter[str]()
        self._db, self._at_line = db, at_line
        self._spans: dict[str | None, tuple[Memory, Memory, str]] = {}
        """Each session's first and latest memory, and its first working folder."""
        self._files: set[tuple[str, str]] = set()

    def store(self, drafts: Sequence[Draft]) -> None:
        """Store the drafts in order. Those that are certainly new go in together, which takes half the time."""
        db = self._db
        known = memory_log.known_among(db, [memory.id for draft in drafts for memory in draft.memories])
        new: list[Draft] = []
        for draft in drafts:
            ids = [memory.id for memory in draft.memories]
            if draft.own_chunk_id or not known.isdisjoint(ids):
                self._store_new(new)
                new = []
                self._store_one(draft)
            else:
                new.append(draft)
            known.update(ids)
        self._store_new(new)
        for session_id, path in self._files:
            session_log.add_file(db, session_id, path, changed=True)
        for span in self._spans.values():
            session_log.extend(db, *span)

    def _store_new(self, drafts: Sequence[Draft]) -> None:
        turns = [(memory, draft) for draft in drafts for memory in draft.memories]
        if len(turns) < _FEWEST_TOGETHER:
            for draft in drafts:
                self._store_one(draft)
            return
        self._at_line(drafts[0].position if len(drafts) == 1 else NO_POSITION)
        memory_log.append_new(self._db, [memory for memory, _ in turns])
        session_log.add_new_turns(self._db, [(memory, draft.position) for memory, draft in turns])
        self.added += len(turns)
        for memory, draft in turns:
            self._note(memory, draft.cwd)
            self._add_to_parent(memory, draft)

    def _store_one(self, draft: Draft) -> None:
        db = self._db
        self._at_line(draft.position)
        for memory in draft.settled(db):
            is_new = memory_log.append(db, memory)
            self.added += is_new
            if not session_log.add_turn(db, memory, draft.position):
                self.skipped["forgotten"] += 1
                # A fork repeats the title that was written from it.
                session_log.withhold_title(db, memory.session_id or "")
                continue
            if not is_new:
                self.skipped["already stored"] += 1
            self._note(memory, draft.cwd)
            self._add_to_parent(memory, draft)

    def _add_to_parent(self, memory: Memory, draft: Draft) -> None:
        # A parent that is not stored may have been forgotten, and must not come back.
        if draft.parent and session_log.get(self._db, draft.parent):
            in_parent = replace(memory, session_id=draft.parent, thread=memory.session_id)
            session_log.add_turn(self._db, in_parent, draft.position)
            self._note(in_parent, draft.cwd)

    def _note(self, memory: Memory, cwd: str) -> None:
        for path in memory.files:
            self._files.add((memory.session_id or "", path))
        first, last, first_cwd = self._spans.get(memory.session_id) or (memory, memory, cwd)
        self._spans[memory.session_id] = first, memory if memory.occurred_at >= last.occurred_at else last, first_cwd
