"""Consolidation: notes that say the same collapse into one, periodically and on request."""

import time
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.consolidation import merging
from indexer.consolidation.requests import Consolidate, UndoMerges
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs import clock
from logs.db.connection import get_meta, set_meta, snapshot
from logs.inbox.requests import Result
from logs.memory import Memory

_LAST_RUN = "consolidated at"
_NOTES_THEN = "consolidated notes"
_SETTLING_SECONDS = 30


class _Periodic:
    """The time of the last run is in the database, so leaders that each live less than an interval add up."""

    def __init__(self, lead: LeaderContext) -> None:
        self._lead = lead
        self._began = time.monotonic()
        self._looked = float("-inf")

    def __call__(self) -> bool:
        lead = self._lead
        if lead.mode == "index" or not (interval := 60 * lead.settings().consolidate_minutes):
            return False
        # A new leader first has transcripts to catch up with.
        if time.monotonic() - self._began < min(interval, _SETTLING_SECONDS):
            return False
        if time.monotonic() - self._looked < min(interval, 60):
            return False
        self._looked = time.monotonic()
        with snapshot(lead.store) as db:
            last = get_meta(db, _LAST_RUN) or db.execute("SELECT min(since) FROM leaders").fetchone()[0]
            if 0 <= time.time() - clock.seconds_of(last) < interval:
                return False
            if (notes := _state_of_notes(db)) == get_meta(db, _NOTES_THEN):
                return False
        merging.consolidate(lead, None)
        with lead.db.transaction() as db:
            set_meta(db, _LAST_RUN, clock.now())
            set_meta(db, _NOTES_THEN, notes)
        return False


def _state_of_notes(db: Connection) -> str | None:
    query = "SELECT count(*) || ' ' || sum(seq) FROM memories WHERE kind = 'note' AND state = 'current'"
    state: str | None = db.execute(query).fetchone()[0]
    return state


def _consolidate(lead: LeaderContext, request: Consolidate) -> Result:
    return {"merges": merging.consolidate(lead, request.project)}


def _undo(lead: LeaderContext, db: Connection, request: UndoMerges) -> Result:
    return {"restored": [key for merge_id in dict.fromkeys(request.ids) for key in merging.undo(lead, db, merge_id)]}


def _on_erase(lead: LeaderContext, db: Connection, gone: Sequence[Memory]) -> None:
    merging.mend(db, gone)


FEATURE = Feature(
    handlers={UndoMerges: _undo},
    tasks={Consolidate: _consolidate},
    jobs=[PeriodicJob("consolidation", 2, _Periodic)],
    on_erase=_on_erase,
)
