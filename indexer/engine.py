"""Wires the lanes, the scheduler and the file watcher together for one tenure."""

import gc
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from sqlite3 import Connection

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from indexer.index import embedding_job, keyword_job
from indexer.index.tables import mark_all_parts_stale
from indexer.registry import FEATURES, FILE_CALL_OBSERVERS
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, LeaderContext
from indexer.runtime.inbox import InboxJob
from indexer.runtime.lane import Lane, LaneFailed
from indexer.runtime.schedule import run_postponed_jobs
from indexer.runtime.watcher import Watcher
from indexer.transcripts.jobs import TranscriptJob
from leader.tenure import Tenure
from logs.db import processed_log
from logs.db.connection import Writer
from logs.errors import RecallError
from logs.inbox import doorbell, queue
from logs.inbox.requests import CatchUp, Result
from logs.store import Store

log = logging.getLogger(__name__)


class Engine:
    """Runs every lane of the leader on APScheduler, and wakes lanes when files change."""

    def __init__(self, store: Store, db: Writer, tenure: Tenure) -> None:
        self.fatal: RecallError | None = None
        self._tenure = tenure
        catch_up = Feature(handlers={CatchUp: _begin_catch_up}, tasks={CatchUp: self._catch_up})
        self._leader = LeaderContext(store, db, tenure.watchdog, tenure.mode, [catch_up, *FEATURES], tenure.timings)
        self._jobs = [job for feature in self._leader.features for job in feature.jobs]
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        self._scheduler = BackgroundScheduler(
            timezone="UTC",
            job_defaults={"misfire_grace_time": None},
            executors={"default": ThreadPoolExecutor(len(self._jobs) + 8), "slow": ThreadPoolExecutor(1)},
        )
        self._inbox = InboxJob(self._leader)
        self._index = keyword_job.KeywordJob(self._leader)
        self._transcripts = TranscriptJob(self._leader, FILE_CALL_OBSERVERS, self._index.is_far_behind)
        self._inbox_folder = os.path.realpath(store.inbox)
        self._watcher = Watcher(self._on_change)

    def start(self) -> None:
        # Each SQLite call releases the GIL, and waits this long to get it back from a busy lane.
        sys.setswitchinterval(0.001)
        self._tenure.watchdog.busy.add(lane_names.TRANSCRIPTS)
        self._add_lane(lane_names.INBOX, self._inbox.step, 2)
        self._add_lane(lane_names.TRANSCRIPTS, self._read_transcripts, 0.7)
        self._add_lane(lane_names.KEYWORD_INDEX, self._index.step, 3)
        self._add_lane("merge", self._index.merge_step, 5)
        self._add_lane(lane_names.EMBEDDING, embedding_job.EmbeddingJob(self._leader).step, 3, "slow")
        for job in self._jobs:
            self._add_lane(job.name, job.begin(self._leader), job.seconds)
        self._inbox.resume_tasks()
        self._scheduler.start()
        try:
            doorbell.listen(self._leader.store, self._leader.lanes[lane_names.INBOX].wake)
        except OSError as error:
            log.warning("writes will commit a little later than usual: no doorbell: %s", error)
        # What is loaded by now lives as long as the process, and a backfill makes no cycles to collect.
        gc.freeze()
        gc.set_threshold(20_000)

    def check_clock(self) -> None:
        """Keep the lanes running if the clock has been set back."""
        run_postponed_jobs(self._scheduler)

    def stop(self) -> None:
        self._watcher.stop()
        self._transcripts.stop()
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)
        # Leaves `recall.db` complete by itself, if that is possible just now.
        with suppress(RecallError):
            self._leader.db.empty_wal(wait=False)

    def _add_lane(self, name: str, step: Callable[[], bool], seconds: float, executor: str = "default") -> None:
        self._leader.lanes[name] = lane = Lane(name, step, self._scheduler, self._tenure, self._on_fatal, executor)
        lane.every(seconds * self._tenure.timings.lane_interval_factor)

    def _on_fatal(self, error: RecallError) -> None:
        if not self._tenure.over.is_set():
            self.fatal = error
            self._tenure.end(str(error))

    def _read_transcripts(self) -> bool:
        try:
            if has_more := self._transcripts.step():
                self._leader.lanes[lane_names.KEYWORD_INDEX].wake()
            return has_more
        finally:
            if not self._tenure.over.is_set():
                self._watcher.watch([self._inbox_folder, *self._transcripts.watched_folders()])

    def _on_change(self, paths: set[str]) -> None:
        if any(path.endswith(queue.SUFFIX) and path.startswith(self._inbox_folder) for path in paths):
            self._leader.lanes[lane_names.INBOX].wake()
        changed = [path for path in paths if not path.startswith(self._inbox_folder)]
        for path in changed:
            self._transcripts.notice(path)
        if changed:
            self._leader.lanes[lane_names.TRANSCRIPTS].wake()

    def _catch_up(self, leader: LeaderContext, request: CatchUp) -> Result:
        """Run the lanes that `local-recall index` waits for, in order, and return the error of each that failed."""
        self._transcripts.notice(None)
        names = [lane_names.TRANSCRIPTS, *(job.name for job in self._jobs if job.catches_up)]
        names += [lane_names.KEYWORD_INDEX, lane_names.ERASE]
        if request.embed:
            names.append(lane_names.EMBEDDING)
        failures = {}
        # A merge that began between two of these lanes would hold up the keyword index for seconds.
        with self._index.merges_put_off():
            for name in names:
                try:
                    leader.lanes[name].run_and_wait()
                except LaneFailed as error:
                    failures[name] = str(error)
                if name == lane_names.TRANSCRIPTS:
                    leader.lanes[lane_names.KEYWORD_INDEX].wake()
        return {"failures": failures}


def _begin_catch_up(leader: LeaderContext, db: Connection, request: CatchUp) -> Result:
    """Allow another try of what was set aside and, for `index --rebuild`, mark the whole keyword index as stale."""
    processed_log.allow_one_more_try(db)
    if request.rebuild:
        mark_all_parts_stale(db)
    return {}
