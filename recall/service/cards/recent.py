"""Chooses the earlier sessions that a brief tells of, and says where each stopped."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from indexer.cards import english, tables
from indexer.cards.conversation import END, Conversation
from indexer.cards.ending import ending_of
from indexer.cards.opening import opening_of
from indexer.cards.tables import SessionFilter
from logs.db.authors import session_author
from logs.memory import Memory
from logs.view import ReadView

_MAX_SESSIONS = 5
_SESSIONS_CONSIDERED = 30
_MAX_WITH_ONE_TITLE = 2


class RecentSession(Struct):
    """How an earlier session began, and where it stopped."""

    session_id: str
    client: str
    branch: str | None
    ended_at: str
    title: str
    goal: str | None
    outcome: str | None
    unfinished: str | None
    changed_files: list[str]
    quoted: list[Memory]
    """The turns that the goal and the outcome come from."""

    @property
    def shown_key(self) -> str:
        """Return the key under which the session is recorded as shown."""
        return f"session:{self.session_id}"


def last_work(view: ReadView, project: str, branch: str | None, own_session_id: str) -> RecentSession | None:
    """Return the last session that did work on a branch, as it stood when it left that branch.

    Without a branch, it is the last session that did work.
    """
    best: RecentSession | None = None
    for conversation in _conversations(view, SessionFilter(view.folders(project), branch=branch), own_session_id):
        # A session can go on long after it left the branch, so the newest is not always the last on it.
        if best and conversation.session.ended_at <= best.ended_at:
            break
        session = _recent_session(conversation, branch)
        if _has_work(session) and (best is None or session.ended_at > best.ended_at):
            best = session
    return best


def latest_sessions(view: ReadView, project: str, left_out: set[str]) -> list[RecentSession]:
    """Return the project's latest sessions that did work, newest first."""
    chosen: list[RecentSession] = []
    titles: Counter[str] = Counter()
    for conversation in _conversations(view, SessionFilter(view.folders(project)), *left_out):
        session = _recent_session(conversation, None)
        titles[session.title] += 1
        # A script that runs a client again and again must not take every place.
        if _has_work(session) and titles[session.title] <= _MAX_WITH_ONE_TITLE:
            chosen.append(session)
        if len(chosen) == _MAX_SESSIONS:
            break
    return chosen


def changed_files(conversation: Conversation) -> list[str]:
    """Return the files that a session changed: first those in its folder or project, as relative paths."""
    paths = conversation.view.changed_files(conversation.session.id)
    return sorted(map(conversation.relative_path, paths), key=os.path.isabs)


def _conversations(view: ReadView, wanted: SessionFilter, *left_out: str) -> Iterator[Conversation]:
    """Yield the latest of the user's own sessions that pass a filter."""
    own = (each for each in tables.session_ids(view.db, wanted) if not session_author(view.db, each))
    for session_id in islice(own, _SESSIONS_CONSIDERED):
        is_left_out = session_id in left_out or view.is_being_forgotten(session_id)
        if not is_left_out and (session := view.session(session_id)):
            yield Conversation(view, session)


def _recent_session(conversation: Conversation, branch: str | None) -> RecentSession:
    session, before = conversation.session, END
    ended_at = session.ended_at
    has_left = branch and branch != session.branch
    if has_left and (last := tables.last_turn_on(conversation.view.db, session.id, conversation.thread, branch or "")):
        before = conversation.end_of_exchange(last)
        ended_at = next((turn.occurred_at for turn in conversation.message_at(last).chunks), ended_at)
    opening, ending = opening_of(conversation), ending_of(conversation, before)
    # What a subagent reported is not how the work ended, even if nothing else of the session is stored.
    outcome = None if conversation.thread else ending.outcome
    quoted = [message.chunks[0] for message in (opening.request, ending.conclusion) if message]
    return RecentSession(
        session_id=session.id,
        client=session.client,
        branch=branch or session.branch,
        ended_at=ended_at,
        title=opening.title,
        goal=opening.goal,
        outcome=outcome,
        unfinished=None if conversation.thread else ending.unfinished,
        changed_files=changed_files(conversation),
        quoted=quoted,
    )


def _has_work(session: RecentSession) -> bool:
    """Tell whether there is more to a session than a greeting, a command to the client or a subagent's words."""
    if session.changed_files:
        return True
    is_greeting = session.goal is not None and english.is_pleasantry(session.goal)
    return bool(session.outcome or session.unfinished) and not is_greeting
