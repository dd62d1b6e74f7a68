"""Lists sessions, and reads one in pages."""

import sys
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from indexer.transcripts.sources import SOURCES
from logs.db.session_log import Session
from logs.errors import BadInput, NotFound
from logs.limits import BYTES_PER_TOKEN
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.memories import MemoryDetail
from recall.service.messages import Message, Turn, join_turns
from recall.service.turns import SessionCursor, SessionTurns, truncate

_LISTED_FILES = 20


class PageArguments(Struct, forbid_unknown_fields=True):
    session_id: str | None = None
    around: Annotated[str, Meta(description="A memory id: read the conversation around it")] | None = None
    cursor: Annotated[str, Meta(description="next_cursor or previous_cursor of an earlier page")] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] = 4000


class SessionSummary(Struct):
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


class SessionPage(SessionSummary):
    """A session with one page of its turns. A cursor is None where there is no such page."""

    messages: list[Turn]
    previous_cursor: str | None
    next_cursor: str | None


class ConversationPage(SessionSummary):
    """A page of a session for people to read, with its turns joined into messages and with every changed file."""

    messages: list[Message]
    previous_cursor: str | None
    next_cursor: str | None
    last_cursor: str | None


class _LocatedPage(NamedTuple):
    session: Session
    turns: SessionTurns
    indexes: range
    offset: int
    """How many characters of the first turn were on earlier pages."""


def list_sessions(caller: Caller, project: str | None, limit: int, offset: int = 0) -> list[SessionSummary]:
    """Return sessions, newest first. `project` is a path, `all`, or None for the caller's own."""
    scope = caller.resolve_project(project)
    with caller.view() as view:
        summaries = [
            _summarize(view, session, len(view.turn_order(session.id)), _LISTED_FILES)
            for session in view.recent_sessions(scope, limit, offset)
        ]
    return [summary for summary in summaries if summary.memories]


def has_session(caller: Caller, key: str) -> bool:
    """Tell whether a session has this id, or is the only one whose id starts with these six or more characters."""
    with caller.view() as view:
        try:
            view.find_session(key)
        except NotFound:
            return False
    return True


def read_session(caller: Caller, arguments: PageArguments) -> SessionPage:
    """Return a page of turns within the budget. A turn that is too long by itself goes on in the next page."""
    max_bytes = arguments.max_tokens * BYTES_PER_TOKEN
    with caller.view() as view:
        session, turns, indexes, offset = _locate_page(view, arguments)
        shown = [truncate(turns.turn(index), offset if index == indexes.start else 0, max_bytes) for index in indexes]
        if shown and shown[-1].truncated:
            next_cursor = turns.cursor("after", indexes[-1], offset + len(shown[-1].content))
        else:
            next_cursor = turns.cursor("after", indexes.stop)
        return SessionPage(
            **msgspec.structs.asdict(_summarize(view, session, len(turns.seqs), _LISTED_FILES)),
            messages=shown,
            previous_cursor=turns.cursor("before", indexes.start if offset else indexes.start - 1),
            next_cursor=next_cursor,
        )


def read_conversation(caller: Caller, arguments: PageArguments, max_chunks: int = sys.maxsize) -> ConversationPage:
    """Return a page of a session as whole messages.

    The page outgrows its budget as far as needed to keep each message of up to `max_chunks` chunks whole.
    """
    with caller.view() as view:
        session, turns, within_budget, _ = _locate_page(view, arguments)
        indexes = turns.widen_to_messages(within_budget, max_chunks)
        messages = join_turns(
            [turns.turn(index) for index in indexes],
            earlier=turns.turn(indexes.start - 1) if turns.continues_previous(indexes.start) else None,
            ends_later=turns.continues_previous(indexes.stop),
        )
        return ConversationPage(
            **msgspec.structs.asdict(_summarize(view, session, len(turns.seqs), max_files=None)),
            messages=messages,
            previous_cursor=turns.cursor("before", indexes.start - 1),
            next_cursor=turns.cursor("after", indexes.stop),
            last_cursor=turns.cursor("before", len(turns.seqs) - 1),
        )


def get_whole_message(caller: Caller, memory: MemoryDetail) -> Message | None:
    """Return the message that a memory is a chunk of, if it is one and its session is stored."""
    if "chunk" not in memory.details or not has_session(caller, memory.session_id or ""):
        return None
    page = read_conversation(caller, PageArguments(around=memory.id, max_tokens=1))
    return next((message for message in page.messages if memory.id in message.ids), None)


def _locate_page(view: ReadView, arguments: PageArguments) -> _LocatedPage:
    """Find the session that the arguments name, and the turns of it that fit in their budget."""
    anchor = view.find(arguments.around) if arguments.around else None
    cursor = SessionCursor.parse(arguments.cursor) if arguments.cursor else None
    session_id = arguments.session_id or (anchor and anchor.session_id) or (cursor and cursor.session_id)
    if not session_id:
        raise BadInput(f"memory {anchor.id} belongs to no session" if anchor else "give session_id or around")
    session = view.find_session(session_id)
    turns = SessionTurns(view, session.id)
    if cursor:
        if cursor.seq not in turns.seqs:
            raise BadInput("cursor no longer points into this session: start again without it")
        index, direction, offset = turns.seqs.index(cursor.seq), cursor.direction, cursor.offset
    elif anchor:
        index, direction, offset = turns.index_near(anchor), "around", 0
    else:
        index, direction, offset = 0, "after", 0
    indexes = turns.fill_page(index, direction, arguments.max_tokens * BYTES_PER_TOKEN)
    return _LocatedPage(session, turns, indexes, offset)


def _summarize(view: ReadView, session: Session, turn_count: int, max_files: int | None) -> SessionSummary:
    files = view.changed_files(session.id)
    resume = SOURCES[session.client].resume(session.id, session.cwd) if session.client in SOURCES else None
    return SessionSummary(
        session_id=session.id,
        client=session.client,
        project=session.project,
        cwd=session.cwd,
        branch=session.branch,
        started_at=session.started_at,
        ended_at=session.ended_at,
        title=session.title,
        memories=turn_count,
        files=files[:max_files],
        file_count=len(files),
        resume=resume,
    )
