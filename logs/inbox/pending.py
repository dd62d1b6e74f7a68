"""What a reader takes from the inbox, so that it sees writes that no leader has committed yet."""

from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from logs.db import corrections, memory_log, topics
from logs.errors import BadInput, NewerFormat
from logs.inbox import queue
from logs.inbox.requests import Create, Forget
from logs.memory import Memory
from logs.project_identity import ProjectFolder
from logs.store import Store


class QueuedSaves:
    """The saves that wait in the inbox, applied in order on top of a snapshot."""

    def __init__(self, db: Connection, creates: list[Create], forgotten: set[str]) -> None:
        """Apply the waiting saves.

        One that is forgotten in turn is not shown, but still supersedes what it corrects.
        """
        self.notes: list[Memory] = []
        """The queued notes that will be current, and that a reader can show without the leader."""
        self.retired: set[str] = set()
        """The ids of the notes that those correct."""
        self.needing_leader: list[Create] = []
        """Writes to topics and buffers, which show only once they are committed."""
        self._db = db
        self._changed: dict[str | None, Memory] = {}
        self._topic_heads: dict[tuple[str, str], Memory | None] = {}
        for create in creates:
            self._apply(create)
        self.notes = [note for note in self.notes if note.id not in self.retired and note.id not in forgotten]
        self.needing_leader = [create for create in self.needing_leader if create.note.id not in forgotten]

    def lookup(self, memory_id: str | None) -> Memory | None:
        """Return a memory as it will be once the inbox is committed, as far as that can be foreseen."""
        return self._changed.get(memory_id) or memory_log.get(self._db, memory_id)

    def applied_to(self, memory: Memory) -> Memory:
        """Return a memory with the state that it will have once the inbox is committed."""
        if (changed := self._changed.get(memory.id)) is None:
            return memory
        return msgspec.structs.replace(memory, state=changed.state, superseded_by=changed.superseded_by)

    def superseded_by(self, memory_id: str) -> list[Memory]:
        """Return the notes that a queued save will supersede."""
        return [memory for memory in self._changed.values() if memory.superseded_by == memory_id]

    def _apply(self, create: Create) -> None:
        note = msgspec.structs.replace(create.note, state="buffered" if create.buffer else "current")
        if note.topic and not create.buffer:
            note.project = topics.folder_with(self._db, note.topic, note.project, create.other_folders)
        targets = []
        for named_id in () if create.buffer else create.supersedes:
            # The leader stores such a note without the link, and reports that.
            with suppress(BadInput):
                targets.append(corrections.target_of(self.lookup, named_id, note))
        note.topic = corrections.topic_continued(note, targets)
        self._changed[note.id] = note
        superseded = [target.note for target in targets]
        if create.buffer or note.topic or any(memory.topic for memory in superseded):
            self.needing_leader.append(create)
        else:
            self.notes.append(note)
            self.retired.update(memory.id for memory in superseded)
        if note.topic and not create.buffer:
            key = (note.project, note.topic)
            current = self._topic_heads.get(key) or topics.current_version(self._db, *key)
            adds = current and corrections.adds_to(current, targets, create.expected_version)
            note.base, note.details = current.base if current and adds else note.id, corrections.details_for(targets)
            superseded += filter(None, [current])
            self._topic_heads[key] = note
        for memory in superseded:
            self._changed[memory.id] = msgspec.structs.replace(memory, state="superseded", superseded_by=note.id)


class Pending(NamedTuple):
    creates: list[Create]
    forgotten: set[str]

    def hidden(self, db: Connection) -> set[str]:
        """Return the ids of the memories that are forgotten, but not yet erased."""
        return memory_log.with_derived(db, self.forgotten) | memory_log.ids_queued_for_erasure(db)

    def folders(self) -> list[ProjectFolder]:
        return [create.folder for create in self.creates if create.folder]

    def uncommitted(self, db: Connection) -> list[Create]:
        return [
            create
            for create in self.creates
            if create.note.id not in self.forgotten and not memory_log.is_known(db, create.note.id)
        ]

    def saves(self, db: Connection) -> QueuedSaves:
        return QueuedSaves(db, [c for c in self.creates if not memory_log.is_known(db, c.note.id)], self.forgotten)

    def notes(self, db: Connection) -> list[Memory]:
        return self.saves(db).notes


class InboxView:
    """Reads the requests that wait in the inbox.

    Call `read_pending` before opening a snapshot: a request then shows in one of the two, whenever it commits.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: dict[str, Create | Forget | None] = {}

    def read_pending(self) -> Pending:
        known = self._read
        self._read = found = {
            name: known[name] if name in known else self._load(name) for name in queue.waiting(self._store)
        }
        return Pending(
            [request for request in found.values() if isinstance(request, Create)],
            {key for request in found.values() if isinstance(request, Forget) for key in request.ids},
        )

    def _load(self, name: str) -> Create | Forget | None:
        # The leader reports the files that cannot be read.
        with suppress(OSError, ValueError, RecursionError, NewerFormat):
            envelope = queue.read(self._store.inbox / name)
            if envelope.tag == queue.tag_of(Create):
                return envelope.request(Create)
            if envelope.tag == queue.tag_of(Forget):
                return envelope.request(Forget)
        return None
