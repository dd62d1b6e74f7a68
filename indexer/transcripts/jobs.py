"""Finds transcripts that have changed and reads them, the freshest first."""

import heapq
import logging
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from sqlite3 import Connection

from indexer.runtime import lane_names
from indexer.runtime.feature import LeaderContext
from indexer.transcripts import forgotten_context, left_out, new_clients, read_ahead, roots
from indexer.transcripts.events import FileCall
from indexer.transcripts.failures import FileFailed, TranscriptFailures, report_lines
from indexer.transcripts.ingest import SLICE_BYTES, TranscriptSlice
from indexer.transcripts.placing import Clones
from indexer.transcripts.roots import Root
from indexer.transcripts.source import AWAIT_CLIENT, BusyTranscript, Transcript, UnreadableTranscript, files_below
from indexer.transcripts.sources import SOURCES
from indexer.transcripts.waiting import WaitingTranscripts
from logs.db import processed_log
from logs.db.connection import snapshot
from logs.db.processed_log import Progress
from logs.errors import describe
from logs.inbox.pending import InboxView
from logs.privacy import opt_outs
from logs.privacy.policy import Policy
from logs.problem import Problem
from logs.view import ReadView

_ROUND_SECONDS = 0.15
_SCAN_SHARE_OF_A_CORE = 0.002
_BUSY_RETRY_SECONDS = 2
_WATCH_START_SECONDS = 0.3
_INDEX_POLL_SECONDS = 0.02
_FRESH, _BACKLOG = 0, 2
_SECONDARY = 1

log = logging.getLogger(__name__)


