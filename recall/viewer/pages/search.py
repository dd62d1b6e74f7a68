"""Search, and what is shown before anything is typed."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs.db import session_log
from logs.errors import BadInput
from logs.memory import KINDS, Memory
from recall.search.arguments import SearchArguments
from recall.search.searcher import Found
from recall.search.snippets import passage
from recall.service import sessions
from recall.service.caller import ALL_PROJECTS, Caller
from recall.viewer import listings
from recall.viewer.markdown import flattened
from recall.viewer.params import caller_of, number_asked, project_asked
from recall.viewer.templates import render

_FILTERS = ("kind", "since", "until", "file", "session_id")
_LISTED = 15
# The order of the ranked hits depends on how many are asked for, so every page asks for the same number.
_RANKED = 150
_PASSAGE_CHARS = 300


def search_page(request: Request) -> Response:
    caller, project, asked = caller_of(request), project_asked(request), request.query_params
    query = asked.get("q", "")
    filters = {name: value for name in _FILTERS if (value := asked.get(name, "").strip())}
    form = {"projects": listings.projects(caller, project), "project": project, "kinds": KINDS, "filters": filters}
    if not query.strip() and not filters:
        recent = sessions.list_sessions(caller, project or ALL_PROJECTS, 8)
        return render(request, "search", **form, sessions=recent, notes=listings.notes(caller, project, 5))
    try:
        page = number_asked(request, "page", 1)
        given = filters | {"query": query, "project": project or ALL_PROJECTS, "limit": _RANKED}
        return render(request, "search", **form, **_results(caller, msgspec.convert(given, SearchArguments), page))
    except (BadInput, msgspec.ValidationError) as error:
        cause = str(error) if isinstance(error, BadInput) else f"kind must be one of {', '.join(KINDS)}"
        return render(request, "search", 400, **form, error=cause)


def _results(caller: Caller, arguments: SearchArguments, page: int) -> dict[str, Any]:
    passed = (page - 1) * _LISTED
    is_grouped = not arguments.query.strip() and not arguments.session_id
    with caller.searcher().search(arguments, KINDS, unfinished=True, exhaustive=True) as found:
        listed = list(islice(_matches(found, is_grouped), passed, passed + _LISTED + 1))
        hits = [
            _hit(found, memory, count)
            for place, count in listed[:_LISTED]
            if found.listing and (memory := found.listing.memory(place))
        ]
    paging = {"page": page, "passed": passed, "has_more": len(listed) > _LISTED, "is_grouped": is_grouped}
    return paging | {"hits": hits, "wanted": found.worth, "warnings": found.warnings}


def _matches(found: Found, is_grouped: bool) -> Iterator[tuple[int, int]]:
    """Yields each row's place and how many memories it stands for: the ranked hits, then every other match."""
    if found.listing is None:
        return
    if is_grouped:
        yield from found.listing.by_session()
        return
    yield from ((hit.matched, 1) for hit, _ in found.hits)
    yield from ((place, 1) for place in found.listing.places(besides=[hit.place for hit, _ in found.hits]))


def _hit(found: Found, memory: Memory, count: int) -> dict[str, Any]:
    is_turn = memory.origin == "transcript" and memory.session_id
    session = session_log.get(found.db, memory.session_id or "") if is_turn else None
    # A title can be made of the very text that is being forgotten.
    title = session.title if session and not found.hidden else memory.subject
    is_markdown = memory.kind not in ("action", "prompt")
    text = flattened(memory.content) if is_markdown else " ".join(memory.content.split())
    return {
        "memory": memory,
        "count": count,
        "in_session": session is not None,
        "title": title,
        "passage": passage(text, found.worth, _PASSAGE_CHARS),
    }


ROUTES = [Route("/", search_page)]
