"""Runs distillation, periodically and on request. It is off unless `config.toml` names a back end."""

import threading
import time
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.distillation import model_call, tables
from indexer.distillation.requests import OFF_MESSAGE, DistillNext, RetryBatches
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs.errors import BadInput
from logs.inbox.requests import Result
from logs.memory import Memory
from logs.settings import Distill

_CHECK_SECONDS = 60

_call_lock = threading.Lock()
"""Allows one model call at a time, so that two cannot send the same batch or pass the cap together."""
_accepted_keys: set[str] = set()
"""The keys of the `DistillNext` requests that this leader accepted and has not yet run."""


class _DistillationJob:
    """The periodic run, which makes one model call in each step."""

    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._settings: Distill | None = None
        self._next_check = 0.0

    def __call__(self) -> bool:
        leader = self._leader
        # A command's leader lives for moments, and would pay for calls that it cannot wait for.
        if leader.mode == "index":
            return False
        settings = leader.settings().distill
        if settings != self._settings:
            self._next_check = 0
            if settings.backend == "off":
                leader.report(model_call.FAILURE_PROBLEM_KEY, None)
                leader.report(model_call.GIVEN_UP_PROBLEM_KEY, None)
            self._settings = settings
        if settings.backend == "off" or time.monotonic() < self._next_check:
            return False
        # While transcripts are being read, a session can look finished only because its end is not in yet.
        if lane_names.TRANSCRIPTS in leader.watchdog.busy:
            return False
        has_lock = _call_lock.acquire(blocking=False)
        if not has_lock:
            return False
        self._next_check = time.monotonic() + min(60 * settings.idle_minutes, _CHECK_SECONDS)
        try:
            result = model_call.distill_next(leader, None, None, is_requested=False)
        finally:
            _call_lock.release()
        if result["outcome"] != "distilled":
            return False
        self._next_check = 0
        return True


def _accept(leader: LeaderContext, db: Connection, request: DistillNext) -> Result:
    _accepted_keys.add(request.key)
    return {}


def _distill_next(leader: LeaderContext, request: DistillNext) -> Result:
    # Whoever asked an earlier leader may be gone. If not, they ask again.
    if request.key not in _accepted_keys:
        return {"outcome": "overtaken"}
    _accepted_keys.discard(request.key)
    with _call_lock:
        if leader.settings().distill.backend == "off":
            raise BadInput(OFF_MESSAGE)
        return model_call.distill_next(leader, request.project, request.session, is_requested=True)


def _retry(leader: LeaderContext, db: Connection, request: RetryBatches) -> Result:
    tables.clear_failures(db)
    model_call.report_given_up(db)
    return {}


def _on_erase(leader: LeaderContext, db: Connection, erased: Sequence[Memory]) -> None:
    had_failures = tables.delete_turns(db, [memory.seq for memory in erased])
    if had_failures:
        model_call.report_given_up(db)


FEATURE = Feature(
    handlers={DistillNext: _accept, RetryBatches: _retry},
    tasks={DistillNext: _distill_next},
    jobs=[PeriodicJob("distillation", 2, _DistillationJob)],
    on_erase=_on_erase,
)
