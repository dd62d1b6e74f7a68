"""Listing sessions, and reading one in pages."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from logs.db import memory_log, session_log
from logs.db.connection import snapshot
from logs.db.session_log import Session
from logs.errors import BadInput
from logs.limits import BYTES_PER_TOKEN
from recall.service import messages
from recall.service.caller import Caller
from recall.service.memories import find_in
from recall.service.turns import Cursor, Turns, cut

_LISTED_FILES = 20
_RESUME = {"claude-code": "claude --resume", "codex": "codex resume"}


class PageArguments(Struct, forbid_unknown_fields=True):
    session_id: str | None = None
    around: Annotated[str, Meta(description="A memory id: read the conversation around it")] | None = None
    cursor: Annotated[str, Meta(description="next_cursor or previous_cursor of an earlier page")] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] = 4000


class _Page(NamedTuple):
    session: dict[str, Any]
    turns: Turns
    places: range
    offset: int


def sessions(caller: Caller, project: str | None, limit: int, offset: int = 0) -> list[dict[str, Any]]:
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        hidden = memory_log.seqs_of(db, pending.hidden(db))
        listed = [_described(db, s, hidden) for s in session_log.recent(db, caller.scope(project), limit, offset)]
    return [_with_few_files(session) for session in listed if session["memories"]]


def read_page(caller: Caller, arguments: PageArguments) -> dict[str, Any]:
    """Returns a page of turns within the budget. A turn that is too long by itself goes on in the next page."""
    with _open_page(caller, arguments) as (session, turns, places, offset):
        budget = arguments.max_tokens * BYTES_PER_TOKEN
        shown = [
            cut(turns.turn(at), offset if at == places.start else 0, budget)
            for at in places
            if caller.may_reach(turns.memory(at).project)
        ]
        if shown and "truncated" in shown[-1]:
            next_cursor = turns.cursor("after", places[-1], offset + len(shown[-1]["content"]))
        else:
            next_cursor = turns.cursor("after", places.stop)
        return _with_few_files(session) | {
            "messages": shown,
            "previous_cursor": turns.cursor("before", places.start if offset else places.start - 1),
            "next_cursor": next_cursor,
        }


def read_messages(caller: Caller, arguments: PageArguments, most_chunks: int) -> dict[str, Any]:
    """Returns a page for people to read, with every changed file, and the turns joined into `Message`s.

    The page outgrows its budget as far as needed to keep each message of up to `most_chunks` chunks whole.
    """
    with _open_page(caller, arguments) as (session, turns, fitting, _):
        places = turns.widened(fitting, most_chunks)
        joined = messages.join(
            [turns.turn(at) for at in places if caller.may_reach(turns.memory(at).project)],
            earlier=turns.turn(places.start - 1) if turns.joins_previous(places.start) else None,
            ends_later=turns.joins_previous(places.stop),
        )
        return session | {
            "messages": joined,
            "previous_cursor": turns.cursor("before", places.start - 1),
            "next_cursor": turns.cursor("after", places.stop),
            "last_cursor": turns.cursor("before", len(turns.order) - 1),
        }


@contextmanager
def _open_page(caller: Caller, arguments: PageArguments) -> Iterator[_Page]:
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        anchor = find_in(caller, db, pending, arguments.around) if arguments.around else None
        cursor = Cursor.parse(arguments.cursor) if arguments.cursor else None
        session_id = arguments.session_id or (anchor and anchor.session_id) or (cursor and cursor.session_id)
        if not session_id:
            raise BadInput(f"memory {anchor.id} belongs to no session" if anchor else "give session_id or around")
        if (session := session_log.get(db, session_log.full_id(db, session_id))) is None:
            raise BadInput(f"no session has the id {session_id[:60]!r}")
        caller.check_reach(session.project)
        hidden = memory_log.seqs_of(db, pending.hidden(db))
        turns = Turns(db, session.id, [seq for seq in session_log.turn_order(db, session.id) if seq not in hidden])
        if cursor and cursor.seq not in turns.order:
            raise BadInput("cursor no longer points into this session: start again without it")
        if cursor:
            place, direction, offset = turns.order.index(cursor.seq), cursor.direction, cursor.offset
        elif anchor:
            place, direction, offset = turns.place_of(anchor), "around", 0
        else:
            place, direction, offset = 0, "after", 0
        places = turns.fitting(place, direction, arguments.max_tokens * BYTES_PER_TOKEN)
        yield _Page(_described(db, session, hidden), turns, places, offset)


def _described(db: Connection, session: Session, hidden: set[int]) -> dict[str, Any]:
    order = session_log.turn_order(db, session.id)
    is_being_forgotten = not hidden.isdisjoint(order)
    fields = msgspec.structs.asdict(session)
    files = [] if is_being_forgotten else session_log.files(db, session.id, changed=True)
    resume = _RESUME.get(session.client)
    return {"session_id": fields.pop("id"), **fields} | {
        "title": "(untitled)" if is_being_forgotten else session.title,
        "memories": len(set(order) - hidden),
        "files": files,
        "file_count": len(files),
        "resume": resume and f"cd {shlex.quote(session.cwd)} && {resume} {shlex.quote(session.id)}",
    }


def _with_few_files(session: dict[str, Any]) -> dict[str, Any]:
    return session | {"files": session["files"][:_LISTED_FILES]}
