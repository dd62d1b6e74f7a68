"""Distillation: a model turns finished sessions into a few notes. Off unless `config.toml` names a back end."""

import json
import threading
import time
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.features.distillation import calling
from indexer.work import transcripts
from indexer.work.feature import Chore, Feature, Leadership
from logs.errors import BadInput
from logs.memory import Memory
from logs.memory_log import AMONG
from logs.reconciling import DistillNext, RetryStretches
from logs.requests import Verdict
from logs.settings import Distill

IS_OFF = 'distillation is off: set `backend` to "claude" or "openai" under [distill] in config.toml'

_LOOK_SECONDS = 60

_one_call_at_a_time = threading.Lock()
_asked_of_this_leader: set[str] = set()


class _Periodic:
    def __init__(self, lead: Leadership) -> None:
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
                lead.report(calling.FAILING, None)
                lead.report(calling.GIVEN_UP, None)
            self._settings = settings
        if settings.backend == "off" or time.monotonic() < self._next_look:
            return False
        # While transcripts are being read, a session can look finished only because its end is not in yet.
        if transcripts.LANE in lead.pulse.busy or not _one_call_at_a_time.acquire(blocking=False):
            return False
        self._next_look = time.monotonic() + min(60 * settings.idle_minutes, _LOOK_SECONDS)
        try:
            has_more: bool = calling.distill_next(lead, None, None, is_asked=False)["outcome"] == "distilled"
        finally:
            _one_call_at_a_time.release()
        if has_more:
            self._next_look = 0
        return has_more


def _accept(lead: Leadership, db: Connection, request: DistillNext) -> Verdict:
    _asked_of_this_leader.add(request.key)
    return {}


def _distill_next(lead: Leadership, request: DistillNext) -> Verdict:
    # Whoever asked an earlier leader may be gone. If not, they ask again.
    if request.key not in _asked_of_this_leader:
        return {"outcome": "overtaken"}
    _asked_of_this_leader.discard(request.key)
    with _one_call_at_a_time:
        if lead.settings().distill.backend == "off":
            raise BadInput(IS_OFF)
        return calling.distill_next(lead, request.project, request.session, is_asked=True)


def _retry(lead: Leadership, db: Connection, request: RetryStretches) -> Verdict:
    db.execute("DELETE FROM distilled_turns WHERE NOT done")
    calling.report_given_up(db)
    return {}


def _on_erase(lead: Leadership, db: Connection, gone: Sequence[Memory]) -> None:
    query = f"DELETE FROM distilled_turns WHERE seq {AMONG} RETURNING done"
    if not all(done for (done,) in db.execute(query, (json.dumps([memory.seq for memory in gone]),)).fetchall()):
        calling.report_given_up(db)


FEATURE = Feature(
    handlers={DistillNext: _accept, RetryStretches: _retry},
    tasks={DistillNext: _distill_next},
    chores=[Chore("distillation", 2, _Periodic)],
    on_erase=_on_erase,
)
