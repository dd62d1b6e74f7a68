"""A store without processes, on which the leader's own handlers run directly."""

import sqlite3
import uuid
from functools import cache

import msgspec

from indexer.exchange import import_batch, shared_names
from indexer.exchange.formats import archive
from indexer.exchange.jobs import FEATURE as EXCHANGE
from indexer.exchange.merge import RecordMerger
from indexer.exchange.records import MemoryRecord, MergeRecords, Tombstone
from indexer.notes.commit import commit_note
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from indexer.sharing.jobs import FEATURE as SHARING
from indexer.sharing.pull import NotePuller
from leader.watchdog import Watchdog
from logs import clock
from logs.db import memory_log, topics
from logs.db.migrations import migrate
from logs.memory import Memory
from logs.privacy.redaction import Redactor
from logs.store import Store

PROJECT = "/shop"


def an_id(number):
    return str(uuid.UUID(int=number, version=4))


def fields(number, project=PROJECT, **others):
    at = clock.shifted("2026-01-01T00:00:00.000Z", 60 * number)
    usual = {"kind": "note", "subject": "s", "content": f"text {number}", "occurred_at": at, "project": project}
    return {"id": an_id(number), **usual, **others}


@cache
def _empty():
    db = sqlite3.connect(":memory:", isolation_level=None)
    migrate(db)
    return db


class BareStore:
    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        _empty().backup(self.db)
        self.lead = LeaderContext(Store.locate(), None, Watchdog(), "index", [SHARING, EXCHANGE])

    def save(self, number, *, replacing=False, supersedes=(), **others):
        note = Memory(**fields(number, origin="saved", **others))
        heads = [m.version for m in self.current() if m.topic == note.topic]
        commit_note(self.db, note, max(heads, default=0) if replacing else None, supersedes)
        return note.id

    def forget(self, *ids, **options):
        erasure.erase(self.lead, self.db, ids, **options)

    def export(self):
        lines = (line for record, line in archive.lines(self.db, None, Redactor()) if record)
        return list(lines)

    def merge(self, lines):
        records = [msgspec.json.decode(line, type=MemoryRecord | Tombstone) for line in lines]
        import_batch.commit_batch(self.lead, self.db, MergeRecords(records))
        return self

    def pull(self, *records, project=PROJECT):
        """Each is a note's fields, or a forget file's `Tombstone`."""
        for record in records:
            merger = RecordMerger(self.lead, self.db)
            if isinstance(record, Tombstone):
                shared_names.forget_names(self.lead, self.db, project, [record])
            else:
                NotePuller(self.db, project, merger).add(MemoryRecord(**record))
            merger.finish()
        return self

    def current(self):
        return [
            topics.as_shown(self.db, m)
            for m in memory_log.stored(self.db, "WHERE state = 'current' ORDER BY occurred_at, id")
        ]

    def texts(self, project=PROJECT):
        return [memory.content for memory in self.current() if memory.project == project]
