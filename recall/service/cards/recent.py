"""Chooses the earlier sessions that a brief tells of, and says where each stopped."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from indexer.cards.tables import SessionFilter, session_ids
from indexer.cards.texts import texts_of
from logs.checkouts import relative_path
from logs.db.authors import session_author
from logs.db.session_log import Session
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
    for session in _own_sessions(view, SessionFilter(view.folders(project), branch=branch), own_session_id):
        # A session can go on long after it left the branch, so the newest is not always the last on it.
        if best and session.ended_at <= best.ended_at:
            break
        recent = _if_it_did_work(view, session, branch)
        if recent and (best is None or recent.ended_at > best.ended_at):
            best = recent
    return best


def latest_sessions(view: ReadView, project: str, left_out: set[str]) -> list[RecentSession]:
    """Return the project's latest sessions that did work, newest first."""
    chosen: list[RecentSession] = []
    titles: Counter[str] = Counter()
    sessions = _own_sessions(view, SessionFilter(view.folders(project)), *left_out)
    for recent in filter(None, (_if_it_did_work(view, session, None) for session in sessions)):
        titles[recent.title] += 1
        # A script that runs a client again and again must not take every place.
        if titles[recent.title] <= _MAX_WITH_ONE_TITLE:
            chosen.append(recent)
        if len(chosen) == _MAX_SESSIONS:
            break
    return chosen


def changed_files(view: ReadView, session: Session) -> list[str]:
    """Return the files that a session changed: first those in its folder or project, as relative paths."""
    paths = (relative_path(path, session.project, session.cwd) for path in view.changed_files(session.id))
    return sorted(paths, key=os.path.isabs)


def _own_sessions(view: ReadView, wanted: SessionFilter, *left_out: str) -> Iterator[Session]:
    """Yield the latest sessions that pass a filter, without teammates'."""
    own = (each for each in session_ids(view.db, wanted) if not session_author(view.db, each))
    for session_id in islice(own, _SESSIONS_CONSIDERED):
        is_left_out = session_id in left_out or view.is_being_forgotten(session_id)
        if not is_left_out and (session := view.session(session_id)):
            yield session


def _if_it_did_work(view: ReadView, session: Session, branch: str | None) -> RecentSession | None:
    """Return where a session stopped, unless it was only a greeting, a command to the client or a subagent's words."""
    texts, files = texts_of(view, session, branch), changed_files(view, session)
    if texts.is_subagent or not (files or ((texts.outcome or texts.unfinished) and not texts.is_greeting)):
        return None
    return RecentSession(
        session_id=session.id,
        client=session.client,
        branch=branch or session.branch,
        ended_at=texts.ended_at,
        title=texts.title,
        goal=texts.goal,
        outcome=texts.outcome,
        unfinished=texts.unfinished,
        changed_files=files,
        quoted=list(view.by_seq(filter(None, (texts.request, texts.conclusion))).values()),
    )
