"""Forgetting, on request and by age, and the sweep that takes erased bytes out of the database's files."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from sqlite3 import Connection

import psutil

from indexer.sources.policy import Policy
from indexer.work import erasure, keywords
from indexer.work.feature import Chore, Feature, Leadership
from logs import session_log
from logs.database import get_meta, set_meta, snapshot
from logs.durable import TEMPORARY_SUFFIX
from logs.errors import StoreUnavailable
from logs.memory import KINDS
from logs.requests import Forget, Verdict

_EXPIRY_BATCH = 2000
_READER_PATIENCE_SECONDS = 3

log = logging.getLogger(__name__)


def _forget(lead: Leadership, db: Connection, request: Forget) -> Verdict:
    with lead.pulse.computing():
        gone = erasure.erase(lead, db, request.ids)
    for session_id in request.labels_of:
        session_log.withhold_title(db, session_id)
        db.execute("DELETE FROM session_files WHERE session_id = ? AND NOT changed", (session_id,))
        erasure.ask_for_sweep(db)
    log.info("erased %d memories", len(gone))
    # A window killed in mid-save leaves a file that was never acknowledged, and may hold the same text.
    for path in lead.store.inbox.glob(f".*{TEMPORARY_SUFFIX}"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > 10:
                path.unlink()
    return {"erased": len(gone)}


def _begin_expiry(lead: Leadership) -> Callable[[], bool]:
    raw_kinds = ", ".join(f"'{kind}'" for kind in KINDS if kind != "note")
    query = f"SELECT id FROM memories WHERE kind IN ({raw_kinds}) AND occurred_at < ? LIMIT {_EXPIRY_BATCH}"

    def step() -> bool:
        if not (kept_since := Policy(lead.settings()).kept_since):
            return False
        with lead.pulse.computing(), lead.db.transaction() as db:
            expired = [key for (key,) in db.execute(query, (kept_since,))]
            # Notes outlive the conversation that they cite.
            erasure.erase(lead, db, expired, derived_too=False, expired=True)
        if expired:
            log.info("erased %d memories older than keep_days", len(expired))
        return bool(expired)

    return step


class _Sweep:
    def __init__(self, lead: Leadership) -> None:
        self._lead = lead
        self._compacted = 0

    def __call__(self) -> bool:
        lead = self._lead
        with snapshot(lead.store) as db:
            unswept = get_meta(db, erasure.UNSWEPT, 0)
        if not unswept:
            return False
        if self._compacted != unswept:
            with lead.pulse.waiting():
                lead.lanes[keywords.LANE].run_through()
            # Other lanes queue behind the rewrite, and that is no stall either.
            with lead.pulse.waiting(), lead.pulse.computing():
                lead.db.compact()
            self._compacted = unswept
        deadline = time.monotonic() + _READER_PATIENCE_SECONDS
        while not lead.db.empty_wal():
            if time.monotonic() > deadline:
                raise StoreUnavailable(
                    f"forgotten text stays in {lead.store.database.name} until {self._readers()} lets go of it"
                )
            lead.pulse.advance()
            time.sleep(0.1)
        with lead.db.transaction() as db:
            set_meta(db, erasure.UNSWEPT, get_meta(db, erasure.UNSWEPT, 0) - unswept)
        self._compacted = 0
        return True

    def _readers(self) -> str:
        """Whoever has the file open is a suspect, but for our own processes while they run: they read for moments."""
        database, found = os.path.realpath(self._lead.store.database), []
        with self._lead.pulse.computing():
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
    chores=[
        Chore("expiry", 3600, _begin_expiry, catches_up=True),
        Chore(erasure.LANE, 3, _Sweep),
    ],
)
