"""Distillation: a model turns finished sessions into a few notes. Off unless `config.toml` names a back end."""

import json
import threading
import time
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.consolidation.requests import DistillNext, RetryStretches
from indexer.distillation import model_call
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs.db.memory_log import AMONG
from logs.errors import BadInput
from logs.inbox.requests import Result
from logs.memory import Memory
from logs.settings import Distill

IS_OFF = 'distillation is off: set `backend` to "claude" or "openai" under [distill] in config.toml'

_LOOK_SECONDS = 60

_one_call_at_a_time = threading.Lock()
_asked_of_this_leader: set[str] = set()


class _Periodic:
    def __init__(self, lead: LeaderContext) -> None:
        self._lead = lead
        self._settings: Distill | None = None
        self._next_look = 0.0

    def __call__(self) -> bool:
        lead = self._lead
        # A command's leader lives for moments, and would pay for calls that it cannot wait for.
        if lead.mode == "index":
            return False
        settings = lead.settings().distill
        if settings != self._settings:
            self._next_look = 0
            if settings.backend == "off":
                lead.report(model_call.FAILING, None)
                lead.report(model_call.GIVEN_UP, None)
            self._settings = settings
        if settings.backend == "off" or time.monotonic() < self._next_look:
            return False
        # While transcripts are being read, a session can look finished only because its end is not in yet.
        if lane_names.TRANSCRIPTS in lead.watchdog.busy or not _one_call_at_a_time.acquire(blocking=False):
            return False
        self._next_look = time.monotonic() + min(60 * settings.idle_minutes, _LOOK_SECONDS)
        try:
            has_more: bool = model_call.distill_next(lead, None, None, is_asked=False)["outcome"] == "distilled"
        finally:
            _one_call_at_a_time.release()
        if has_more:
            self._next_look = 0
        return has_more


def _accept(lead: LeaderContext, db: Connection, request: DistillNext) -> Result:
    _asked_of_this_leader.add(request.key)
    return {}


def _distill_next(lead: LeaderContext, request: DistillNext) -> Result:
    # Whoever asked an earlier leader may be gone. If not, they ask again.
    if request.key not in _asked_of_this_leader:
        return {"outcome": "overtaken"}
    _asked_of_this_leader.discard(request.key)
    with _one_call_at_a_time:
        if lead.settings().distill.backend == "off":
            raise BadInput(IS_OFF)
        return model_call.distill_next(lead, request.project, request.session, is_asked=True)


def _retry(lead: LeaderContext, db: Connection, request: RetryStretches) -> Result:
    db.execute("DELETE FROM distilled_turns WHERE NOT done")
    model_call.report_given_up(db)
    return {}


def _on_erase(lead: LeaderContext, db: Connection, gone: Sequence[Memory]) -> None:
    query = f"DELETE FROM distilled_turns WHERE seq {AMONG} RETURNING done"
    if not all(done for (done,) in db.execute(query, (json.dumps([memory.seq for memory in gone]),)).fetchall()):
        model_call.report_given_up(db)


FEATURE = Feature(
    handlers={DistillNext: _accept, RetryStretches: _retry},
    tasks={DistillNext: _distill_next},
    jobs=[PeriodicJob("distillation", 2, _Periodic)],
    on_erase=_on_erase,
)
