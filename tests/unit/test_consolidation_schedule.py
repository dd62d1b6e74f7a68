"""When consolidation runs, and when it drops a plan."""

import pytest

from indexer.consolidation.jobs import FEATURE
from indexer.runtime.feature import LeaderContext
from leader.watchdog import Watchdog
from logs import clock
from logs.db import memory_log
from logs.db.connection import Writer, set_meta
from logs.memory import Memory, derived_id
from logs.store import Store

FIRST, SECOND = "Run the migrations before deploying.", "Before deploying, always run migrations."


def note(home, name, content, **fields):
    fields = {"project": str(home.project), "origin": "saved", "occurred_at": "2026-01-01T00:00:00.000Z"} | fields
    return Memory(id=derived_id(name), kind="note", subject="deploys", content=content, **fields)


def current(home):
    return {key for (key,) in home.rows("SELECT id FROM memories WHERE state = 'current'")}


@pytest.mark.parametrize(
    ("mode", "minutes", "led_seconds", "last_run", "runs"),
    [
        ("window", 60, 31, "2020", True),
        ("daemon", 60, 31, "2999", True),
        ("window", 60, 1, "2020", False),
        ("window", 60, 31, "now", False),
        ("window", 0, 31, "2020", False),
        ("index", 60, 31, "2020", False),
    ],
)
def test_when_the_periodic_run_is_due(home, mode, minutes, led_seconds, last_run, runs):
    home.configure(f"consolidate_minutes = {minutes}")
    store = Store(home.store)
    lead = LeaderContext(store, Writer(store, mode, lambda: True), Watchdog(), mode, [])
    with lead.db.transaction() as db:
        set_meta(db, "consolidated at", clock.now() if last_run == "now" else f"{last_run}-01-01T00:00:00.000Z")
        for name in (1, 2):
            memory_log.append(db, note(home, name, FIRST))
    step = FEATURE.jobs[0].begin(lead)
    step._began -= led_seconds
    step()
    assert len(current(home)) == (1 if runs else 2)
