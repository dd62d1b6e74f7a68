"""Composes the texts of a session's card from its conversation."""

from indexer.cards import english, tables
from indexer.cards.commits import commits_of, pull_requests_of
from indexer.cards.conversation import END, Conversation
from indexer.cards.ending import ending_of
from indexer.cards.opening import opening_of
from indexer.cards.stored.tables import CardTexts
from logs.db.session_log import Session
from logs.view import ReadView


def compose(view: ReadView, session: Session, branch: str | None = None) -> CardTexts:
    """Return a card's texts. With a `branch` that the session has left, the ending is how it stood then."""
    conversation, before, ended_at = Conversation(view, session), END, session.ended_at
    has_left = branch is not None and branch != session.branch
    if has_left and (last := tables.last_turn_on(view.db, session.id, conversation.thread, branch or "")):
        before = conversation.end_of_exchange(last)
        ended_at = next((turn.occurred_at for turn in conversation.message_at(last).chunks), ended_at)
    opening, ending = opening_of(conversation), ending_of(conversation, before)
    request, conclusion = (each.chunks[0].seq if each else None for each in (opening.request, ending.conclusion))
    return CardTexts(
        title=opening.title,
        goal=opening.goal,
        outcome=ending.outcome,
        unfinished=ending.unfinished,
        commits=commits_of(conversation),
        pull_requests=pull_requests_of(conversation),
        ended_at=ended_at,
        request=request,
        conclusion=conclusion,
        opens_with_template=opening.is_template,
        is_greeting=opening.goal is not None and english.is_pleasantry(opening.goal),
        is_subagent=bool(conversation.thread),
    )
