"""Replicates what a session has beside its turns: its title, its working folder and the files that it read."""

from sqlite3 import Connection

import msgspec

from indexer.hub import digests
from indexer.hub.rows import IncomingRow, SessionBody
from logs.db import authors, erase, session_log
from logs.db.hub import outbox, seen, stored
from logs.db.hub.outbox import Queued
from logs.db.hub.seen import SeenSession
from logs.db.hub.stored import SessionRow
from logs.db.session_log import WITHHELD_TITLE
from logs.privacy.redaction import Redactor


def body_of(db: Connection, session_id: str, session: SessionRow) -> SessionBody:
    return SessionBody(
        client=session.client,
        cwd="" if session.cwd == session.project else session.cwd,
        ended_at=session.ended_at,
        title=session.title,
        title_rank=session.title_rank,
        files_read=session_log.files(db, session_id, changed=False),
    )


def redacted_body(body: SessionBody, redactor: Redactor) -> SessionBody:
    labels = {name: redactor.deep(getattr(body, name)) for name in ("client", "cwd", "title", "files_read")}
    return msgspec.structs.replace(body, **labels)


def belongs_to(db: Connection, session_id: str, author: str | None) -> bool:
    """Tell whether a session is this teammate's, or for None the user's, or is not known yet."""
    if session_log.has_turns(db, session_id):
        return authors.session_author(db, session_id) == author
    last = seen.session(db, session_id)
    if author is None:
        return True
    return last.author == author if last else stored.session(db, session_id) is None


def merge(db: Connection, row: IncomingRow, theirs: SessionBody, author: str | None, redactor: Redactor) -> None:
    """Take another machine's labels, unless they were changed here too. What was withheld anywhere stays so."""
    session_id, last, session = row.id, seen.session(db, row.id), stored.session(db, row.id)
    if not belongs_to(db, session_id, author) or (last and row.revision < last.revision):
        return
    clean = redacted_body(theirs, redactor)
    ours = body_of(db, session_id, session) if session else SessionBody()
    is_ours_newer = author is None and last is not None and digests.session_digest(ours, last.project) != last.digest
    if clean.title_rank > ours.title_rank or (clean.title_rank == ours.title_rank and not is_ours_newer):
        title = None if clean.title_rank == WITHHELD_TITLE else clean.title
        session_log.set_title(db, session_id, clean.client, title, clean.title_rank)
        if ours.title not in (None, title):
            erase.request_sweep(db)
    files = set(ours.files_read if is_ours_newer else clean.files_read)
    if last is None:
        files.update(ours.files_read)
    if clean.title_rank == WITHHELD_TITLE:
        files.intersection_update(clean.files_read)
    # A machine that has not heard of an erasure yet may still list the files that it took away.
    if ours.title_rank == WITHHELD_TITLE:
        files.intersection_update(ours.files_read)
    cwd = None
    if session and session.ended_at and (not is_ours_newer or not clean.cwd):
        cwd = clean.cwd or session.project
    elif not (session and session.ended_at) and ours.title_rank != WITHHELD_TITLE:
        cwd = clean.cwd
    if stored.set_labels(db, session_id, cwd, sorted(files)):
        erase.request_sweep(db)
    project = last.project if last else row.stream.project
    had_no_labels = last is None and not ours.files_read and ours.title is None
    if had_no_labels and clean == theirs and (merged := stored.session(db, session_id)):
        # Nothing here is news to the hub, except that the title is withheld.
        theirs = msgspec.structs.replace(body_of(db, session_id, merged), title_rank=theirs.title_rank)
    seen.set_session(
        db, session_id, SeenSession(author, project, row.revision, digests.session_digest(theirs, project))
    )
    if author is None:
        outbox.add(db, Queued.SESSION, session_id)
