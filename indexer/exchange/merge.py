"""Merges memories from elsewhere, so that the same records give the same current memories in any order."""

import json
from collections import Counter
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange import graph_merge, lineage
from indexer.exchange.records import MemoryRecord
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from indexer.sharing import tables
from logs.db import memory_log, topics
from logs.db.memory_log import AMONG
from logs.memory import Memory
from logs.origins import GRAPH, REPOSITORY
from logs.privacy.redaction import redacted_memory


class Merger:
    """For one transaction. Call `finish` before it commits."""

    def __init__(self, lead: LeaderContext, db: Connection) -> None:
        self._lead, self._db, self._redactor = lead, db, lead.redactor()
        self._topics: set[tuple[str, str]] = set()
        self._doomed: set[str] = set()
        self.counts: Counter[str] = Counter()

    def add(self, entry: MemoryRecord) -> str:
        """Returns, and counts, what became of it."""
        # A rule may have been added since the entry was read.
        outcome = self._add(redacted_memory(entry, self._redactor))
        self.counts[outcome] += 1
        return outcome

    def forget(self, memory_id: str) -> None:
        self._doomed.add(memory_id)

    def retire(self, memory: Memory, successor: str | None) -> None:
        if not lineage.is_retired(self._db, memory):
            memory_log.supersede(self._db, [memory.id], successor)

    def await_parent(self, parent: str, child: str, project: str, *, from_repository: bool) -> None:
        row = (parent, child, project, from_repository)
        self._db.execute("INSERT OR IGNORE INTO awaited_parents VALUES (?, ?, ?, ?)", row)

    def note_topic(self, memory: Memory) -> None:
        if memory.topic:
            self._topics.add((memory.project, memory.topic))

    def finish(self) -> None:
        for project, topic in self._topics:
            topics.settle(self._db, project, topic)
        self.counts["erased"] += len(erasure.erase(self._lead, self._db, graph_merge.to_erase(self._db, self._doomed)))

    def _add(self, entry: MemoryRecord) -> str:
        db = self._db
        if entry.id in self._doomed or memory_log.is_forgotten(db, entry.id):
            return "forgotten"
        if known := lineage.as_stored(db, entry.id):
            if entry.retired:
                self.retire(known, entry.superseded_by)
            # An entity is its name: each store keeps the type that it gave it.
            if known.origin == entry.origin == GRAPH:
                return "known"
            if known.content != entry.content:
                return "edited"
            return "known" if known.project == entry.project else "elsewhere"
        graph_merge.bring_entities(db, entry)
        if any(lineage.was_forgotten(db, source) for source in entry.sources):
            self.forget(entry.id)
            return "forgotten"
        self._append(entry)
        return "added"

    def _append(self, entry: MemoryRecord) -> None:
        db = self._db
        if entry.retired:
            entry.state = "superseded"
        elif entry.state != "buffered":
            entry.state, entry.superseded_by = "current", None
        if entry.topic:
            entry.version = max(topics.next_version(db, entry.project, entry.topic), entry.version or 0)
        if entry.superseded_by == entry.id or self._leads_back(entry):
            entry.sources, entry.superseded_by = [], None
        memory_log.append(db, entry)
        self.note_topic(entry)
        is_pulled = entry.origin == REPOSITORY
        for key in entry.parents:
            if parent := lineage.as_stored(db, key):
                self._link(parent, entry.id, entry.project, from_repository=is_pulled)
            elif not memory_log.is_forgotten(db, key):
                self.await_parent(key, entry.id, entry.project, from_repository=is_pulled)
        query = "SELECT child, project, from_repository FROM awaited_parents WHERE parent = ?"
        for child, project, from_repository in db.execute(query, (entry.id,)).fetchall():
            self._link(lineage.as_stored(db, entry.id) or entry, child, project, from_repository=from_repository)
            db.execute("DELETE FROM awaited_parents WHERE parent = ? AND child = ?", (entry.id, child))

    def _leads_back(self, entry: MemoryRecord) -> bool:
        """Whether it claims to be made from itself. Whatever follows sources would never come to an end."""
        query = f"SELECT DISTINCT value FROM memories, json_each(sources) WHERE memories.id {AMONG}"
        reached = fresh = set(entry.sources)
        while fresh and entry.id not in fresh:
            fresh = {key for (key,) in self._db.execute(query, (json.dumps(list(fresh)),))} - reached
            reached |= fresh
        return bool(fresh)

    def _link(self, parent: Memory, child_id: str, project: str, *, from_repository: bool) -> None:
        db = self._db
        if parent.kind != "note" or parent.project != project or parent.id == child_id:
            return
        if from_repository and not tables.shared_name(db, project, parent.id):
            return
        child = lineage.as_stored(db, child_id)
        if child is None or lineage.retires(child, parent):
            self.retire(parent, child_id)
        elif parent.state != "superseded" and not lineage.in_one_topic(child, parent):
            memory_log.supersede(db, [parent.id], child_id)


def after_erasure(db: Connection, gone: Sequence[Memory]) -> None:
    """Leave things as they would be had the erased memories never arrived, save for what they corrected."""
    for memory in gone:
        if memory.parents:
            unretired = memory.parents if memory.topic and memory.base != memory.id else memory.sources
            query = f"DELETE FROM awaited_parents WHERE parent {AMONG} AND child = ?"
            db.execute(query, (json.dumps(unretired), memory.id))
    erased = {memory.id: memory for memory in gone if memory.topic}
    for project, topic in {(memory.project, memory.topic or "") for memory in erased.values()}:
        losers = [
            version.id
            for version in topics.versions(db, project, topic)
            if (winner := erased.get(version.superseded_by or ""))
            and winner.base != version.base
            and not lineage.retires(winner, version)
        ]
        if losers:
            memory_log.reinstate(db, losers)
            topics.settle(db, project, topic)
