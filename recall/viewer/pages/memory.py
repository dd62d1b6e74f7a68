"""One memory, with what it replaced and what it was made from."""

from collections.abc import Iterable, Iterator
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs import limits
from logs.db import memory_log, session_log, topics
from logs.db.connection import snapshot
from logs.memory import Memory
from recall.service.memories import GetArguments, get_memory
from recall.viewer.params import caller_of, marks_asked, number_asked, or_not_found
from recall.viewer.templates import render

_LISTED = 50
# Room for the longest note. Only a topic's additions can come to more.
_PAGE_TOKENS = limits.CONTENT_CHARS


class _Listed(NamedTuple):
    """One page of a list of memories."""

    parameter: str
    page: int
    memories: list[Memory]
    has_more: bool


def memory_page(request: Request) -> Response:
    caller, cursor = caller_of(request), request.query_params.get("cursor")
    with or_not_found():
        memory = get_memory(caller, GetArguments(request.path_params["id"], cursor, _PAGE_TOKENS))
        # The cursor can also lead to nothing but more history, which is listed in pages of its own.
        later = memory.next_cursor
        text_cursor = later if later and get_memory(caller, GetArguments(memory.id, later, 1)).content else None
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        hidden, made_from = pending.hidden(db), memory.sources
        if memory.version and (stored := memory_log.get(db, memory.id)):
            earlier = topics.earlier_versions(db, stored)
        else:
            earlier = _corrected(db, set(memory.parents) - set(made_from))
        history = _listed(request, "history", earlier, hidden)
        sources = _listed(request, "sources", _newest_first(db, made_from), hidden)
        session = session_log.get(db, memory.session_id or "")
    values = {"history": history, "sources": sources, "text_cursor": text_cursor, "has_session": session is not None}
    whole_text = slice(0, len(memory.content))
    return render(request, "memory", memory=memory, wanted=marks_asked(request), whole_text=whole_text, **values)


def _listed(request: Request, parameter: str, memories: Iterable[Memory], hidden: set[str]) -> _Listed:
    page = number_asked(request, parameter, 1)
    shown = (memory for memory in memories if memory.id not in hidden)
    found = list(islice(shown, (page - 1) * _LISTED, page * _LISTED + 1))
    return _Listed(parameter, page, found[:_LISTED], len(found) > _LISTED)


def _corrected(db: Connection, ids: set[str]) -> Iterator[Memory]:
    """Yields the notes that a note without a topic replaced, and those that they replaced."""
    passed: set[str] = set()
    while ids:
        yield from (generation := _newest_first(db, ids))
        passed |= ids
        ids = {key for note in generation for key in note.parents if key not in note.sources} - passed


def _newest_first(db: Connection, ids: Iterable[str]) -> list[Memory]:
    return sorted(memory_log.by_ids(db, ids), key=lambda memory: memory.occurred_at, reverse=True)


ROUTES = [Route("/memories/{id:path}", memory_page)]
