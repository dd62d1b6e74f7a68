"""Adding and correcting notes. Whatever goes wrong, the form comes back with everything that was typed."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from logs.errors import BadInput, RecallError, describe
from logs.memory import USER_FOLDER, Memory
from recall.service.caller import Caller
from recall.service.corrections import (
    EditedFields,
    FailedCorrection,
    StaleCorrection,
    correct_note,
    editable_fields,
    get_note_to_correct,
    text_digest,
)
from recall.service.history import get_version
from recall.service.notes import Author, Saved, save_note
from recall.viewer.params import caller_of, project_param, with_form
from recall.viewer.templates import address, known_projects, render

_AUTHOR = Author("viewer")


def new_note_page(request: Request) -> Response:
    return _render_form(
        request, {"project": project_param(request) or "", "pinned": request.query_params.get("pinned", "")}
    )


def add_note(request: Request, form: QueryParams) -> Response:
    caller = caller_of(request)
    try:
        project = caller.resolve_project(form.get("project"), may_be_new=True) or caller.project
        arguments = _typed_fields(form).as_arguments(form.get("topic") or None)
        arguments.pinned = "pinned" in form
        return _redirect_to(save_note(Caller(caller.store, project), arguments, _AUTHOR))
    except (RecallError, OSError) as error:
        return _render_failure(request, form, None, error)


def correction_page(request: Request) -> Response:
    caller = caller_of(request)
    try:
        seen = get_version(caller, request.path_params["id"])
    except BadInput as error:
        # The browser may hold a draft for this address.
        return _render_form(request, {}, status=404, gone=str(error))
    latest = get_note_to_correct(caller, seen)
    return _render_form(request, _form_values(editable_fields(latest), latest), latest)


def submit_correction(request: Request, form: QueryParams) -> Response:
    caller = caller_of(request)
    try:
        seen = get_version(caller, request.path_params["id"])
    except BadInput as error:
        return _render_form(request, form, status=404, gone=str(error))
    outcome = correct_note(caller, seen, _typed_fields(form), _AUTHOR, form.get("digest"))
    if isinstance(outcome, StaleCorrection):
        values = _form_values(outcome.merged, outcome.latest)
        return _render_form(request, values, outcome.latest, status=409, was_changed=True)
    if isinstance(outcome, FailedCorrection):
        return _render_failure(request, form, outcome.latest, outcome.error)
    return _redirect_to(outcome)


def _render_form(
    request: Request, typed: Mapping[str, str], note: Memory | None = None, status: int = 200, **notices: Any
) -> Response:
    """Render the form with the values `typed`. It corrects `note` if there is one, and adds a note otherwise."""
    typed = dict(typed) | {"project": typed.get("project") or caller_of(request).project}
    projects = sorted({*known_projects(request), caller_of(request).project, typed["project"]})
    digest = text_digest(note) if note else None
    return render(request, "note_form", status, typed=typed, note=note, digest=digest, projects=projects, **notices)


def _render_failure(request: Request, typed: Mapping[str, str], note: Memory | None, error: Exception) -> Response:
    return _render_form(request, typed, note, 400 if isinstance(error, BadInput) else 409, error=describe(error))


def _typed_fields(form: QueryParams) -> EditedFields:
    keywords = form["keywords"].split(",") if "keywords" in form else None
    return EditedFields(form.get("content", ""), form.get("subject"), keywords, form.get("applies_to"))


def _form_values(fields: EditedFields, note: Memory) -> dict[str, str]:
    """Return what the form that corrects `note` holds, by the names of its inputs."""
    return {
        "content": fields.content,
        "subject": fields.subject or "",
        "keywords": ", ".join(fields.keywords or ()),
        "applies_to": fields.applies_to or "",
        "project": "" if note.project == USER_FOLDER else note.project,
        "topic": note.topic or "",
    }


def _redirect_to(saved: Saved) -> Response:
    # The memory's page turns each of these into a notice.
    if saved.queued:
        outcome = "queued"
    elif saved.warnings:
        outcome = "over"
    else:
        outcome = "1"
    return RedirectResponse(address("memories", saved.id, saved=outcome), 303)


ROUTES = [
    Route("/notes", with_form(add_note), methods=["POST"]),
    Route("/notes/new", new_note_page),
    Route("/correct/{id:path}", correction_page),
    Route("/correct/{id:path}", with_form(submit_correction), methods=["POST"]),
]
