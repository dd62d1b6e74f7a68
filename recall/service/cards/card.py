"""Puts a session's summary and its card together."""

import os
from typing import Any

from msgspec import Struct

from indexer.cards.texts import texts_of
from indexer.transcripts.sources import SOURCES
from logs.checkouts import relative_path
from logs.db.authors import session_author
from logs.db.session_log import Session
from logs.view import ReadView
from recall.service.cards.file_history import FileChange

_LISTED_FILES = 20


class SessionSummary(Struct, kw_only=True, omit_defaults=True):
    """What is known of a session, without its turns."""

    session_id: str
    client: str
    project: str
    cwd: str
    branch: str | None
    started_at: str
    ended_at: str
    title: str
    memories: int
    """How many turns it has."""
    files: list[str]
    """The files that it changed. The list may be cut short, and `file_count` says how many there are."""
    file_count: int
    resume: str | None
    """The shell command that resumes it, if its client has one."""
    author: str | None = None
    """The teammate whose session it is."""


class SessionCard(SessionSummary, kw_only=True, omit_defaults=True):
    """A session at a glance. Its texts are quoted from the conversation, and are None where that has none."""

    goal: str | None
    outcome: str | None
    unfinished: str | None
    commits: list[str]
    """The latest commits, oldest first, each as its hash and subject as far as the conversation gives them."""
    pull_requests: list[str]
    """The addresses of those that it opened."""
    changes: list[FileChange] | None = None
    """In a file's history, the session's latest changes to that file, oldest first."""
    earlier_changes: bool = False
    """Whether it made more changes than those."""


def summary_of(view: ReadView, session: Session) -> SessionSummary:
    return SessionSummary(title=texts_of(view, session).title, **_facts(view, session, _LISTED_FILES))


def card_of(view: ReadView, session: Session, max_files: int | None = _LISTED_FILES) -> SessionCard:
    texts = texts_of(view, session)
    return SessionCard(
        title=texts.title,
        goal=texts.goal,
        outcome=texts.outcome,
        unfinished=texts.unfinished,
        commits=texts.commits,
        pull_requests=texts.pull_requests,
        **_facts(view, session, max_files),
    )


def _facts(view: ReadView, session: Session, max_files: int | None) -> dict[str, Any]:
    """Return the fields of a summary other than its title."""
    files, author = view.changed_files(session.id), session_author(view.db, session.id)
    # The list is cut short, so scratch and memory files outside the project must not come first.
    files.sort(key=lambda path: os.path.isabs(relative_path(path, session.project, session.cwd)))
    # A teammate's transcript is on their machine, and they chose the folder that the command would name.
    source = None if author else SOURCES.get(session.client)
    return {
        "session_id": session.id,
        "client": session.client,
        "project": view.project_path(session.project),
        "cwd": session.cwd,
        "branch": session.branch,
        "started_at": session.started_at,
        "ended_at": session.ended_at,
        "memories": view.turn_count(session.id),
        "files": files[:max_files],
        "file_count": len(files),
        "resume": source.resume(session.id, session.cwd) if source else None,
        "author": author,
    }
