"""The list of sessions, and one session as a conversation."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from recall import conversations
from recall.caller import ALL_PROJECTS, Caller
from recall.conversations import PageArguments
from recall.viewer import dialogue, listings
from recall.viewer.asking import caller_of, marks_asked, number_asked, or_not_found, project_asked
from recall.viewer.rendering import render

_LISTED = 40
_PAGE_TOKENS = 8_000
_LEAD_IN_TOKENS = 4_000


def sessions_page(request: Request) -> Response:
    caller, project, page = caller_of(request), project_asked(request), number_asked(request, "page", 1)
    listed = conversations.sessions(caller, project or ALL_PROJECTS, _LISTED + 1, (page - 1) * _LISTED)
    return render(
        request,
        "sessions",
        sessions=listed[:_LISTED],
        page=page,
        has_more=len(listed) > _LISTED,
        project=project,
        projects=listings.projects(caller, project),
    )


def session_page(request: Request) -> Response:
    caller, asked, wanted = caller_of(request), request.query_params, marks_asked(request)
    arguments = PageArguments(request.path_params["id"], asked.get("around"), asked.get("cursor"), _PAGE_TOKENS)
    with or_not_found():
        session = conversations.read_page(caller, arguments)
        turns = _lead_in(caller, session) + session["messages"]
    return render(request, "session", session=session, runs=dialogue.runs(turns, arguments.around), wanted=wanted)


def _lead_in(caller: Caller, page: dict[str, Any]) -> list[dict[str, Any]]:
    """The start of a message that the page begins in the middle of. Without it, code and prose could swap places."""
    if not page["previous_cursor"]:
        return []
    before = conversations.read_page(caller, PageArguments(cursor=page["previous_cursor"], max_tokens=_LEAD_IN_TOKENS))
    return [turn for turn in before["messages"] if dialogue.continues(turn, page["messages"][0])]


ROUTES = [Route("/sessions", sessions_page), Route("/sessions/{id:path}", session_page)]
