"""Gives the texts of a session's card: as the leader stored them, or else from the conversation."""

from indexer.cards.stored import tables
from indexer.cards.stored.tables import CardTexts
from logs.db.session_log import Session
from logs.view import ReadView

RULES_VERSION = 3
"""Raise it when the rules change. A leader then writes every card again."""


def texts_of(view: ReadView, session: Session, branch: str | None = None) -> CardTexts:
    """Return a card's texts. With `branch`, the ending is how the session stood when it was last on that branch."""
    if branch in (None, session.branch) and (stored := _stored(view, session)):
        return stored
    # Imported here, because compiling the rules' patterns would slow the start of every session.
    from indexer.cards.composing import compose

    return compose(view, session, branch)


def _stored(view: ReadView, session: Session) -> CardTexts | None:
    """Return the stored texts, unless they are out of date or may quote a turn that the reader may not see."""
    if view.is_being_forgotten(session.id) or (view.confined_to and not view.sees_every_turn(session.id)):
        return None
    return tables.current_texts(view.db, session.id, RULES_VERSION)
