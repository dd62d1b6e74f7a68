"""Keeps the keyword index in step with the database: new parts, repairs, erasure and merging.

All four are one operation: build a part from the database beside the old ones, then make it live in their place.
"""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection

from indexer.index import manifest, tables
from indexer.index.build import BuilderProcess, build_part
from indexer.index.tables import PartRecord
from indexer.index.vectors import remove_other_vector_files
from indexer.index.view import DIRECT_LIMIT
from indexer.runtime import lane_names
from indexer.runtime.feature import LeaderContext
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.errors import NewerFormat
from logs.in_use import remove_folder

# Bounds the memory that a build takes, and the time to erase one memory.
_PART_CHARS = 6_000_000
_SMALL_PART_CHARS = 50_000
_MERGE_RUN = 5
_LARGE_BUILD = 1000
# Whoosh writes a part's files, and then copies them into one.
_BUILD_ROOM = 2.5

log = logging.getLogger(__name__)


class KeywordJob:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._lock = threading.Lock()
        self._verified: dict[str, object] = {}
        self._has_tidied = False
        self._hurried: list[None] = []
        """Has an entry for each thread that is in `merges_put_off`."""
        self._builder = BuilderProcess(leader.store)

    def step(self) -> bool:
        """Build one part that is outdated or not yet built, and return whether more are waiting."""
        with self._lock:
            with snapshot(self._leader.store) as db:
                parts = tables.live_parts(db)
                if newer := [part.format for part in parts if part.format > manifest.FORMAT]:
                    raise NewerFormat(self._leader.store.index, newer[0], manifest.FORMAT)
                outdated = next((part for part in parts if self._is_outdated(db, part)), None)
                first, last = (outdated.first, outdated.last) if outdated else _next_range(db)
                newest = memory_log.last_seq(db)
            is_backfill = (
                not self._leader.watchdog.busy.isdisjoint((lane_names.TRANSCRIPTS, lane_names.HUB))
                and not self._leader.lanes[lane_names.KEYWORD_INDEX].is_awaited
            )
            # In a backfill, large parts cost far less than many small ones and their merging.
            if is_backfill and not outdated and last - first < _LARGE_BUILD:
                return False
            if outdated:
                self._make_room(outdated)
            if first <= last:
                self._build(first, last)
            elif not self._has_tidied:
                self._remove_unused_files()
            has_more = outdated is not None or last < newest or is_backfill
            if not has_more:
                self._builder.stop()
            return has_more

    def is_far_behind(self) -> bool:
        """Tell whether a part is being built, and more memories wait for one than a window searches directly."""
        if lane_names.KEYWORD_INDEX not in self._leader.watchdog.busy:
            return False
        with snapshot(self._leader.store) as db:
            return memory_log.last_seq(db) - tables.last_indexed_seq(db) > DIRECT_LIMIT

    @contextmanager
    def merges_put_off(self) -> Iterator[None]:
        """Begin no merge that can wait, until the block ends."""
        self._hurried.append(None)
        try:
            yield
        finally:
            self._hurried.pop()

    def merge_step(self) -> bool:
        """Merge one run of parts, and return whether there was one."""
        with self._lock:
            with snapshot(self._leader.store) as db:
                parts = tables.live_parts(db)
            # A backfill would make the same merge necessary again.
            can_wait = (self._leader.watchdog.busy or self._hurried) and len(parts) < 50
            if can_wait or not (run := run_to_merge(parts)):
                return False
            self._build(run[0].first, run[-1].last)
            log.debug("merged %d index parts", len(run))
            return True

    def _make_room(self, outdated: PartRecord) -> None:
        """On a disk too full for two copies of a part, remove the old one first: it may hold forgotten text."""
        folder = self._leader.store.index / outdated.name
        size = sum(file_size for _, file_size, _ in manifest.signature(folder))
        if size and shutil.disk_usage(folder).free < _BUILD_ROOM * size:
            remove_folder(folder)

    def _is_outdated(self, db: Connection, part: PartRecord) -> bool:
        if tables.has_stale_postings(db, part):
            return True
        signature = manifest.signature(self._leader.store.index / part.name)
        if self._verified.get(part.name) != signature:
            if not manifest.is_up_to_date(self._leader.store.index, part):
                log.warning("index part %s is missing, damaged or of an older format: rebuilding", part.name)
                return True
            self._verified[part.name] = signature
        return False

    def _build(self, first: int, last: int) -> None:
        leader = self._leader
        leader.watchdog.busy.add(lane_names.KEYWORD_INDEX)
        self._has_tidied = False
        try:
            with snapshot(leader.store) as db:
                # A memory erased from here on stays marked, and this part is then built again.
                last_mark = tables.last_stale_posting_id(db)
            if last - first >= _LARGE_BUILD or self._builder.is_running:
                with leader.watchdog.waiting():
                    part = self._builder.build(first, last)
            else:
                with leader.watchdog.computing():
                    part = build_part(leader.store, first, last)
            with leader.db.transaction() as db:
                tables.replace_parts(db, part)
                tables.clear_stale_postings(db, part, last_mark)
        finally:
            leader.watchdog.busy.discard(lane_names.KEYWORD_INDEX)
            self._remove_unused_files()

    def _remove_unused_files(self) -> None:
        index = self._leader.store.index
        # Listed before the fence is checked, so a later leader's unfinished part is never among them.
        folders = [path for path in index.iterdir() if path.is_dir()] if index.is_dir() else []
        with self._leader.db.transaction() as db:
            live = {part.name for part in tables.live_parts(db)}
            remove_other_vector_files(index, tables.read_vector_state(db))
        for folder in folders:
            if folder.name not in live:
                remove_folder(folder)
                self._verified.pop(folder.name, None)
        self._has_tidied = True


def _next_range(db: Connection) -> tuple[int, int]:
    """Return the first and last `seq` of the next part to build."""
    first, chars = tables.last_indexed_seq(db) + 1, 0
    for seq, length in memory_log.content_lengths(db, first):
        chars += length + 50
        if chars > _PART_CHARS:
            return first, seq
    return first, memory_log.last_seq(db)


def run_to_merge(parts: list[PartRecord]) -> list[PartRecord]:
    """Return a run of adjacent parts of similar size that is worth merging, or an empty list.

    A merged part is at least half as large again as its largest input, so no memory is rebuilt many times.
    """
    for end in range(len(parts), _MERGE_RUN - 1, -1):
        start, chars = end - 1, parts[end - 1].chars
        while start:
            size = parts[start - 1].chars
            if size > max(2 * chars, _SMALL_PART_CHARS) or chars + size > _PART_CHARS:
                break
            start, chars = start - 1, chars + size
        if end - start >= _MERGE_RUN:
            return parts[start:end]
    return []
