"""One session, as a conversation or as an outline."""

import os
from itertools import groupby

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs import shell
from recall.service import sessions
from recall.service.sessions import PageArguments
from recall.viewer.params import (
    caller_of,
    or_not_found,
    terms_param,
)
from recall.viewer.templates import render

_PAGE_TOKENS = 8_000
# A message of more chunks is too long to be formatted, and so can be divided between pages.
_MAX_CHUNKS_KEPT_TOGETHER = 80


def session_page(request: Request) -> Response:
    params = request.query_params
    arguments = PageArguments(request.path_params["id"], params.get("around"), params.get("cursor"), _PAGE_TOKENS)
    if (view := params.get("view")) == "outline":
        with or_not_found():
            outline = sessions.read_session(caller_of(request), replace(arguments, view="outline"))
        return render(request, "outline", session=outline)
    if view == "prompts":
        arguments.view = "prompts"
    with or_not_found():
        session = sessions.read_conversation(caller_of(request), arguments, _MAX_CHUNKS_KEPT_TOGETHER)
    # Consecutive actions are folded together, and a subagent's messages come under one heading.
    runs = [list(run) for _, run in groupby(session.messages, lambda message: (message.kind, message.subagent))]
    resume, is_folder_gone = session.resume, bool(session.cwd) and not os.path.isdir(session.cwd)
    if resume and is_folder_gone:
        resume = shell.after_making(session.cwd, resume)
    values = {"runs": runs, "resume": resume, "is_folder_gone": is_folder_gone, "hit": arguments.around}
    return render(request, "session", session=session, terms=terms_param(request), view=arguments.view, **values)


ROUTES = [Route("/sessions/{id:path}", session_page)]
