"""Adding and correcting notes. Whatever goes wrong, the form comes back with everything that was typed."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from logs.errors import BadInput, Conflict, RecallError, describe
from logs.memory import Memory
from recall.service.caller import Caller
from recall.service.history import get_successor, get_version
from recall.service.notes import Author, NoteArguments, save_note
from recall.viewer.note_fields import fields_of, merge_edits, text_digest
from recall.viewer.params import caller_of, project_param, with_form
from recall.viewer.templates import address, known_projects, render


def new_note_page(request: Request) -> Response:
    return _render_form(request, {"project": project_param(request) or caller_of(request).project})


def add_note(request: Request, form: QueryParams) -> Response:
    caller = caller_of(request)
    try:
        project = caller.scope(form.get("project")) or caller.project
        return _save(Caller(caller.store, project), _arguments(form, topic=form.get("topic") or None))
    except (RecallError, OSError) as error:
        return _render_failure(request, form, None, error)


def correction_page(request: Request) -> Response:
    caller = caller_of(request)
    try:
        seen = get_version(caller, request.path_params["id"])
    except BadInput as error:
        # The browser may hold a draft for this address.
        return _render_form(request, {}, status=404, gone=str(error))
    latest = _note_to_correct(caller, seen)
    return _render_form(request, fields_of(latest), latest)


def correct_note(request: Request, form: QueryParams) -> Response:
    """Save a correction, unless the note has changed since the form was shown."""
    caller = caller_of(request)
    try:
        seen = get_version(caller, request.path_params["id"])
    except BadInput as error:
        return _render_form(request, form, status=404, gone=str(error))
    latest = _note_to_correct(caller, seen)
    if latest.id == seen.id and form.get("digest") in (None, text_digest(latest)):
        arguments = _arguments(form, topic=latest.topic, supersedes=[latest.id], confidence=latest.confidence)
        if latest.topic and latest.state == "current":
            arguments.expected_version = latest.version
        try:
            return _save(Caller(caller.store, latest.project), arguments)
        except Conflict:
            latest = get_successor(caller, seen)
        except (RecallError, OSError) as error:
            return _render_failure(request, form, latest, error)
    return _render_form(request, merge_edits(form, seen, latest), latest, status=409, was_changed=True)


def _note_to_correct(caller: Caller, seen: Memory) -> Memory:
    if seen.kind != "note":
        raise BadInput(f"only notes can be corrected, and this {seen.kind} can only be forgotten")
    return get_successor(caller, seen)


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


def _arguments(form: QueryParams, **more: Any) -> NoteArguments:
    return NoteArguments(
        subject=form.get("subject", ""),
        content=form.get("content", ""),
        keywords=form.get("keywords", "").split(","),
        applies_to=form.get("applies_to", "").strip() or "global",
        **more,
    )


def _save(caller: Caller, arguments: NoteArguments) -> Response:
    saved = save_note(caller, arguments, Author("viewer"))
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
    Route("/correct/{id:path}", with_form(correct_note), methods=["POST"]),
]
