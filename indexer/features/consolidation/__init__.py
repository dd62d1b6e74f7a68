"""Consolidation: notes that say the same collapse into one, periodically and on request."""

import time
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.features.consolidation import merging
from indexer.work.feature import Chore, Feature, Leadership
from logs import clock
from logs.database import get_meta, set_meta, snapshot
from logs.memory import Memory
from logs.reconciling import Consolidate, UndoMerges
from logs.requests import Verdict

_LAST_RUN = "consolidated at"
_NOTES_THEN = "consolidated notes"
_SETTLING_SECONDS = 30


class _Periodic:
    """The time of the last run is in the database, so leaders that each live less than an interval add up."""

    def __init__(self, lead: Leadership) -> None:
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


def _consolidate(lead: Leadership, request: Consolidate) -> Verdict:
    return {"merges": merging.consolidate(lead, request.project)}


def _undo(lead: Leadership, db: Connection, request: UndoMerges) -> Verdict:
    return {"restored": [key for merge_id in dict.fromkeys(request.ids) for key in merging.undo(lead, db, merge_id)]}


def _on_erase(lead: Leadership, db: Connection, gone: Sequence[Memory]) -> None:
    merging.mend(db, gone)


FEATURE = Feature(
    handlers={UndoMerges: _undo},
    tasks={Consolidate: _consolidate},
    chores=[Chore("consolidation", 2, _Periodic)],
    on_erase=_on_erase,
)
