"""Stores the notes that a project's shared folder holds.

Anyone who can push wrote those files, so they may affect only the project's shared notes. The ids in them are only
names within the project, which `indexer.exchange.shared_names` maps to ids in this store.
"""

from sqlite3 import Connection

import msgspec

from indexer.exchange import shared_names
from indexer.exchange.merge import RecordMerger
from indexer.exchange.records import MemoryRecord, MergeOutcome
from indexer.sharing import tables
from logs import origins
from logs.db import memory_log, shared_notes, topics
from logs.memory import USER_SCOPE


class NotePuller:
    """Adds one project's pulled notes to a merge, within one transaction."""

    def __init__(self, db: Connection, project: str, merger: RecordMerger) -> None:
        self._db, self._project, self._merger = db, project, merger
        self._is_private_topic: dict[str, bool] = {}

    def add(self, pulled: MemoryRecord) -> MergeOutcome:
        """Merge the record of one file, whose ids are names in the folder."""
        shared = shared_notes.find(self._db, self._project, pulled.id)
        if shared and shared.forgotten:
            return self._merger.count(MergeOutcome.FORGOTTEN)
        key = shared.id if shared else self._register(pulled)
        # A file cannot set any field that is not listed here.
        note = MemoryRecord(
            id=key,
            kind=pulled.kind,
            subject=pulled.subject,
            content=pulled.content,
            keywords=pulled.keywords,
            applies_to="global" if pulled.applies_to == USER_SCOPE else pulled.applies_to,
            occurred_at=pulled.occurred_at,
            topic=pulled.topic,
            confidence=pulled.confidence,
            files=pulled.files,
            retired=pulled.retired,
            project=self._project,
            origin=origins.REPOSITORY,
            base=pulled.base and self._local_id(pulled.base),
            superseded_by=pulled.superseded_by and self._local_id(pulled.superseded_by),
            parents=[self._local_id(name) for name in pulled.parents],
            sources=[self._local_id(name) for name in pulled.sources],
        )
        if note.topic:
            if note.topic not in self._is_private_topic:
                self._is_private_topic[note.topic] = _has_private_version(self._db, self._project, note.topic)
            if self._is_private_topic[note.topic]:
                note = _detached_from_topic(note)
        return self._merger.add(note)

    def _register(self, pulled: MemoryRecord) -> str:
        """Choose and return the id of a note whose name is new. Unless that id is forgotten, record it as shared."""
        db, project, name = self._db, self._project, pulled.id
        # One of the project's own notes can reach the folder by another way, such as `export`.
        stored = memory_log.get(db, name)
        is_own = stored and (stored.project, stored.kind, stored.content) == (project, pulled.kind, pulled.content)
        key = name if is_own or memory_log.is_forgotten(db, name) else self._local_id(name)
        if not memory_log.is_forgotten(db, key):
            shared_notes.add(db, project, name, key)
        return key

    def _local_id(self, name: str) -> str:
        return shared_names.local_id(self._db, self._project, name)


def attach_detached_versions(db: Connection, project: str) -> None:
    """Put pulled versions into their topics, now that the project shares and its own versions are not private."""
    is_private: dict[str, bool] = {}
    for note in tables.detached_versions(db, project):
        topic = note.details["topic"]
        if topic not in is_private:
            is_private[topic] = _has_private_version(db, project, topic)
        if not is_private[topic]:
            version = topics.next_version(db, project, topic)
            memory_log.move_to_topic(db, note.seq, topic, version, note.details["base"], note.details["parents"])
    for topic in is_private:
        if not is_private[topic]:
            topics.renumber_versions(db, project, topic)


def _has_private_version(db: Connection, project: str, topic: str) -> bool:
    return tables.has_private_version(db, project, topic, project_shares=shared_notes.is_sharing(db, project))


def _detached_from_topic(note: MemoryRecord) -> MemoryRecord:
    """Return a topic's version as a plain note. As a version it would hide the private ones, or be hidden by them."""
    details = {"topic": note.topic, "base": note.base, "parents": note.parents}
    replaced = note.parents if note.base == note.id else []
    return msgspec.structs.replace(note, topic=None, base=None, parents=replaced, details=details)
