"""Looks at each new turn once, so that reading a card does not have to look at every turn of its session."""

from functools import partial

from indexer.cards import tables
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs.db.connection import snapshot


def _step(leader: LeaderContext) -> bool:
    with snapshot(leader.store) as db:
        if not tables.has_queued(db):
            return False
    with leader.watchdog.computing(), leader.db.transaction() as db:
        tables.assign_roles(db)
        return tables.has_queued(db)


FEATURE = Feature(jobs=[PeriodicJob("cards", 10, lambda leader: partial(_step, leader), catches_up=True)])
