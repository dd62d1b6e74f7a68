"""One call: charge it, make it with no transaction open, then commit its notes and its messages together."""

import json
import logging
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import Any

from indexer.distillation import batches, budget, prompt, validation
from indexer.distillation.backends.errors import CallFailed
from indexer.distillation.batches import MOST_FAILURES, Stretch
from indexer.notes.commit import commit_note
from indexer.runtime.feature import LeaderContext
from logs import clock
from logs.db import memory_log, problems
from logs.db.connection import snapshot
from logs.db.memory_log import AMONG
from logs.db.problems import Problem
from logs.inbox.pending import InboxView
from logs.inbox.requests import Result
from logs.memory import Memory
from logs.privacy.redaction import Redactor
from logs.settings import Distill

FAILING, GIVEN_UP = "distillation", "distillation gave up"

log = logging.getLogger(__name__)


def distill_next(lead: LeaderContext, project: str | None, session: str | None, *, is_asked: bool) -> Result:
    """The `outcome` is `distilled`, `overtaken`, `failed`, `paused`, `capped` or `finished`."""
    settings = lead.settings()
    pending = InboxView(lead.store).look()
    with lead.watchdog.computing(), snapshot(lead.store) as db:
        pause, spent = budget.pause(db, settings.distill), budget.spent_today(db)
        # Someone who asks has probably repaired the cause, but cannot have repaired a rate limit.
        if not pause.is_over and (pause.is_rate_limit or not is_asked):
            return {"outcome": "paused", "until": clock.written(datetime.fromtimestamp(pause.until, UTC))}
        stretch = next(batches.waiting(db, lead.policy(), pending.hidden(db), project, session), None)
    if stretch is None:
        return {"outcome": "finished"}
    day, set_aside = budget.today(), stretch.tokens + prompt.ANSWER_TOKENS
    if not spent.allows(settings.distill, set_aside):
        return {"outcome": "capped"}
    with lead.db.transaction() as db:
        budget.charge(db, day, 1, set_aside)
    tokens = set_aside
    try:
        with lead.watchdog.waiting():
            output, reported = _ask(settings.distill, stretch.text)
        tokens = reported if reported > 0 else set_aside
        with lead.watchdog.computing():
            accepted = validation.accepted(output, stretch, Redactor(lead.settings().redact))
    except CallFailed as failure:
        with lead.db.transaction() as db:
            is_free = failure.fault in ("unsent", "rate limit")
            budget.charge(db, day, -(failure.fault == "unsent"), (0 if is_free else tokens) - set_aside)
            _record_failure(db, settings.distill, stretch, failure)
        return {"outcome": "failed", "cause": str(failure)}
    with lead.db.transaction() as db:
        budget.charge(db, day, 0, tokens - set_aside)
        return _commit(db, stretch, accepted) | {"tokens": tokens}


def _ask(settings: Distill, text: str) -> tuple[Any, int]:
    from indexer.distillation.backends import claude, openai

    return claude.ask(settings, text) if settings.backend == "claude" else openai.ask(settings, text)


def _commit(db: Connection, stretch: Stretch, accepted: validation.Accepted) -> Result:
    budget.resume(db)
    problems.report(db, FAILING, None)
    if _is_overtaken(db, stretch, accepted.notes):
        log.info("dropped an answer for session %s: what the model was shown has changed", stretch.session_id)
        return {"outcome": "overtaken"}
    ids = [commit_note(db, note)["id"] for note in accepted.notes]
    db.executemany("INSERT OR REPLACE INTO distilled_turns VALUES (?, 1, 0)", ((m.seq,) for m in stretch.messages))
    log.info("distilled %d messages of session %s into %d notes", len(stretch.messages), stretch.session_id, len(ids))
    for refusal in dict.fromkeys(accepted.refusals):
        log.warning("rejected a distilled note that %s", refusal)
    return {"outcome": "distilled", "notes": ids, "rejected": len(accepted.refusals)}


def _is_overtaken(db: Connection, stretch: Stretch, notes: list[Memory]) -> bool:
    """The answer may repeat anything that was shown, cited or not, so none of that may have been forgotten."""
    shown = [*stretch.messages, *stretch.notes]
    now = {m.id: m for m in memory_log.stored(db, f"WHERE id {AMONG}", json.dumps([memory.id for memory in shown]))}
    if any(memory.id not in now for memory in shown):
        return True
    return any(now[parent].state != "current" for note in notes for parent in note.parents)


def _record_failure(db: Connection, settings: Distill, stretch: Stretch, failure: CallFailed) -> None:
    log.warning("distillation of session %s failed: %s", stretch.session_id, failure)
    budget.back_off(db, settings, failure)
    repair = (
        "it resumes by itself"
        if failure.fault == "rate limit"
        else "check [distill] in config.toml, then run `local-recall distill`"
    )
    problems.report(db, FAILING, Problem(f"distillation failed: {failure}", repair))
    if failure.fault == "output":
        db.execute(
            f"INSERT INTO distilled_turns SELECT seq, 0, 1 FROM memories WHERE seq {AMONG} "
            "ON CONFLICT DO UPDATE SET failures = failures + 1",
            (json.dumps([message.seq for message in stretch.messages]),),
        )
        report_given_up(db)


def report_given_up(db: Connection) -> None:
    (count,) = db.execute("SELECT count(*) FROM distilled_turns WHERE failures >= ?", (MOST_FAILURES,)).fetchone()
    problem = f"distillation gave up on {count:,} messages after {MOST_FAILURES} failed calls"
    problems.report(db, GIVEN_UP, Problem(problem, "local-recall distill --retry") if count else None)
