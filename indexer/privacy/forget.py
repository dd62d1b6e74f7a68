"""Forgetting, on request and by age, and the sweep that takes erased bytes out of the store's files."""

import logging
import os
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


def _forget(lead: LeaderContext, db: Connection, request: Forget) -> Result:
    with lead.watchdog.computing():
        ids = memory_log.with_derived(db, request.ids)
        stored = len(memory_log.seqs_of(db, ids))
        erasure.erase(lead, db, rows.queue_excess(db, ids), derived_too=False)
    _forget_labels(db, request)
    # A save that was still queued when it was forgotten may have been rejected since.
    leftovers.remove([path for path in leftovers.holding(lead.store, ids) if path.parent == lead.store.rejected])
    log.info("forgot %d memories", stored)
    return {"erased": stored}


def _forget_later(lead: LeaderContext, db: Connection, request: Forget, cause: str) -> Result:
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


def await_erasure(lead: LeaderContext, request: AwaitErasure) -> Result:
    for name in (lane_names.SHARED_FOLDERS, lane_names.ERASE, lane_names.KEYWORD_INDEX):
        lead.lanes[name].run_through()
    return {}


def _drop_log_lines(lead: LeaderContext, db: Connection, gone: Sequence[Memory]) -> None:
    """Take a project's path out of the log once nothing of the project is left."""
    projects = {memory.project for memory in gone}
    event_log.drop_lines_naming(lead.store, [path for path in projects if not memory_log.has_project(db, path)])


def _expire(lead: LeaderContext) -> bool:
    """Erase one batch of the conversation that is older than `keep_days`."""
    if not (kept_since := lead.policy().kept_since):
        return False
    with lead.watchdog.computing(), lead.db.transaction() as db:
        expired = rows.next_expired(db, [kind for kind in KINDS if kind != "note"], kept_since)
        # Notes outlive the conversation that they cite.
        erasure.erase(lead, db, expired, derived_too=False, expired=True)
    if expired:
        log.info("erased %d memories older than keep_days", len(expired))
    return bool(expired)


def _erase_step(lead: LeaderContext) -> bool:
    """Erase one batch of the queue or, once that is empty, clear the files."""
    with snapshot(lead.store) as db:
        queued, unswept = rows.next_queued(db), rows.unswept(db)
    if queued:
        # Emptying the WAL between batches keeps it small, so that a nearly full disk is enough.
        lead.db.empty_wal()
        with lead.watchdog.computing(), lead.db.transaction() as db:
            erasure.erase(lead, db, queued)
    elif unswept:
        _sweep(lead)
        with lead.db.transaction() as db:
            rows.mark_swept(db, unswept)
    return bool(queued or unswept)


def _sweep(lead: LeaderContext) -> None:
    leftovers.remove_abandoned_requests(lead.store)
    # The database comes first: that frees the WAL's space for the index's new part.
    deadline = time.monotonic() + lead.timings.reader_patience
    while True:
        # Other lanes queue behind this, and that is no stall either.
        with lead.watchdog.computing():
            if lead.db.clear_remains():
                break
        if time.monotonic() > deadline:
            raise StoreUnavailable(
                f"forgotten text stays in {lead.store.database.name} until {_likely_readers(lead)} lets go of it"
            )
        time.sleep(0.02)
    with lead.watchdog.waiting():
        lead.lanes[lane_names.KEYWORD_INDEX].run_through()


def _likely_readers(lead: LeaderContext) -> str:
    """Name the processes that have the database open. Our own count only if stopped, since they read for moments."""
    database, found = os.path.realpath(lead.store.database), []
    with lead.watchdog.computing():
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
        PeriodicJob("expiry", 3600, lambda lead: partial(_expire, lead), catches_up=True),
        PeriodicJob(lane_names.ERASE, 3, lambda lead: partial(_erase_step, lead)),
    ],
    on_erase=_drop_log_lines,
)
