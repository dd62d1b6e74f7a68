"""The pinned rules, and the instructions that the user keeps repeating."""

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from recall.service.caller import ALL_PROJECTS
from recall.service.notes import Author
from recall.service.rules.listing import list_rules
from recall.service.rules.pinning import dismiss_rule, pin_rule
from recall.viewer.params import caller_of, project_argument, project_choices, project_param, with_form
from recall.viewer.templates import address, render


def rules_page(request: Request) -> Response:
    listed, project = list_rules(caller_of(request), project_argument(request)), project_param(request)
    return render(request, "rules", listed=listed, project=project, projects=project_choices(request, project))


def pin(request: Request, form: QueryParams) -> Response:
    # Only a proposal's form has a text, and with it the box for all projects.
    text, project = form.get("text"), form.get("project")
    user = None if text is None else "user" in form
    key = form.get("id", "")
    pin_rule(caller_of(request), key, Author("viewer"), project=project or ALL_PROJECTS, text=text, user=user)
    return RedirectResponse(address("rules", project=project, done="pinned"), 303)


def dismiss(request: Request, form: QueryParams) -> Response:
    project = form.get("project")
    dismiss_rule(caller_of(request), form.get("id", ""), project=project or ALL_PROJECTS)
    return RedirectResponse(address("rules", project=project, done="dismissed" if "text" in form else "unpinned"), 303)


ROUTES = [
    Route("/rules", rules_page),
    Route("/rules/pin", with_form(pin), methods=["POST"]),
    Route("/rules/dismiss", with_form(dismiss), methods=["POST"]),
]
