"""Forgetting, on request and by age, and the sweep that takes erased bytes out of the store's files."""

import logging
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from sqlite3 import Connection

import psutil

from indexer.privacy import erasure
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs import event_log
from logs.db import erase as rows
from logs.db import memory_log, session_log
from logs.db.connection import snapshot
from logs.errors import StoreUnavailable
from logs.inbox.requests import AwaitErasure, Forget, Result
from logs.memory import KINDS, Memory
from logs.privacy import leftovers

log = logging.getLogger(__name__)


def _forget(leader: LeaderContext, db: Connection, request: Forget) -> Result:
    with leader.watchdog.computing():
        ids = memory_log.with_derived(db, request.ids)
        stored = len(memory_log.seqs_of(db, ids))
        erasure.erase(leader, db, rows.queue_excess(db, ids), derived_too=False)
    _forget_labels(db, request)
    # A save that was still queued when it was forgotten may have been rejected since.
    leftovers.remove([path for path in leftovers.holding(leader.store, ids) if path.parent == leader.store.rejected])
    log.info("forgot %d memories", stored)
    return {"erased": stored}


def _forget_later(leader: LeaderContext, db: Connection, request: Forget, cause: str) -> Result:
    """Keep the memories hidden, and leave them to the erase lane, whose failures `status` shows."""
    rows.queue(db, memory_log.with_derived(db, request.ids))
    _forget_labels(db, request)
    return {}


def _forget_labels(db: Connection, request: Forget) -> None:
    for session_id in request.labels_of:
        session_log.withhold_labels(db, session_id)
    for session_id in request.folders_of:
        session_log.withhold_folder(db, session_id)
    rows.request_sweep(db)


def await_erasure(leader: LeaderContext, request: AwaitErasure) -> Result:
    for name in (lane_names.SHARED_FOLDERS, lane_names.ERASE, lane_names.KEYWORD_INDEX):
        leader.lanes[name].run_and_wait()
    return {}


def _drop_log_lines(leader: LeaderContext, db: Connection, gone: Sequence[Memory]) -> None:
    """Take a project's path out of the log once nothing of the project is left."""
    projects = {memory.project for memory in gone}
    event_log.drop_lines_naming(leader.store, [path for path in projects if not memory_log.has_project(db, path)])


def _expire(leader: LeaderContext) -> bool:
    """Erase one batch of the conversation that is older than `keep_days`."""
    if not (kept_since := leader.policy().kept_since):
        return False
    with leader.watchdog.computing(), leader.db.transaction() as db:
        expired = rows.next_expired(db, [kind for kind in KINDS if kind != "note"], kept_since)
        # Notes outlive the conversation that they cite.
        erasure.erase(leader, db, expired, derived_too=False, expired=True)
    if expired:
        log.info("erased %d memories older than keep_days", len(expired))
    return bool(expired)


def _erase_step(leader: LeaderContext) -> bool:
    """Erase one batch of the queue or, once that is empty, clear the files."""
    with snapshot(leader.store) as db:
        queued, unswept = rows.next_queued(db), rows.unswept(db)
    if queued:
        # Emptying the WAL between batches keeps it small, so that a nearly full disk is enough.
        leader.db.empty_wal()
        with leader.watchdog.computing(), leader.db.transaction() as db:
            erasure.erase(leader, db, queued)
    elif unswept:
        _sweep(leader)
        with leader.db.transaction() as db:
            rows.mark_swept(db, unswept)
    return bool(queued or unswept)


def _sweep(leader: LeaderContext) -> None:
    leftovers.remove_abandoned_requests(leader.store)
    # The database comes first: that frees the WAL's space for the index's new part.
    deadline = time.monotonic() + leader.timings.reader_patience
    while True:
        # Other lanes queue behind this, and that is no stall either.
        with leader.watchdog.computing():
            if leader.db.clear_remains():
                break
        if time.monotonic() > deadline:
            raise StoreUnavailable(
                f"forgotten text stays in {leader.store.database.name} until {_likely_readers(leader)} lets go of it"
            )
        time.sleep(0.02)
    with leader.watchdog.waiting():
        leader.lanes[lane_names.KEYWORD_INDEX].run_and_wait()


def _likely_readers(leader: LeaderContext) -> str:
    """Name the processes that have the database open. Our own count only if stopped, since they read for moments."""
    # There, listing another process's files can hang.
    if sys.platform == "win32":
        return "a reader"
    database, found = os.path.realpath(leader.store.database), []
    with leader.watchdog.computing():
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_ours = process.pid == os.getpid() or process.name().startswith("local-recall")
                if is_ours and process.status() != psutil.STATUS_STOPPED:
                    continue
                if any(file.path == database for file in process.open_files()):
                    found.append(f"process {process.pid} ({process.name()}, {process.status()})")
    return " or ".join(found) or "a reader"


FEATURE = Feature(
    handlers={Forget: _forget},
    tasks={AwaitErasure: await_erasure},
    fallbacks={Forget: _forget_later},
    jobs=[
        PeriodicJob("expiry", 3600, lambda leader: partial(_expire, leader), catches_up=True),
        PeriodicJob(lane_names.ERASE, 3, lambda leader: partial(_erase_step, leader)),
    ],
    on_erase=_drop_log_lines,
)
