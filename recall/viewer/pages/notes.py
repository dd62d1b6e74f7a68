"""Lists of notes, and of the lines that memory files lost."""

import shlex
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs.memory import Memory
from logs.projects import project_of
from recall.service.lost import LostEntry, list_lost
from recall.viewer import listings
from recall.viewer.params import caller_of, number_asked, project_asked
from recall.viewer.templates import render

_LISTED = 40


def notes_page(request: Request) -> Response:
    caller, project, page = caller_of(request), project_asked(request), number_asked(request, "page", 1)
    return _list(request, "notes", listings.notes(caller, project, _LISTED + 1, (page - 1) * _LISTED), page)


def lost_page(request: Request) -> Response:
    caller, page = caller_of(request), number_asked(request, "page", 1)
    lost = list_lost(caller, project_asked(request))
    return _list(request, "lost", lost[(page - 1) * _LISTED :], page, restore_command=_restore_command)


def _restore_command(project: str, lost: list[LostEntry]) -> str:
    """Returns a command that works in any folder, since the project's own may be gone."""
    # The path of a repository that was deleted from within another one now means the outer one.
    chosen = ["--project", project] if project_of(project) == project else [note.id for note in lost]
    return shlex.join(["local-recall", "lost", "--restore", *chosen])


def _list(request: Request, template: str, notes: list[Memory] | list[LostEntry], page: int, **values: Any) -> Response:
    project = project_asked(request)
    values |= {"page": page, "has_more": len(notes) > _LISTED, "notes": notes[:_LISTED], "project": project}
    return render(request, template, projects=listings.projects(caller_of(request), project), **values)


ROUTES = [Route("/notes", notes_page), Route("/lost", lost_page)]
