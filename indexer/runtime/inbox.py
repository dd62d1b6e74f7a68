"""Commits the inbox, in arrival order and exactly once. No request holds up those behind it."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection

import msgspec

from indexer.runtime import lane_names
from indexer.runtime.crash_marker import CrashMarker
from indexer.runtime.feature import LeaderContext
from indexer.runtime.lane import FATAL
from logs.db import problems, receipts
from logs.db.connection import is_storage_fault, savepoint, snapshot
from logs.durable import sync_folder
from logs.errors import BadInput, NewerFormat, StoreUnavailable, describe
from logs.in_use import BLOCKS_REMOVAL, remove_file, when_free
from logs.inbox import queue
from logs.inbox.queue import Envelope
from logs.inbox.requests import Request, Result
from logs.privacy import leftovers
from logs.problem import Problem

_BATCH = 200
_BATCH_SECONDS = 1
_ABANDONED_SECONDS = 3600
_MOST_CRASHES = 3

log = logging.getLogger(__name__)


class _Rejected(Exception):
    """A request cannot be applied. The message gives the cause, and quotes nothing of the request."""


class InboxJob:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._handlers = {kind: run for feature in leader.features for kind, run in feature.handlers.items()}
        self._fallbacks = {kind: run for feature in leader.features for kind, run in feature.fallbacks.items()}
        self._tasks = {kind: run for feature in leader.features for kind, run in feature.tasks.items()}
        self._kinds = {queue.tag_of(kind): kind for kind in (*self._handlers, *self._tasks)}
        self._marker = CrashMarker(leader.store.working / lane_names.INBOX)
        self._last_crash = self._marker.left_behind()
        self._has_retried = False
        self._too_new: dict[str, str] = {}
        """The requests that only a later release understands, each with the message that says so."""
        self._last_tidied = float("-inf")

    def resume_tasks(self) -> None:
        """Start the tasks that an earlier leader did not finish."""
        with snapshot(self._leader.store) as db:
            unfinished = receipts.unfinished_tasks(db)
        for envelope in (msgspec.json.decode(task, type=Envelope) for task in unfinished):
            # The task of a later release waits for a leader of that release.
            with suppress(NewerFormat):
                self._start_task(envelope, self._request(envelope))

    def step(self) -> bool:
        """Commit one batch of requests, and return whether there were any."""
        store = self._leader.store
        if not (listed := self._waiting()):
            return self._idle()
        # A listing can miss a file that arrives during it and show a later one. A second cannot miss it too.
        names = [name for name in self._waiting() if name <= listed[-1]][:_BATCH]
        done: list[str] = []
        rejected: dict[str, str] = {}
        tasks: list[Envelope] = []
        deadline = time.monotonic() + _BATCH_SECONDS
        with self._leader.db.transaction() as db:
            for name in names:
                try:
                    tasks += self._commit_file(db, store.inbox / name)
                    done.append(name)
                except NewerFormat as error:
                    self._too_new[name] = str(error)
                    self._report_too_new(db)
                except _Rejected as error:
                    rejected[name] = str(error)
                self._leader.watchdog.advance()
                # A request that ended the last leader commits alone, or a second one like it would undo it.
                if time.monotonic() > deadline or self._has_retried:
                    break
        if self._has_retried:
            self._last_crash, self._has_retried = None, False
        for envelope in tasks:
            self._start_task(envelope, self._request(envelope))
        for name in done:
            remove_file(store.inbox / name)
        for name, cause in rejected.items():
            store.rejected.mkdir(exist_ok=True)
            when_free(partial(os.replace, store.inbox / name, store.rejected / name))
            log.error("moved %s to %s: %s", name, store.rejected, cause)
        log.debug("committed %d requests", len(done))
        return True

    def _waiting(self) -> list[str]:
        return [name for name in queue.waiting(self._leader.store) if name not in self._too_new]

    def _report_too_new(self, db: Connection) -> None:
        cause = next(iter(self._too_new.values()), None)
        problems.report(db, "newer requests", Problem(cause, "upgrade local-recall") if cause else None)

    def _request(self, envelope: Envelope) -> Request:
        if envelope.tag not in self._kinds:
            raise NewerFormat(f"the request {envelope.id[:40]}", queue.FORMAT + 1, queue.FORMAT)
        return envelope.request(self._kinds[envelope.tag])

    def _commit_file(self, db: Connection, path: Path) -> list[Envelope]:
        """Apply one request and issue its receipt. Return its envelope if a task remains to be run."""
        try:
            envelope = queue.read(path)
            kind = type(self._request(envelope))
        except FileNotFoundError:
            return []
        except (OSError, ValueError, RecursionError) as error:
            is_in_use = BLOCKS_REMOVAL and isinstance(error, PermissionError) and path.is_file()
            if is_in_use or is_storage_fault(error):
                raise
            raise _Rejected("it is not a request that can be read") from error
        if receipts.exists(db, envelope.id):
            return []
        try:
            result = self._apply(db, envelope) if kind in self._handlers else {}
        except _Rejected as error:
            receipts.issue(db, envelope.id, {"error": f"the request is in {self._leader.store.rejected}: {error}"})
            raise
        has_task = kind in self._tasks and "error" not in result
        receipts.issue(db, envelope.id, result, msgspec.json.encode(envelope) if has_task else None)
        return [envelope] if has_task else []

    def _apply(self, db: Connection, envelope: Envelope) -> Result:
        """Run the request's handler or, if that fails or has ended several leaders, its fallback."""
        item, request = envelope.id.encode(), self._request(envelope)
        crashes = self._last_crash.position if self._last_crash and self._last_crash.item == item else 0
        self._has_retried |= crashes > 0
        cause = f"{crashes} leaders died while applying it"
        with self._marker.working_on(item):
            self._marker.move_to(crashes + 1)
            if crashes < _MOST_CRASHES:
                try:
                    return _attempt(db, lambda: self._handlers[type(request)](self._leader, db, request))
                except _Rejected as error:
                    cause = str(error)
            if crashes >= 2 * _MOST_CRASHES or (fallback := self._fallbacks.get(type(request))) is None:
                raise _Rejected(cause)
            log.error("request %s could not be applied in full: %s", envelope.id, cause)
            # Decoded again, since the handler may have changed it.
            return _attempt(db, lambda: fallback(self._leader, db, self._request(envelope), cause))

    def _start_task(self, envelope: Envelope, request: Request) -> None:
        threading.Thread(target=self._run_task, args=(envelope, request), name=envelope.tag, daemon=True).start()

    def _run_task(self, envelope: Envelope, request: Request) -> None:
        # On a fatal error the lanes end the tenure, and the next leader runs the task again.
        with suppress(*FATAL):
            try:
                result = self._tasks[type(request)](self._leader, request)
            except FATAL:
                raise
            except Exception as error:  # the caller is told
                log.error("%s failed: %s", envelope.tag, describe(error))
                result = {"error": describe(error)}
            while True:
                try:
                    with self._leader.db.transaction() as db:
                        return receipts.issue(db, envelope.id, result)
                except StoreUnavailable as error:
                    log.debug("cannot issue a receipt yet: %s", error)
                    time.sleep(1)

    def _idle(self) -> bool:
        if time.monotonic() - self._last_tidied > 600:
            self._tidy()
            self._last_tidied = time.monotonic()
        return False

    def _tidy(self) -> None:
        store = self._leader.store
        store.create()
        leftovers.remove_abandoned_requests(store, _ABANDONED_SECONDS)
        sync_folder(store.inbox)
        self._too_new = {name: cause for name, cause in self._too_new.items() if (store.inbox / name).exists()}
        with self._leader.db.transaction() as db:
            receipts.expire(db)
            self._report_too_new(db)


def _attempt(db: Connection, handle: Callable[[], Result]) -> Result:
    """Run a handler, and undo its writes if it fails. A failure that may pass, such as a full disk, is raised."""
    try:
        with savepoint(db):
            return handle()
    except BadInput as error:
        return {"error": str(error)}
    except Exception as error:
        if isinstance(error, FATAL) or is_storage_fault(error):
            raise
        raise _Rejected(describe(error)) from error
