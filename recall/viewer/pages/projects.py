"""The projects with their folders, and the forms that merge and split them."""

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from recall.service.projects.listing import get_projects
from recall.service.projects.merging import merge_projects, split_folder
from recall.service.projects.restoring import restore_stranded
from recall.viewer.params import caller_of, with_form
from recall.viewer.templates import address, render


def projects_page(request: Request, warnings: list[str] | None = None) -> Response:
    caller = caller_of(request)
    overview = get_projects(caller)
    recorded = [summary.project for summary in overview.projects if not summary.left_out]
    return render(
        request, "projects", overview=overview, recorded=sorted(recorded), own=caller.project, warnings=warnings
    )


def merge(request: Request, form: QueryParams) -> Response:
    merged = merge_projects(caller_of(request), [form.get("old", "")], form.get("new", ""))
    return RedirectResponse(address("projects", done="merged", topics=len(merged.topics_in_several)), 303)


def split(request: Request, form: QueryParams) -> Response:
    split_folder(caller_of(request), form.get("path", ""))
    return RedirectResponse(address("projects", done="split"), 303)


def restore(request: Request, form: QueryParams) -> Response:
    if warnings := restore_stranded(caller_of(request), form.get("project")).warnings:
        return projects_page(request, warnings)
    return RedirectResponse(address("projects", done="restored"), 303)


ROUTES = [
    Route("/projects", projects_page),
    Route("/projects/merge", with_form(merge), methods=["POST"]),
    Route("/projects/split", with_form(split), methods=["POST"]),
    Route("/projects/restore", with_form(restore), methods=["POST"]),
]
