"""Gives the texts of a session's card: as the leader stored them, or else from the conversation."""

import msgspec
from msgspec import Struct

from indexer.cards.commits import commits_of, pull_requests_of
from indexer.cards.conversation import Conversation
from indexer.cards.ending import ending_of
from indexer.cards.opening import SessionOpening, client_title, opening_of
from indexer.cards.stored import tables
from logs.db.session_log import Session
from logs.view import ReadView

RULES_VERSION = 1
"""Raise it when the rules change. A leader then writes every card again."""


class CardTexts(Struct):
    title: str
    goal: str | None
    outcome: str | None
    unfinished: str | None
    commits: list[str]
    pull_requests: list[str]


def texts_of(conversation: Conversation) -> CardTexts:
    return _stored(conversation.view, conversation.session) or compose(conversation, opening_of(conversation))


def title_of(view: ReadView, session: Session) -> str:
    return client_title(session) or (_stored(view, session) or opening_of(Conversation(view, session))).title


def compose(conversation: Conversation, opening: SessionOpening) -> CardTexts:
    ending = ending_of(conversation)
    commits, pull_requests = commits_of(conversation), pull_requests_of(conversation)
    return CardTexts(opening.title, opening.goal, ending.outcome, ending.unfinished, commits, pull_requests)


def _stored(view: ReadView, session: Session) -> CardTexts | None:
    """Return the stored texts, unless they are out of date or may quote a turn that the reader may not see."""
    if view.is_being_forgotten(session.id) or (view.confined_to and not view.sees_every_turn(session.id)):
        return None
    texts = tables.current_texts(view.db, session.id, RULES_VERSION)
    return msgspec.json.decode(texts, type=CardTexts) if texts else None
