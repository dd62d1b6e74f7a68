"""Distills one batch: charges the call, makes it with no transaction open, and commits the notes."""

import logging
from sqlite3 import Connection
from typing import Any

from indexer.distillation import batches, budget, tables, validation
from indexer.distillation.backends.errors import CallFailed
from indexer.distillation.batches import Batch
from indexer.notes.commit import commit_note
from indexer.runtime.feature import LeaderContext
from logs import clock
from logs.db import memory_log, problems
from logs.db.connection import snapshot
from logs.inbox.pending import InboxView
from logs.inbox.requests import Result
from logs.memory import Memory
from logs.privacy.redaction import Redactor
from logs.problem import Problem
from logs.settings import Distill
from logs.view import ReadView

FAILURE_PROBLEM_KEY = "distillation"
GIVEN_UP_PROBLEM_KEY = "distillation gave up"

log = logging.getLogger(__name__)


def distill_next(leader: LeaderContext, project: str | None, session: str | None, *, is_requested: bool) -> Result:
    """Distill the next waiting batch, and return a result with one of these values of `outcome`.

    - `distilled`: the result also has the ids of the `notes`, the number `rejected`, and the `tokens` used.
    - `overtaken`: the answer was dropped, because what the model was shown has changed. The batch waits again.
    - `failed`: the result has the `cause`.
    - `paused`: no call was made, and none will be `until` the time in the result.
    - `capped`: the daily cap allows no further call.
    - `finished`: no batch is waiting.
    """
    settings = leader.settings().distill
    pending = InboxView(leader.store).read_pending()
    with leader.watchdog.computing(), snapshot(leader.store) as db:
        pause, spent = budget.last_pause(db, settings), budget.spent_today(db)
        # Someone who asks has probably repaired the cause, but cannot have repaired a rate limit.
        if pause.is_active and (pause.is_rate_limit or not is_requested):
            return {"outcome": "paused", "until": clock.from_seconds(pause.until)}
        batch = next(batches.waiting(ReadView(db, pending), leader.policy(), project, session), None)
    if batch is None:
        return {"outcome": "finished"}
    if not spent.allows_call(settings, batch.max_tokens):
        return {"outcome": "capped"}
    return _distill(leader, settings, batch)


def _distill(leader: LeaderContext, settings: Distill, batch: Batch) -> Result:
    with leader.db.transaction() as db:
        reservation = budget.reserve(db, batch.max_tokens)
    tokens = reservation.tokens
    try:
        with leader.watchdog.waiting():
            output, reported_tokens = _ask(settings, batch.text)
        if reported_tokens > 0:
            tokens = reported_tokens
        with leader.watchdog.computing():
            answer = validation.validate(output, batch, Redactor(leader.settings().redact))
    except CallFailed as failure:
        with leader.db.transaction() as db:
            if failure.fault == "unsent":
                reservation.cancel(db)  # No call was made.
            elif failure.fault == "rate limit":
                reservation.settle(db, tokens=0)  # The call counts, but used nothing.
            else:
                reservation.settle(db, tokens=tokens)
            _record_failure(db, settings, batch, failure)
        return {"outcome": "failed", "cause": str(failure)}
    with leader.db.transaction() as db:
        reservation.settle(db, tokens=tokens)
        return _commit(db, batch, answer) | {"tokens": tokens}


def _ask(settings: Distill, text: str) -> tuple[Any, int]:
    # Most leaders never call a model, and need not load an HTTP client.
    from indexer.distillation.backends import claude, openai

    return claude.ask(settings, text) if settings.backend == "claude" else openai.ask(settings, text)


def _commit(db: Connection, batch: Batch, answer: validation.ValidatedAnswer) -> Result:
    """Store an answer's notes and mark the batch as done, in one transaction."""
    budget.clear_pause(db)
    problems.report(db, FAILURE_PROBLEM_KEY, None)
    if _is_outdated(db, batch, answer.notes):
        log.info("dropped an answer for session %s: what the model was shown has changed", batch.session_id)
        return {"outcome": "overtaken"}
    ids = [commit_note(db, note)["id"] for note in answer.notes]
    tables.mark_done(db, (message.seq for message in batch.messages))
    log.info("distilled %d messages of session %s into %d notes", len(batch.messages), batch.session_id, len(ids))
    for reason in dict.fromkeys(answer.rejections):
        log.warning("rejected a distilled note that %s", reason)
    return {"outcome": "distilled", "notes": ids, "rejected": len(answer.rejections)}


def _is_outdated(db: Connection, batch: Batch, notes: list[Memory]) -> bool:
    """Tell whether anything shown was erased during the call, or a note that the answer replaces was superseded."""
    # The answer may repeat anything that was shown, cited or not.
    shown_ids = [memory.id for memory in (*batch.messages, *batch.notes)]
    stored = {memory.id: memory for memory in memory_log.by_ids(db, shown_ids)}
    if any(key not in stored for key in shown_ids):
        return True
    return any(stored[parent].state != "current" for note in notes for parent in note.parents)


def _record_failure(db: Connection, settings: Distill, batch: Batch, failure: CallFailed) -> None:
    log.warning("distillation of session %s failed: %s", batch.session_id, failure)
    budget.back_off(db, settings, failure)
    if failure.fault == "rate limit":
        repair = "it resumes by itself"
    else:
        repair = "check [distill] in config.toml, then run `local-recall distill`"
    problems.report(db, FAILURE_PROBLEM_KEY, Problem(f"distillation failed: {failure}", repair))
    if failure.fault == "output":
        tables.add_failure(db, [message.seq for message in batch.messages])
        report_given_up(db)


def report_given_up(db: Connection) -> None:
    """Set or clear the problem that tells how many messages were given up."""
    count = tables.count_given_up(db)
    cause = f"distillation gave up on {count:,} messages after {tables.MAX_FAILURES} failed calls"
    problems.report(db, GIVEN_UP_PROBLEM_KEY, Problem(cause, "local-recall distill --retry") if count else None)
