"""Lists of notes, and of the lines that memory files lost."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from logs import shell
from logs.memory import Memory
from logs.projects import project_of
from recall.service.listings import list_notes
from recall.service.lost import LostEntry, list_lost
from recall.viewer.params import caller_of, number_param, project_argument, project_choices, project_param
from recall.viewer.templates import render

_PAGE_SIZE = 40


def notes_page(request: Request) -> Response:
    caller, project, page = caller_of(request), project_argument(request), number_param(request, "page", 1)
    return _render_list(request, "notes", list_notes(caller, project, _PAGE_SIZE + 1, (page - 1) * _PAGE_SIZE), page)


def lost_page(request: Request) -> Response:
    caller, page = caller_of(request), number_param(request, "page", 1)
    lost = list_lost(caller, project_argument(request))
    return _render_list(request, "lost", lost[(page - 1) * _PAGE_SIZE :], page, restore_command=_restore_command)


def _restore_command(project: str, lost: list[LostEntry]) -> str:
    """Return a command that works in any folder, since the project's own may be gone."""
    # The path of a repository that was deleted from within another one now means the outer one.
    chosen = ["--project", project] if project_of(project) == project else [note.id for note in lost]
    return shell.join(["local-recall", "lost", "--restore", *chosen])


def _render_list(
    request: Request, template: str, notes: list[Memory] | list[LostEntry], page: int, **values: Any
) -> Response:
    project = project_param(request)
    values |= {"page": page, "has_more": len(notes) > _PAGE_SIZE, "notes": notes[:_PAGE_SIZE], "project": project}
    return render(request, template, projects=project_choices(request, project), **values)


ROUTES = [Route("/notes", notes_page), Route("/lost", lost_page)]
