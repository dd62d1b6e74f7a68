"""One memory, with what it replaced and what it was made from."""

from collections.abc import Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs import limits
from logs.memory import Memory
from recall.service.caller import Caller
from recall.service.history import list_history, list_sources
from recall.service.memories import GetArguments, MemoryDetail, get_memory
from recall.service.sessions import has_session
from recall.viewer.params import caller_of, number_param, or_not_found, terms_param
from recall.viewer.templates import render

_PAGE_SIZE = 50
# This is room for the longest note. Only a topic's additions can come to more.
_PAGE_TOKENS = limits.CONTENT_CHARS


class _ListPage(NamedTuple):
    """One page of a list of memories."""

    parameter: str
    """The query parameter that holds the number of the page."""
    page: int
    memories: list[Memory]
    has_more: bool


def memory_page(request: Request) -> Response:
    caller = caller_of(request)
    arguments = GetArguments(request.path_params["id"], request.query_params.get("cursor"), _PAGE_TOKENS)
    with or_not_found():
        memory = get_memory(caller, arguments, text_cursor_only=True)
    return render(
        request,
        "memory",
        memory=memory,
        terms=terms_param(request),
        whole_text=slice(0, len(memory.content)),
        text_cursor=memory.next_cursor,
        history=_list_page(request, "history", list_history, memory),
        sources=_list_page(request, "sources", list_sources, memory),
        has_session=memory.session_id and has_session(caller, memory.session_id),
    )


def _list_page(
    request: Request, parameter: str, fetch: Callable[[Caller, str, int, int], list[Memory]], memory: MemoryDetail
) -> _ListPage:
    page = number_param(request, parameter, 1)
    with or_not_found():
        found = fetch(caller_of(request), memory.id, _PAGE_SIZE + 1, (page - 1) * _PAGE_SIZE)
    return _ListPage(parameter, page, found[:_PAGE_SIZE], len(found) > _PAGE_SIZE)


ROUTES = [Route("/memories/{id:path}", memory_page)]
