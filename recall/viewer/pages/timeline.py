"""The sessions by day, and the history of a file."""

from datetime import date
from itertools import groupby
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs.errors import BadInput
from recall.service.cards.card import SessionCard
from recall.service.cards.listing import ListArguments, list_changed_files, list_sessions
from recall.service.client_names import client_names
from recall.service.dates import local
from recall.viewer.params import caller_of, number_param, project_argument, project_choices, project_param
from recall.viewer.templates import render

_PAGE_SIZE = 40
_FILTERS = ("since", "until", "branch", "client")


def timeline_page(request: Request) -> Response:
    query = request.query_params.get("q", "").strip()
    status, values = _cards(request, query=query)
    # The best matches for a query are in no order of time.
    days = [("", values["cards"])] if query else _by_day(values["cards"])
    return render(request, "sessions", status, days=days, clients=client_names(), **values)


def file_page(request: Request) -> Response:
    if file := request.query_params.get("file", "").strip():
        status, values = _cards(request, file=file)
        return render(request, "file", status, file=file, **values)
    project = project_param(request)
    files = list_changed_files(caller_of(request), project_argument(request), _PAGE_SIZE)
    return render(request, "file", files=files, project=project, projects=project_choices(request, project))


def _cards(request: Request, query: str = "", file: str = "") -> tuple[int, dict[str, Any]]:
    """Return the status and the values of a page of cards. A bad filter is shown beside the form that can mend it."""
    project, page = project_param(request), number_param(request, "page", 1)
    filters = {name: value for name in _FILTERS if (value := request.query_params.get(name, "").strip())}
    values = {"project": project, "projects": project_choices(request, project), "page": page, "filters": filters}
    offset = (page - 1) * _PAGE_SIZE
    arguments = ListArguments(query, project_argument(request), file=file, limit=_PAGE_SIZE, offset=offset, **filters)
    try:
        listed = list_sessions(caller_of(request), arguments)
    except BadInput as error:
        return 400, values | {"cards": [], "error": str(error)}
    return 200, values | {"cards": listed.sessions, "has_more": bool(listed.next_offset), "warnings": listed.warnings}


def _by_day(cards: list[SessionCard]) -> list[tuple[str, list[SessionCard]]]:
    """Return the cards under the name of the local day on which each session ended."""
    days = groupby(cards, lambda card: date.fromisoformat(local(card.ended_at).partition(" ")[0].zfill(10)))
    return [(_day_name(day), list(of_day)) for day, of_day in days]


def _day_name(day: date) -> str:
    name = f"{day:%A}, {day.day} {day:%B} {day.year}"
    return {0: f"Today, {name}", 1: f"Yesterday, {name}"}.get((date.today() - day).days, name)


ROUTES = [Route("/sessions", timeline_page), Route("/files", file_page)]
