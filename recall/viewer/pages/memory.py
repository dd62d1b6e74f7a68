"""One memory, with what it replaced and what it was made from."""

import json
from sqlite3 import Connection

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs import memory_log, session_log
from logs.database import snapshot
from logs.memory import Memory
from recall import reading
from recall.viewer.asking import caller_of, marks_asked, or_not_found
from recall.viewer.rendering import render

_MOST_LISTED = 50


def memory_page(request: Request) -> Response:
    caller = caller_of(request)
    with or_not_found():
        memory = reading.whole(caller, request.path_params["id"])
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        hidden, made_from = pending.hidden(db), memory.get("sources", [])
        history = memory.get("history") or _corrected(db, set(memory.get("parents", ())) - set(made_from), hidden)
        sources = _newest_first(db, set(made_from) - hidden)
        session = session_log.get(db, memory["session_id"] or "")
    return render(
        request,
        "memory",
        memory=memory,
        history=history,
        sources=sources,
        most_listed=_MOST_LISTED,
        has_session=session is not None,
        wanted=marks_asked(request),
    )


def _corrected(db: Connection, ids: set[str], hidden: set[str]) -> list[Memory]:
    """The notes that a note without a topic replaced, and those that they replaced."""
    found: list[Memory] = []
    while ids and len(found) <= _MOST_LISTED:
        found += (generation := _newest_first(db, ids))
        ids = {key for note in generation for key in note.parents if key not in note.sources}
        ids -= {note.id for note in found}
    return [note for note in found if note.id not in hidden]


def _newest_first(db: Connection, ids: set[str]) -> list[Memory]:
    return list(memory_log.stored(db, f"WHERE id {memory_log.AMONG} ORDER BY occurred_at DESC", json.dumps(list(ids))))


ROUTES = [Route("/memories/{id:path}", memory_page)]
