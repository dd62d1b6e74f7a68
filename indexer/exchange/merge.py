"""Merges memories from elsewhere, so that the same records give the same current memories in any order."""

from collections import Counter
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange import graph_merge, lineage, tables
from indexer.exchange.records import MemoryRecord, MergeOutcome
from indexer.exchange.tables import ParentLink
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from logs import origins
from logs.db import authors, memory_log, pins, project_folders, shared_notes, tombstones, topics
from logs.memory import Memory
from logs.privacy.redaction import redacted_memory


class RecordMerger:
    """Merges records within one transaction. Call `finish` before that commits."""

    def __init__(self, leader: LeaderContext, db: Connection) -> None:
        self._leader, self._db, self._redactor = leader, db, leader.redactor()
        self._changed_topics: set[tuple[str, str]] = set()
        self._ids_to_erase: set[str] = set()
        self.counts: Counter[str] = Counter()
        """How many records had each `MergeOutcome`, and under "erased" how many memories were erased."""

    def add(self, record: MemoryRecord) -> MergeOutcome:
        """Store a record if it is new, and count and return what became of it."""
        # A redaction rule may have been added since the record was read.
        return self.add_redacted(redacted_memory(record, self._redactor))

    def add_redacted(self, record: MemoryRecord) -> MergeOutcome:
        """Do as `add` does, with a record that the current rules have redacted. If it is stored, it gets its `seq`."""
        outcome = self._add(record)
        if (record.pinned or record.pin_changed_at) and outcome is not MergeOutcome.CONFLICTING_TEXT:
            pins.merge(self._db, pins.Pin(record.id, record.pinned, record.pin_changed_at or record.occurred_at))
        return self.count(outcome)

    def count(self, outcome: MergeOutcome) -> MergeOutcome:
        """Count a record's outcome, and return it."""
        self.counts[outcome.value] += 1
        return outcome

    def forget(self, memory_id: str) -> None:
        """Have `finish` erase a memory."""
        self._ids_to_erase.add(memory_id)

    def finish(self) -> None:
        """Choose the current version of each topic that changed, and erase what was forgotten."""
        for project, topic in self._changed_topics:
            topics.renumber_versions(self._db, project, topic)
        ids = shared_notes.with_derived_unless_private(self._db, graph_merge.erasable_ids(self._db, self._ids_to_erase))
        erased = erasure.erase(self._leader, self._db, ids, derived_too=False)
        self.counts["erased"] += len(erased)

    def _add(self, record: MemoryRecord) -> MergeOutcome:
        db = self._db
        if record.id in self._ids_to_erase or memory_log.is_forgotten(db, record.id):
            return MergeOutcome.FORGOTTEN
        if stored := memory_log.get(db, record.id):
            if record.retired:
                retire(db, stored, record.superseded_by)
            return _compare(stored, record)
        graph_merge.store_referenced_entities(db, record)
        if any(_is_forgotten_with(db, record, source) for source in record.sources):
            self.forget(record.id)
            return MergeOutcome.FORGOTTEN
        self._store(record)
        self._link_to_parents(record)
        self._link_to_waiting_children(record)
        return MergeOutcome.ADDED

    def _store(self, record: MemoryRecord) -> None:
        db = self._db
        if record.retired:
            record.state = "superseded"
        elif record.state != "buffered":
            record.state, record.superseded_by = "current", None
        if record.topic:
            record.version = max(topics.next_version(db, record.project, record.topic), record.version or 0)
            self._changed_topics.add((record.project, record.topic))
        # Whatever follows successors or sources would never come to the end of a cycle.
        if record.superseded_by == record.id or _is_own_source(db, record):
            record.sources, record.superseded_by = [], None
        memory_log.append(db, record)

    def _link_to_parents(self, record: MemoryRecord) -> None:
        for key in record.parents:
            link = ParentLink(key, record.id, record.project, from_repository=record.origin == origins.REPOSITORY)
            if parent := memory_log.get(self._db, key):
                _apply_link(self._db, parent, link)
            elif not memory_log.is_forgotten(self._db, key):
                tables.await_parent(self._db, link)

    def _link_to_waiting_children(self, record: MemoryRecord) -> None:
        for link in tables.links_awaiting(self._db, record.id):
            # It is read again each time, since the link before may have superseded it.
            _apply_link(self._db, memory_log.get(self._db, record.id) or record, link)
            tables.stop_awaiting(self._db, [record.id], link.child)


def retire(db: Connection, memory: Memory, successor_id: str | None) -> None:
    """Supersede a memory as a correction would, unless it is retired already."""
    if not lineage.is_retired(db, memory):
        memory_log.supersede(db, [memory.id], successor_id)


def after_erasure(db: Connection, erased: Sequence[Memory]) -> None:
    """Undo the effects that erased memories had on others, except that what they corrected stays superseded."""
    for memory in erased:
        if memory.parents:
            is_addition = memory.topic and memory.base != memory.id
            tables.stop_awaiting(db, memory.parents if is_addition else memory.sources, memory.id)
    erased_versions = {memory.id: memory for memory in erased if memory.topic}
    for project, topic in {(memory.project, memory.topic or "") for memory in erased_versions.values()}:
        lost_to_erased = [
            version.id
            for version in topics.versions(db, project, topic)
            if (winner := erased_versions.get(version.superseded_by or ""))
            and winner.base != version.base
            and not lineage.retires(winner, version)
        ]
        if lost_to_erased:
            memory_log.reinstate(db, lost_to_erased)
            topics.renumber_versions(db, project, topic)


def _is_forgotten_with(db: Connection, record: MemoryRecord, source_id: str) -> bool:
    """Tell whether a record must go because one of its sources was forgotten."""
    if not tombstones.was_forgotten_on_purpose(db, source_id):
        return False
    return shared_notes.any_name(db, source_id) is None or shared_notes.goes_with_shared_source(db, record)


def _compare(stored: Memory, record: MemoryRecord) -> MergeOutcome:
    """Return the outcome for a record whose id is already stored."""
    # An entity is identified by its name alone: each store keeps the type that it gave it.
    if stored.origin == record.origin == origins.GRAPH:
        return MergeOutcome.ALREADY_STORED
    if stored.content != record.content:
        return MergeOutcome.CONFLICTING_TEXT
    return MergeOutcome.ALREADY_STORED if stored.project == record.project else MergeOutcome.IN_ANOTHER_PROJECT


def _is_own_source(db: Connection, record: MemoryRecord) -> bool:
    """Tell whether a record claims to be made from itself, directly or through other memories."""
    visited, frontier = set(record.sources), set(record.sources)
    while frontier and record.id not in frontier:
        frontier = tables.source_ids(db, frontier) - visited
        visited |= frontier
    return bool(frontier)


def _apply_link(db: Connection, parent: Memory, link: ParentLink) -> None:
    """Supersede the parent with the link's child, if that child is allowed to."""
    if parent.kind != "note" or parent.id == link.child:
        return
    if not project_folders.are_one_project(db, parent.project, link.project):
        return
    if link.from_repository and not shared_notes.shared_name(db, link.project, parent.id):
        return
    child = memory_log.get(db, link.child)
    if child and child.origin == origins.TEAMMATE and not authors.is_team_note(db, parent):
        return
    if child is None or lineage.retires(child, parent):
        retire(db, parent, link.child)
    elif parent.state != "superseded" and not lineage.in_same_topic(child, parent):
        memory_log.supersede(db, [parent.id], link.child)
