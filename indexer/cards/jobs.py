"""Keeps cards current: records the roles of new turns, and then writes the cards that a change has emptied."""

from collections.abc import Callable
from sqlite3 import Connection

from indexer.cards.composing import compose
from indexer.cards.roles.tables import assign_roles, has_queued
from indexer.cards.stored import tables
from indexer.cards.texts import RULES_VERSION
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs.db.connection import snapshot
from logs.inbox.pending import Pending
from logs.memory import Memory
from logs.view import ReadView

_CARDS_PER_STEP = 40


def update_cards(db: Connection) -> bool:
    """Do one batch of the work, and tell whether any is left."""
    if has_queued(db):
        assign_roles(db)
        return True
    # A reader passes over a card whose session has a forgotten turn, and erasing that turn empties the card.
    view = ReadView(db, Pending([], set()))
    session_ids = tables.stale_sessions(db, RULES_VERSION, _CARDS_PER_STEP)
    templates = {prompt.subject: prompt for prompt in (_write(view, key) for key in session_ids) if prompt}
    # The first sessions that used a template were titled before it was known to be one.
    for prompt in templates.values():
        for session_id in tables.first_sessions_saying(db, prompt):
            _write(view, session_id)
    return len(session_ids) == _CARDS_PER_STEP


def _write(view: ReadView, session_id: str) -> Memory | None:
    """Write a session's card. Return the prompt that it opens with, if that is a template."""
    if (session := view.session(session_id)) is None:
        tables.remove_card(view.db, session_id)
        return None
    texts = compose(view, session)
    tables.write_card(view.db, session_id, RULES_VERSION, texts)
    return view.by_seq([texts.request]).get(texts.request) if texts.request and texts.opens_with_template else None


def _begin(leader: LeaderContext) -> Callable[[], bool]:
    def step() -> bool:
        with snapshot(leader.store) as db:
            if not (has_queued(db) or tables.stale_sessions(db, RULES_VERSION, 1)):
                return False
        with leader.watchdog.computing(), leader.db.transaction() as db:
            return update_cards(db)

    return step


FEATURE = Feature(
    jobs=[PeriodicJob("cards", 10, _begin, catches_up=True)],
    on_scrub=lambda _, db: tables.empty_all_cards(db),
)
