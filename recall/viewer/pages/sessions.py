"""The list of sessions, and one session as a conversation."""

import os
import shlex
from itertools import groupby

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from recall.service import sessions
from recall.service.cards.listing import ListArguments, list_sessions
from recall.service.sessions import PageArguments
from recall.viewer.params import (
    caller_of,
    number_param,
    or_not_found,
    project_argument,
    project_choices,
    project_param,
    terms_param,
)
from recall.viewer.templates import render

_PAGE_SIZE = 40
_PAGE_TOKENS = 8_000
# A message of more chunks is too long to be formatted, and so can be divided between pages.
_MAX_CHUNKS_KEPT_TOGETHER = 80


def sessions_page(request: Request) -> Response:
    caller, project, page = caller_of(request), project_param(request), number_param(request, "page", 1)
    listed = list_sessions(
        caller, ListArguments(project=project_argument(request), limit=_PAGE_SIZE + 1, offset=(page - 1) * _PAGE_SIZE)
    ).sessions
    return render(
        request,
        "sessions",
        sessions=listed[:_PAGE_SIZE],
        page=page,
        has_more=len(listed) > _PAGE_SIZE,
        project=project,
        projects=project_choices(request, project),
    )


def session_page(request: Request) -> Response:
    params = request.query_params
    arguments = PageArguments(request.path_params["id"], params.get("around"), params.get("cursor"), _PAGE_TOKENS)
    with or_not_found():
        session = sessions.read_conversation(caller_of(request), arguments, _MAX_CHUNKS_KEPT_TOGETHER)
    # Consecutive actions are folded together, and a subagent's messages come under one heading.
    runs = [list(run) for _, run in groupby(session.messages, lambda message: (message.kind, message.subagent))]
    resume, is_folder_gone = session.resume, bool(session.cwd) and not os.path.isdir(session.cwd)
    if resume and is_folder_gone:
        resume = f"mkdir -p {shlex.quote(session.cwd)} && {resume}"
    values = {"runs": runs, "resume": resume, "is_folder_gone": is_folder_gone, "hit": arguments.around}
    return render(request, "session", session=session, terms=terms_param(request), **values)


ROUTES = [Route("/sessions", sessions_page), Route("/sessions/{id:path}", session_page)]