class TranscriptJob:
    def __init__(
        self,
        leader: LeaderContext,
        observers: Sequence[Callable[[LeaderContext, Connection, FileCall, str], None]],
        is_index_behind: Callable[[], bool] = lambda: False,
    ) -> None:
        """The backlog waits while `is_index_behind`, or it would bury what was just said among the unindexed."""
        self.roots: list[Root] = []
        self._leader, self._is_index_behind = leader, is_index_behind
        self._observers = [partial(observe, leader) for observe in observers]
        self._noticed: SimpleQueue[str | None] = SimpleQueue()
        self._failures = TranscriptFailures(leader)
        self._inbox = InboxView(leader.store)
        self._states = processed_log.FileStates()
        self._waiting = WaitingTranscripts()
        self._clones = Clones(leader.store)
        self._queued: dict[str, Transcript] = {}
        self._order: list[tuple[int, int, str]] = []
        self._read_ahead: read_ahead.ReadAhead | None = None
        self._watched: list[str] = []
        self._next_scan = 0.0
        self._has_scanned = False

    def notice(self, path: str | None) -> None:
        """Note that a file has changed or, with None, that any may have. Any thread may call this."""
        self._noticed.put(path)

    def watched_folders(self) -> list[str]:
        return self._watched

    def step(self) -> bool:
        """Read and commit one round of slices, and return whether more are waiting."""
        watched = self._watched
        self._take_notices()
        if self._watched != watched:
            # The caller begins to watch once this returns. What is written until then raises no event.
            self._next_scan = min(self._next_scan, time.monotonic() + _WATCH_START_SECONDS)
        elif self._queued:
            self._leader.watchdog.busy.add(lane_names.TRANSCRIPTS)
            if self._order[0][0] >= _BACKLOG and self._is_index_behind():
                time.sleep(_INDEX_POLL_SECONDS)
                return True
            try:
                self._read_round()
            except FileFailed as failure:
                self._count_failure(failure.transcript, failure.position, failure.__cause__ or failure)
        if not self._queued:
            self.stop()
            self._read_ahead = None
        return bool(self._queued)

    def stop(self) -> None:
        """End the process that reads ahead, if there is one."""
        if ahead := self._read_ahead:
            ahead.close()

    def _take_notices(self) -> None:
        paths = {self._noticed.get() for _ in range(self._noticed.qsize())}
        chosen = roots.chosen(roots.registered(self._leader.store), self._leader.settings())
        present = [root for root in chosen if os.path.exists(root.folder)]
        if (reload := None in paths or present != self.roots) or time.monotonic() >= self._next_scan:
            self._next_scan, self.roots = 0, present
            if reload:
                self._failures.clear_for_unread_clients()
            self._scan(reload=reload)
        for root in self.roots:
            source = SOURCES[root.client]
            for transcript in source.poll(root.folder):
                self._enqueue(transcript, even_unchanged=self._waiting.holds(transcript))
            for path in paths:
                if path and path.startswith(root.folder + os.sep):
                    # Files can appear in a new folder before it is watched. Errors are left to the next scan.
                    files = files_below(path, []) if os.path.isdir(path) else [path]
                    for transcript in source.transcripts_among(files, []):
                        self._enqueue(transcript)
        for transcript in self._waiting.due():
            self._enqueue(transcript, even_unchanged=True)

    def _scan(self, *, reload: bool) -> None:
        """Queue every transcript that has changed. With `reload`, the processed-log is loaded again first."""
        began = time.thread_time()
        if not self._has_scanned:
            self._failures.blame_last_crash()
            left_out.adopt_unexplained_opt_outs(self._leader)
        waiting: set[str] = set()
        if reload or not self._has_scanned:
            with snapshot(self._leader.store) as db:
                self._states, waiting = processed_log.file_states(db), processed_log.waiting_paths(db)
        opt_outs.review(self._leader.store)
        with snapshot(self._leader.store) as db:
            self._failures.load_set_aside(db)
        for path in left_out.readmit(self._leader, self._states):
            del self._states[path]
        unreadable: list[OSError] = []
        found = set()
        for root in self.roots:
            for transcript in roots.transcripts(root, unreadable):
                found.add(root.client)
                is_waiting = processed_log.is_among(transcript.path, waiting)
                if is_waiting or self._states.state_of(transcript.path) != transcript.seen:
                    self._enqueue(transcript, even_unchanged=is_waiting)
                    self._leader.watchdog.advance()
        self._watched = [folder for root in self.roots for folder in SOURCES[root.client].watched(root.folder)]
        self._leader.report("unreadable folder", _listing_problem(unreadable))
        if not self._has_scanned:
            new_clients.record(self._leader.store, self._leader.db, found)
        self._has_scanned = True
        self._begin_reading_ahead()
        self._next_scan = time.monotonic() + min((time.thread_time() - began) / _SCAN_SHARE_OF_A_CORE, 60)
        if any(isinstance(error, BusyTranscript) for error in unreadable):
            self._scan_soon()

    def _scan_soon(self) -> None:
        self._next_scan = min(self._next_scan, time.monotonic() + _BUSY_RETRY_SECONDS)

    def _enqueue(self, transcript: Transcript, *, even_unchanged: bool = False) -> None:
        path, now = transcript.path, transcript.seen
        before = self._states.state_of(path)
        if (before == now and not even_unchanged) or self._queued.get(path) == transcript:
            return
        if self._failures.is_set_aside(transcript):
            return
        is_fresh = self._has_scanned and now.size - (before.size if before else 0) <= 2 * SLICE_BYTES
        self._queued[path] = transcript
        heapq.heappush(self._order, (_FRESH if is_fresh else _BACKLOG, -now.mtime_ns, path))

    def _read_round(self) -> None:
        """Read slices in order of priority for a short time, and commit them in one transaction."""
        policy = self._leader.policy()
        slices: dict[str, TranscriptSlice] = {}
        taken: list[tuple[int, int, str]] = []
        deadline = time.monotonic() + _ROUND_SECONDS
        try:
            while self._order and self._order[0][2] not in slices and time.monotonic() < deadline:
                # What was just said commits by itself, since one line of the backlog can take seconds.
                if slices and taken[0][0] < _BACKLOG <= self._order[0][0]:
                    break
                self._prepare_upcoming(policy)
                priority, _, path = entry = heapq.heappop(self._order)
                if path not in self._queued:
                    continue
                if not policy.settings.reads(self._queued[path].client):
                    self._waiting.discard(self._queued.pop(path))
                    continue
                taken.append(entry)
                if read_slice := self._read(self._queued[path], priority, policy):
                    slices[path] = read_slice
                    if not read_slice.at_end:
                        break
                else:
                    # These go oldest first, because one can continue another.
                    heapq.heappush(self._order, (priority | _SECONDARY, -taken.pop()[1], path))
            policy.remember_opt_outs()
            self._commit(list(slices.values()), policy)
        finally:
            for entry in taken:
                if entry[2] in self._queued:
                    heapq.heappush(self._order, entry)
        if policy.unreadable:
            self._next_scan = 0

    def _begin_reading_ahead(self) -> None:
        unread_bytes = sum(queued.seen.size for queued in self._queued.values() if self._is_read_ahead(queued))
        if not self._read_ahead and unread_bytes >= read_ahead.SMALLEST_BACKLOG and (os.cpu_count() or 1) > 1:
            try:
                self._read_ahead = read_ahead.ReadAhead(self._leader.store)
            except OSError as error:
                log.info("not reading ahead: %s", describe(error))

    def _adopt_reading(self, read_slice: TranscriptSlice, policy: Policy) -> bool:
        with self._leader.watchdog.waiting():
            reading = self._read_ahead.take(read_slice.transcript, policy.settings) if self._read_ahead else None
        return reading is not None and read_slice.adopt(reading)

    def _is_read_ahead(self, transcript: Transcript) -> bool:
        return read_ahead.is_suited(transcript) and not self._states.state_of(transcript.path)

    def _prepare_upcoming(self, policy: Policy) -> None:
        if self._read_ahead and self._order[0][0] >= _BACKLOG:
            # A heap's smallest n entries are in its first n levels.
            entries = heapq.nsmallest(read_ahead.DEPTH, self._order[: 1 << read_ahead.DEPTH])
            upcoming = [
                (self._queued[path], not rank & _SECONDARY) for rank, _, path in entries if path in self._queued
            ]
            self._read_ahead.prepare((item for item in upcoming if self._is_read_ahead(item[0])), policy.settings)

    def _read(self, transcript: Transcript, priority: int, policy: Policy) -> TranscriptSlice | None:
        """Read a transcript's next slice. Return None for a fork or a subagent that must wait for the main sessions."""
        path = transcript.path
        with snapshot(self._leader.store) as db:
            progress, source_version = processed_log.progress_of(db, path)
            set_aside = processed_log.lines_set_aside(db, path)
        with self._failures.blaming(transcript):
            source = SOURCES[transcript.client]
            is_new_to_source = source_version != source.version
            is_unread = is_new_to_source or not progress.offset
            if is_unread and not priority & _SECONDARY and source.is_read_last(transcript):
                return None
            read_slice = TranscriptSlice(transcript, progress, policy, self._failures.marker.move_to, self._clones)
            # One line can be 64 MB, and take minutes to redact.
            with self._leader.watchdog.computing():
                if is_new_to_source and source.version > 1:
                    read_slice.withheld_ids = self._ids_to_withhold(transcript, progress, set_aside)
                is_first = not source_version and not progress.offset and not set_aside
                if not is_first or not self._adopt_reading(read_slice, policy):
                    read_slice.read(self._states.state_of(path), source_version, set_aside)
        return read_slice

    def _ids_to_withhold(self, transcript: Transcript, progress: Progress, set_aside: set[int]) -> list[str]:
        def begin_line(offset: int) -> bool:
            self._failures.marker.move_to(progress.rewound + offset)
            return progress.rewound + offset not in set_aside

        pending = self._inbox.read_pending()
        with snapshot(self._leader.store) as db:
            return forgotten_context.ids_to_withhold(ReadView(db, pending), transcript, progress.offset, begin_line)

    def _count_failure(self, transcript: Transcript, position: int, error: BaseException) -> None:
        del self._queued[transcript.path]
        self._waiting.discard(transcript)
        if not os.path.exists(transcript.file):
            return
        self._failures.count(transcript, position, error)
        if isinstance(error, BusyTranscript):
            self._states[transcript.path] = processed_log.UNFINISHED
            self._scan_soon()
        else:
            self._enqueue(transcript)

    def _commit(self, slices: list[TranscriptSlice], policy: Policy) -> None:
        if not slices:
            return
        with self._leader.watchdog.computing(), self._leader.db.transaction() as db:
            # What was read under settings that have since changed is read again: the scrub may be over by now.
            if policy.settings != self._leader.settings():
                return
            added = []
            for read_slice in slices:
                with self._failures.blaming(read_slice.transcript):
                    added.append(read_slice.commit(db, self._observers))
                report_lines(db, read_slice.transcript.path)
        for read_slice, count in zip(slices, added, strict=True):
            path = read_slice.transcript.path
            self._failures.mark_read(path)
            if not read_slice.is_waiting:
                self._waiting.discard(read_slice.transcript)
            else:
                self._waiting.add(read_slice.transcript)
            if read_slice.at_end:
                self._states[path] = self._queued.pop(path).seen
            else:
                self._states[path] = processed_log.UNFINISHED
            if count:
                # Not its folder, which is named after a project that may be forgotten.
                log.info("stored %d memories from %s", count, os.path.basename(path))


def _listing_problem(errors: list[OSError]) -> Problem | None:
    if not errors:
        return None
    is_damaged = isinstance(errors[0], UnreadableTranscript)
    repair = AWAIT_CLIENT if is_damaged else "make that folder readable"
    more = f", and {len(errors) - 1:,} more" if len(errors) > 1 else ""
    return Problem(f"cannot list transcripts: {errors[0]}{more}", repair)
