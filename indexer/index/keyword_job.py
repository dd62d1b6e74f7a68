"""Keeps the keyword index in step with the database: new parts, repairs, erasure and merging.

All four are one operation: build a part from the database beside the old ones, then name it in their place.
"""

import logging
import shutil
import threading
from sqlite3 import Connection

from indexer.index import manifest
from indexer.index.build import build_part
from indexer.index.manifest import PartRecord
from indexer.index.vector_state import remove_other_files
from indexer.runtime import lane_names
from indexer.runtime.feature import LeaderContext
from indexer.work.builder import Builder
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.errors import NewerFormat

# Bounds the memory that a build takes, and the time to erase one memory.
_PART_CHARS = 6_000_000
_SMALL_PART_CHARS = 50_000
_MERGE_RUN = 5
_LARGE_BUILD = 1000
# Whoosh writes a part's files, and then copies them into one.
_BUILD_ROOM = 2.5

log = logging.getLogger(__name__)


class KeywordJob:
    def __init__(self, lead: LeaderContext) -> None:
        self._lead = lead
        self._turn = threading.Lock()
        self._verified: dict[str, object] = {}
        self._has_tidied = False
        self._builder = Builder(lead.store)

    def step(self) -> bool:
        with self._turn:
            with snapshot(self._lead.store) as db:
                entries = manifest.entries(db)
                if newer := [entry.format for entry in entries if entry.format > manifest.FORMAT]:
                    raise NewerFormat(self._lead.store.index, newer[0], manifest.FORMAT)
                outdated = next((entry for entry in entries if self._is_outdated(db, entry)), None)
                first, last = (outdated.first, outdated.last) if outdated else _next_span(db)
                newest = memory_log.last_seq(db)
            is_backfill = (
                lane_names.TRANSCRIPTS in self._lead.watchdog.busy
                and not self._lead.lanes[lane_names.KEYWORD_INDEX].is_awaited
            )
            # In a backfill, large parts cost far less than many small ones and their merging.
            if is_backfill and not outdated and last - first < _LARGE_BUILD:
                return False
            if outdated:
                self._make_room(outdated)
            if first <= last:
                self._build(first, last)
            elif not self._has_tidied:
                self._remove_unnamed()
            if not (has_more := outdated is not None or last < newest or is_backfill):
                self._builder.stop()
            return has_more

    def merge_step(self) -> bool:
        with self._turn:
            with snapshot(self._lead.store) as db:
                entries = manifest.entries(db)
            # A backfill would make the same merge necessary again.
            if (self._lead.watchdog.busy and len(entries) < 50) or not (run := run_to_merge(entries)):
                return False
            self._build(run[0].first, run[-1].last)
            log.debug("merged %d index parts", len(run))
            return True

    def _make_room(self, outdated: PartRecord) -> None:
        """On a disk too full for two copies of a part, remove the old one first: it may hold forgotten text."""
        folder = self._lead.store.index / outdated.name
        size = sum(file_size for _, file_size, _ in manifest.signature(folder))
        if size and shutil.disk_usage(folder).free < _BUILD_ROOM * size:
            shutil.rmtree(folder)

    def _is_outdated(self, db: Connection, entry: PartRecord) -> bool:
        if db.execute("SELECT 1 FROM stale_postings WHERE seq BETWEEN ? AND ?", entry[:2]).fetchone():
            return True
        signature = manifest.signature(self._lead.store.index / entry.name)
        if self._verified.get(entry.name) != signature:
            if not manifest.is_sound(self._lead.store.index, entry):
                log.warning("index part %s is missing, damaged or of an older format: rebuilding", entry.name)
                return True
            self._verified[entry.name] = signature
        return False

    def _build(self, first: int, last: int) -> None:
        lead = self._lead
        lead.watchdog.busy.add(lane_names.KEYWORD_INDEX)
        self._has_tidied = False
        try:
            with snapshot(lead.store) as db:
                # A memory erased from here on stays marked, and this part is then built again.
                (marked,) = db.execute("SELECT coalesce(max(id), 0) FROM stale_postings").fetchone()
            if last - first >= _LARGE_BUILD or self._builder.is_running:
                with lead.watchdog.waiting():
                    entry = self._builder.build(first, last)
            else:
                with lead.watchdog.computing():
                    entry = build_part(lead.store, first, last)
            with lead.db.transaction() as db:
                manifest.replace(db, entry)
                db.execute("DELETE FROM stale_postings WHERE id <= ? AND seq BETWEEN ? AND ?", (marked, first, last))
        finally:
            lead.watchdog.busy.discard(lane_names.KEYWORD_INDEX)
            self._remove_unnamed()

    def _remove_unnamed(self) -> None:
        index = self._lead.store.index
        # Listed before the fence is checked, so a later leader's unfinished part is never among them.
        folders = [path for path in index.iterdir() if path.is_dir()] if index.is_dir() else []
        with self._lead.db.transaction() as db:
            named = {entry.name for entry in manifest.entries(db)}
            remove_other_files(db, index)
        for folder in folders:
            if folder.name not in named:
                shutil.rmtree(folder)
                self._verified.pop(folder.name, None)
        self._has_tidied = True


def _next_span(db: Connection) -> tuple[int, int]:
    first, chars = manifest.high_water(db) + 1, 0
    for seq, length in db.execute("SELECT seq, length(content) FROM memories WHERE seq >= ? ORDER BY seq", (first,)):
        chars += length + 50
        if chars > _PART_CHARS:
            return first, seq
    return first, memory_log.last_seq(db)


def run_to_merge(entries: list[PartRecord]) -> list[PartRecord]:
    """Adjacent parts of like size. Each merge makes a part half as large again, so few rebuild any memory."""
    for end in range(len(entries), _MERGE_RUN - 1, -1):
        start, chars = end - 1, entries[end - 1].chars
        while start:
            size = entries[start - 1].chars
            if size > max(2 * chars, _SMALL_PART_CHARS) or chars + size > _PART_CHARS:
                break
            start, chars = start - 1, chars + size
        if end - start >= _MERGE_RUN:
            return entries[start:end]
    return []
