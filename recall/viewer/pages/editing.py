"""Adding and correcting notes. Whatever goes wrong, the form comes back with everything that was typed."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from logs.db import topics
from logs.db.connection import snapshot
from logs.errors import BadInput, Conflict, RecallError, describe
from logs.memory import Memory
from recall.service.caller import Caller
from recall.service.notes import Author, NoteArguments, save_note
from recall.viewer.note_fields import fields_of, merged, text_digest
from recall.viewer.params import caller_of, project_asked, with_form
from recall.viewer.templates import address, known_projects, render


def new_page(request: Request) -> Response:
    return _form(request, {"project": project_asked(request) or caller_of(request).project})


def add(request: Request, form: QueryParams) -> Response:
    caller = caller_of(request)
    try:
        project = caller.scope(form.get("project")) or caller.project
        return _save(Caller(caller.store, project), _arguments(form, topic=form.get("topic") or None))
    except (RecallError, OSError) as error:
        return _refusal(request, form, None, error)


def correction_page(request: Request) -> Response:
    try:
        with caller_of(request).view() as view:
            named = view.find(request.path_params["id"])
    except BadInput as error:
        # The browser may hold a draft for this address.
        return _form(request, {}, status=404, gone=str(error))
    _, note = _as_seen_and_now(caller_of(request), named)
    return _form(request, fields_of(note), note)


def correct(request: Request, form: QueryParams) -> Response:
    caller = caller_of(request)
    try:
        with caller.view() as view:
            named = view.find(request.path_params["id"])
    except BadInput as error:
        return _form(request, form, status=404, gone=str(error))
    seen, note = _as_seen_and_now(caller, named)
    if note.id == seen.id and form.get("digest") in (None, text_digest(note)):
        arguments = _arguments(form, topic=note.topic, supersedes=[note.id], confidence=note.confidence)
        if note.topic and note.state == "current":
            arguments.expected_version = note.version
        try:
            return _save(Caller(caller.store, note.project), arguments)
        except Conflict:
            _, note = _as_seen_and_now(caller, named)
        except (RecallError, OSError) as error:
            return _refusal(request, form, note, error)
    return _form(request, merged(form, seen, note), note, status=409, was_changed=True)


def _form(
    request: Request, typed: Mapping[str, str], note: Memory | None = None, status: int = 200, **notices: Any
) -> Response:
    typed = dict(typed) | {"project": typed.get("project") or caller_of(request).project}
    projects = sorted({*known_projects(request), caller_of(request).project, typed["project"]})
    digest = note and text_digest(note)
    return render(request, "note_form", status, typed=typed, note=note, digest=digest, projects=projects, **notices)


def _refusal(request: Request, typed: Mapping[str, str], note: Memory | None, error: Exception) -> Response:
    return _form(request, typed, note, 400 if isinstance(error, BadInput) else 409, error=describe(error))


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
    outcome = "queued" if saved.queued else "over" if saved.warnings else "1"
    return RedirectResponse(address("memories", saved.id, saved=outcome), 303)


def _as_seen_and_now(caller: Caller, named: Memory) -> tuple[Memory, Memory]:
    """Returns a note as it was while current, and the note that stands in its place now, each with its whole text."""
    if named.kind != "note":
        raise BadInput(f"only notes can be corrected, and this {named.kind} can only be forgotten")
    pending, passed = caller.inbox.look(), {named.id}
    with snapshot(caller.store) as db:
        hidden, lookup = pending.hidden(db), pending.saves(db).lookup
        note = lookup(named.id) or named
        seen = topics.with_additions(db, note, hidden) if note.version else note
        while (successor := lookup(note.superseded_by)) and successor.id not in passed and successor.id not in hidden:
            passed.add((note := successor).id)
        return seen, topics.as_shown(db, note, hidden)


ROUTES = [
    Route("/notes", with_form(add), methods=["POST"]),
    Route("/notes/new", new_page),
    Route("/correct/{id:path}", correction_page),
    Route("/correct/{id:path}", with_form(correct), methods=["POST"]),
]
