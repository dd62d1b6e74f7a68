"""Reads a session in pages."""

import sys
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from indexer.cards.conversation import Conversation
from logs.db.session_log import Session
from logs.errors import BadInput, NotFound
from logs.limits import BYTES_PER_TOKEN
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.cards.card import SessionCard, SessionSummary, card_of, summary_of
from recall.service.cards.outline import OutlineTurns, PromptTurns
from recall.service.memories import MemoryDetail
from recall.service.messages import Message, Turn, join_turns
from recall.service.turns import SessionCursor, SessionTurns, View, truncate


class PageArguments(Struct, forbid_unknown_fields=True):
    session_id: str | None = None
    around: Annotated[str, Meta(description="A memory id: read the conversation around it")] | None = None
    cursor: Annotated[str, Meta(description="next_cursor or previous_cursor of an earlier page")] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] = 4000
    view: View | None = None
    """The default is the cursor's view, or else `full`."""
    from_end: bool = False


class SessionPage(SessionSummary, kw_only=True):
    """A session with one page of its turns. A cursor is None where there is no such page."""

    messages: list[Turn]
    previous_cursor: str | None
    next_cursor: str | None


class ConversationPage(SessionCard, kw_only=True):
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
            **msgspec.structs.asdict(summary_of(view, session)),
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
            **msgspec.structs.asdict(card_of(view, session, max_files=None)),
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
    turns = _turns_in_view(view, session, arguments.view or (cursor.view if cursor else "full"))
    if cursor:
        if cursor.view != turns.name:
            raise BadInput(f"cursor belongs to the {cursor.view} view: to change views, give around in its place")
        if cursor.seq not in turns.seqs:
            raise BadInput("cursor no longer points into this session: start again without it")
        index, direction, offset = turns.seqs.index(cursor.seq), cursor.direction, cursor.offset
    elif anchor:
        if arguments.from_end:
            raise BadInput("give either around or from_end")
        index, direction, offset = turns.index_near(anchor), "around", 0
    elif arguments.from_end:
        index, direction, offset = turns.end_of_main_conversation(), "before", 0
    else:
        index, direction, offset = 0, "after", 0
    indexes = turns.fill_page(index, direction, arguments.max_tokens * BYTES_PER_TOKEN)
    return _LocatedPage(session, turns, indexes, offset)


def _turns_in_view(view: ReadView, session: Session, name: View) -> SessionTurns:
    if name == "full":
        return SessionTurns(view, session.id, view.turn_order(session.id))
    return (OutlineTurns if name == "outline" else PromptTurns)(Conversation(view, session))
