"""The search page. Until something is typed, it lists the recent sessions and notes."""

from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs.errors import BadInput
from logs.memory import KINDS
from recall.service.caller import Caller
from recall.service.cards.listing import ListArguments, list_sessions
from recall.service.client_names import client_names
from recall.service.listings import list_notes
from recall.service.search_arguments import SearchArguments
from recall.service.search_pages import Match, list_matches
from recall.service.snippets import passage
from recall.viewer.markdown import flattened
from recall.viewer.params import caller_of, number_param, project_argument, project_choices, project_param
from recall.viewer.templates import render

_FILTERS = ("kind", "client", "author", "since", "until", "file", "session_id")
_PAGE_SIZE = 15
_PASSAGE_CHARS = 300


def search_page(request: Request) -> Response:
    caller, project, params = caller_of(request), project_param(request), request.query_params
    query = params.get("q", "")
    filters = {name: value for name in _FILTERS if (value := params.get(name, "").strip())}
    form = {"projects": project_choices(request, project), "project": project, "kinds": KINDS, "filters": filters}
    form["clients"] = client_names()
    if not query.strip() and not filters:
        recent = list_sessions(caller, ListArguments(project=project_argument(request), limit=8)).sessions
        notes = list_notes(caller, project_argument(request), 5)
        return render(request, "search", **form, sessions=recent, notes=notes)
    try:
        page = number_param(request, "page", 1)
        given = filters | {"query": query, "project": project_argument(request)}
        return render(
            request, "search", **form, **_result_values(caller, msgspec.convert(given, SearchArguments), page)
        )
    except (BadInput, msgspec.ValidationError) as error:
        cause = str(error) if isinstance(error, BadInput) else f"kind must be one of {', '.join(KINDS)}"
        return render(request, "search", 400, **form, error=cause)


def _result_values(caller: Caller, arguments: SearchArguments, page: int) -> dict[str, Any]:
    offset = (page - 1) * _PAGE_SIZE
    found = list_matches(caller, arguments, _PAGE_SIZE, offset)
    hits = [_hit_values(match, found.term_weights) for match in found.matches]
    paging = {"page": page, "offset": offset, "has_more": found.has_more, "is_grouped": found.is_grouped}
    return paging | {"hits": hits, "terms": found.term_weights, "warnings": found.warnings}


def _hit_values(match: Match, terms: dict[str, float]) -> dict[str, Any]:
    content, is_markdown = match.memory.content, match.memory.kind not in ("action", "prompt")
    text = flattened(content) if is_markdown else " ".join(content.split())
    return msgspec.structs.asdict(match) | {"passage": passage(text, terms, _PASSAGE_CHARS)}


ROUTES = [Route("/", search_page)]
