"""Commits the inbox, in arrival order and exactly once."""

import logging
import os
import threading
import time
from contextlib import suppress
from sqlite3 import Connection, Error

import msgspec

from indexer.work.feature import Leadership
from indexer.work.lane import FATAL
from logs import inbox, receipts
from logs.database import snapshot
from logs.durable import TEMPORARY_SUFFIX, sync_folder
from logs.errors import BadInput, NewerFormat, RecallError, StoreUnavailable, describe
from logs.inbox import Envelope
from logs.requests import Request, Verdict

_BATCH = 200
_ABANDONED_SECONDS = 3600

log = logging.getLogger(__name__)


class InboxWork:
    def __init__(self, lead: Leadership) -> None:
        self._lead = lead
        self._handlers = {kind: run for feature in lead.features for kind, run in feature.handlers.items()}
        self._tasks = {kind: run for feature in lead.features for kind, run in feature.tasks.items()}
        self._kinds = {inbox.tag_of(kind): kind for kind in (*self._handlers, *self._tasks)}
        self._last_tidied = float("-inf")

    def resume_tasks(self) -> None:
        with snapshot(self._lead.store) as db:
            unfinished = receipts.unfinished_tasks(db)
        for envelope in unfinished:
            self._start_task(envelope, self._request(envelope))

    def step(self) -> bool:
        store = self._lead.store
        if not (listed := inbox.waiting(store)):
            return self._idle()
        # A listing can miss a file that arrives during it and show a later one. A second cannot miss it too.
        names = [name for name in inbox.waiting(store) if name <= listed[-1]][:_BATCH]
        started, rejected = [], []
        with self._lead.db.transaction() as db:
            for name in names:
                envelope = None
                try:
                    envelope = inbox.read(store.inbox / name)
                    request = self._request(envelope)
                    if not receipts.exists(db, envelope.id) and self._commit(db, envelope, request):
                        started.append((envelope, request))
                except (RecallError, Error, OSError):
                    raise
                except Exception as error:  # one bad request must not hold up those behind it
                    cause = "it is not a request" if isinstance(error, msgspec.DecodeError) else describe(error)
                    rejected.append((name, cause))
                    if envelope:
                        receipts.issue(db, envelope.id, {"error": f"the request is in {store.rejected}: {cause}"})
                self._lead.pulse.advance()
        for name, cause in rejected:
            store.rejected.mkdir(exist_ok=True)
            os.replace(store.inbox / name, store.rejected / name)
            log.error("moved %s to %s: %s", name, store.rejected, cause)
        for name in names:
            (store.inbox / name).unlink(missing_ok=True)
        for envelope, request in started:
            self._start_task(envelope, request)
        log.debug("committed %d requests", len(names))
        return True

    def _request(self, envelope: Envelope) -> Request:
        if envelope.tag not in self._kinds:
            raise NewerFormat(f"the request {envelope.tag[:40]!r}", inbox.FORMAT + 1, inbox.FORMAT)
        return envelope.request(self._kinds[envelope.tag])

    def _commit(self, db: Connection, envelope: Envelope, request: Request) -> bool:
        """Returns whether a task remains to be run."""
        verdict: Verdict = {}
        if handler := self._handlers.get(type(request)):
            db.execute("SAVEPOINT request")
            try:
                verdict = handler(self._lead, db, request)
            except Exception as error:
                if db.in_transaction:
                    db.execute("ROLLBACK TO request")
                if not isinstance(error, BadInput):
                    raise
                verdict = {"error": str(error)}
            db.execute("RELEASE request")
        has_task = type(request) in self._tasks and "error" not in verdict
        receipts.issue(db, envelope.id, verdict, envelope if has_task else None)
        return has_task

    def _start_task(self, envelope: Envelope, request: Request) -> None:
        threading.Thread(target=self._run_task, args=(envelope, request), name=envelope.tag, daemon=True).start()

    def _run_task(self, envelope: Envelope, request: Request) -> None:
        # On a fatal error the lanes end the tenure, and the next leader runs the task again.
        with suppress(*FATAL):
            try:
                verdict = self._tasks[type(request)](self._lead, request)
            except FATAL:
                raise
            except Exception as error:  # the caller is told
                log.error("%s failed: %s", envelope.tag, describe(error))
                verdict = {"error": describe(error)}
            while True:
                try:
                    with self._lead.db.transaction() as db:
                        return receipts.issue(db, envelope.id, verdict)
                except StoreUnavailable as error:
                    log.debug("cannot issue a receipt yet: %s", error)
                    time.sleep(1)

    def _idle(self) -> bool:
        if time.monotonic() - self._last_tidied > 600:
            self._tidy()
            self._last_tidied = time.monotonic()
        return False

    def _tidy(self) -> None:
        store = self._lead.store
        store.create()
        for path in store.inbox.glob(f".*{TEMPORARY_SUFFIX}"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    path.unlink()
        sync_folder(store.inbox)
        with self._lead.db.transaction() as db:
            receipts.expire(db)
