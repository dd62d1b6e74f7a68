"""Takes in what a project's memory folder holds. Anyone who can push wrote it, so it reaches only shared notes.

The ids in the files are names within the project. A note keeps its name as its id here unless that could
stand in the way of another memory, and a forget file leaves its mark on the name alone.
"""

import json
from collections.abc import Sequence
from sqlite3 import Connection

import msgspec

from indexer.exchange import lineage
from indexer.exchange.formats.validation import is_random_id
from indexer.exchange.merge import Merger
from indexer.exchange.records import MemoryRecord, Tombstone
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from indexer.sharing import tables
from logs import origins
from logs.db import memory_log, topics
from logs.db.memory_log import AMONG
from logs.memory import Memory, derived_id
from logs.origins import REPOSITORY

SHAREABLE = f"kind = 'note' AND state IN ('current', 'superseded') AND origin IN {origins.SHAREABLE}"
"""The SQL condition for the notes that `share` writes."""


class Repository:
    """For one transaction."""

    def __init__(self, lead: LeaderContext, db: Connection, project: str) -> None:
        self._lead, self._db, self._project = lead, db, project
        self._has_private: dict[str, bool] = {}

    def add(self, merger: Merger, found: MemoryRecord) -> str:
        db, project = self._db, self._project
        if (shared := self._shared(found.id)) and shared[1]:
            merger.counts["forgotten"] += 1
            return "forgotten"
        # The folder gained one of the project's own notes by another way, such as `export`.
        own = lineage.as_stored(db, found.id)
        is_own = own and (own.project, own.kind, own.content) == (project, found.kind, found.content)
        key = found.id if not shared and (is_own or memory_log.is_forgotten(db, found.id)) else self._id(found.id)
        if not shared and not memory_log.is_forgotten(db, key):
            db.execute("INSERT INTO shared_notes (project, name, id) VALUES (?, ?, ?)", (project, found.id, key))
        note = MemoryRecord(
            **{name: getattr(found, name) for name in ("kind", "subject", "content", "keywords", "applies_to")},
            **{name: getattr(found, name) for name in ("occurred_at", "topic", "confidence", "files", "retired")},
            id=key,
            project=project,
            origin=REPOSITORY,
            base=found.base and self._id(found.base),
            superseded_by=found.superseded_by and self._id(found.superseded_by),
            parents=[self._id(name) for name in found.parents],
            sources=[self._id(name) for name in found.sources],
        )
        if note.topic and self._is_private(note.topic):
            note = _held_apart(note)
        return merger.add(note)

    def withdraw(self, tombstones: Sequence[Tombstone]) -> int:
        """Returns how many memories were erased."""
        db, merger, doomed = self._db, Merger(self._lead, self._db), []
        for tombstone in tombstones:
            key, shared = self._id(tombstone.id), self._shared(tombstone.id)
            if shared and not shared[1]:
                doomed.append(key)
            db.execute(
                "INSERT OR REPLACE INTO shared_notes VALUES (?, ?, ?, 1, NULL)", (self._project, tombstone.id, key)
            )
            for name in tombstone.supersedes:
                parent = lineage.as_stored(db, self._id(name))
                if parent and tables.shared_name(db, self._project, parent.id):
                    merger.retire(parent, key)
                else:
                    merger.await_parent(self._id(name), key, self._project, from_repository=True)
        gone = erasure.erase(self._lead, db, doomed)
        pulled = [memory.id for memory in gone if memory.origin == REPOSITORY]
        db.execute(f"DELETE FROM tombstones WHERE id {AMONG}", (json.dumps(pulled),))
        return len(gone)

    def join_topics(self) -> None:
        """Once a project shares, its topics have no private versions to be kept apart from."""
        held = "WHERE kind = 'note' AND project = ? AND origin = ? AND json_extract(details, '$.topic') IS NOT NULL"
        joined = set()
        for note in list(memory_log.stored(self._db, held, self._project, REPOSITORY)):
            if not self._is_private(topic := note.details["topic"]):
                self._db.execute(
                    "UPDATE memories SET topic = ?, base = ?, version = ?, parents = ?, details = NULL WHERE seq = ?",
                    (
                        topic,
                        note.details["base"],
                        topics.next_version(self._db, self._project, topic),
                        json.dumps(note.details["parents"]),
                        note.seq,
                    ),
                )
                memory_log.mark_stale(self._db, [note.seq])
                joined.add(topic)
        for topic in joined:
            topics.settle(self._db, self._project, topic)

    def _shared(self, name: str) -> tuple[str, bool] | None:
        query = "SELECT id, forgotten FROM shared_notes WHERE project = ? AND name = ?"
        row: tuple[str, bool] | None = self._db.execute(query, (self._project, name)).fetchone()
        return row

    def _id(self, name: str) -> str:
        """The id that a name has here, or will have when its note arrives."""
        if shared := self._shared(name):
            return shared[0]
        # Transcripts get derived ids, which can be worked out before the transcript is read.
        is_taken = self._db.execute("SELECT 1 FROM memories WHERE id = ?", (name,)).fetchone()
        return name if is_random_id(name) and not is_taken else derived_id(REPOSITORY, self._project, name)

    def _is_private(self, topic: str) -> bool:
        """Whether the topic has a version that is not shared, nor about to be."""
        if topic not in self._has_private:
            query = (
                f"SELECT 1 FROM memories m WHERE project = ? AND topic = ? AND NOT (? AND {SHAREABLE}) "
                "AND NOT EXISTS (SELECT 1 FROM shared_notes s "
                "WHERE s.id = m.id AND +s.project = m.project AND NOT s.forgotten)"
            )
            shares = tables.is_sharing(self._db, self._project)
            self._has_private[topic] = bool(self._db.execute(query, (self._project, topic, shares)).fetchone())
        return self._has_private[topic]


def after_erasure(db: Connection, gone: Sequence[Memory]) -> None:
    """Note the forget files that are owed. Unless the project shares, forgetting is local, and none are."""
    sharing = {folder.project for folder in tables.trusted(db) if folder.shares}
    for memory in gone:
        name = tables.shared_name(db, memory.project, memory.id)
        if not name or not lineage.was_forgotten(db, memory.id):
            continue
        owed = json.dumps(_retired_by(db, memory)) if memory.project in sharing else None
        db.execute(
            "UPDATE shared_notes SET forgotten = 1, owed = ? WHERE project = ? AND name = ?",
            (owed, memory.project, name),
        )


def _retired_by(db: Connection, memory: Memory) -> list[str]:
    parents = filter(None, (lineage.as_stored(db, key) for key in memory.parents))
    names = (tables.shared_name(db, memory.project, p.id) for p in parents if lineage.retires(memory, p))
    return list(filter(None, names))


def _held_apart(note: MemoryRecord) -> MemoryRecord:
    """As a plain note, since as a version it would hide the private ones or be hidden by them."""
    details = {"topic": note.topic, "base": note.base, "parents": note.parents}
    replaced = note.parents if note.base == note.id else []
    return msgspec.structs.replace(note, topic=None, base=None, parents=replaced, details=details)
