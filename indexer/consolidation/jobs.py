"""Runs consolidation, which merges notes that say the same, periodically and on request."""

import time
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.consolidation import merging, tables
from indexer.consolidation.requests import Consolidate, UndoMerges
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs import clock
from logs.db.connection import get_meta, set_meta, snapshot
from logs.inbox.requests import Result
from logs.memory import Memory

_LAST_RUN_KEY = "consolidated at"
_FINGERPRINT_KEY = "consolidated notes"
_STARTUP_DELAY_SECONDS = 30
_CHECK_SECONDS = 60


class _ConsolidationJob:
    """The periodic run. Its last time is in the database, so it comes even if no leader lives a whole interval."""

    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._began = time.monotonic()
        self._checked_at = float("-inf")

    def __call__(self) -> bool:
        leader = self._leader
        if leader.mode == "index" or not (interval := 60 * leader.settings().consolidate_minutes):
            return False
        # A new leader first has transcripts to catch up with.
        if time.monotonic() - self._began < min(interval, _STARTUP_DELAY_SECONDS):
            return False
        if time.monotonic() - self._checked_at < min(interval, _CHECK_SECONDS):
            return False
        self._checked_at = time.monotonic()
        with snapshot(leader.store) as db:
            last_run = get_meta(db, _LAST_RUN_KEY) or tables.first_leader_start(db)
            if 0 <= time.time() - clock.seconds_of(last_run) < interval:
                return False
            fingerprint = tables.fingerprint_of_notes(db)
            if fingerprint == get_meta(db, _FINGERPRINT_KEY):
                return False
        merging.consolidate(leader, None)
        with leader.db.transaction() as db:
            set_meta(db, _LAST_RUN_KEY, clock.now())
            set_meta(db, _FINGERPRINT_KEY, fingerprint)
        return False


def _consolidate(leader: LeaderContext, request: Consolidate) -> Result:
    return {"merges": merging.consolidate(leader, request.project, is_asked=True)}


def _undo(leader: LeaderContext, db: Connection, request: UndoMerges) -> Result:
    restored = []
    for merge_id in dict.fromkeys(request.ids):
        restored += merging.undo(leader, db, merge_id)
    return {"restored": restored}


def _on_erase(leader: LeaderContext, db: Connection, erased: Sequence[Memory]) -> None:
    merging.reapply_earlier_merges(db, erased)
    tables.delete_notes(db, [memory.id for memory in erased])


FEATURE = Feature(
    handlers={UndoMerges: _undo},
    tasks={Consolidate: _consolidate},
    jobs=[PeriodicJob("consolidation", 2, _ConsolidationJob)],
    on_erase=_on_erase,
)
