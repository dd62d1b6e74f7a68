"""Listing, adding and correcting notes, and the lines that memory files lost."""

import shlex
from collections.abc import Mapping
from typing import Any

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from logs.database import snapshot
from logs.db import topics
from logs.errors import BadInput, RecallError
from logs.memory import Memory, subject_of
from logs.projects import project_of
from recall import reading
from recall.caller import Caller
from recall.lost import lost_entries
from recall.service.notes import Author, NoteArguments, save_note
from recall.viewer import listings
from recall.viewer.asking import caller_of, number_asked, or_not_found, project_asked, with_form
from recall.viewer.rendering import address, render

_LISTED = 40


def notes_page(request: Request) -> Response:
    caller, project, page = caller_of(request), project_asked(request), number_asked(request, "page", 1)
    return _list(request, "notes", listings.notes(caller, project, _LISTED + 1, (page - 1) * _LISTED), page)


def lost_page(request: Request) -> Response:
    caller, page = caller_of(request), number_asked(request, "page", 1)
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        hidden = pending.hidden(db)
        lost = [note for note in lost_entries(db, project_asked(request)) if note.id not in hidden]
    return _list(request, "lost", lost[(page - 1) * _LISTED :], page, restore_command=_restore_command)


def _restore_command(project: str, lost: list[Memory]) -> str:
    """Returns a command that works in any folder, since the project's own may be gone."""
    # The path of a repository that was deleted from within another one now means the outer one.
    chosen = ["--project", project] if project_of(project) == project else [note.id for note in lost]
    return shlex.join(["local-recall", "lost", "--restore", *chosen])


def new_page(request: Request) -> Response:
    return _form(request, {"project": project_asked(request) or caller_of(request).project})


def add(request: Request, form: QueryParams) -> Response:
    caller = caller_of(request)
    typed = dict(form) | {"project": caller.scope(form.get("project")) or caller.project}
    try:
        return _save(Caller(caller.store, typed["project"]), _arguments(form, topic=form.get("topic") or None))
    except RecallError as error:
        return _form(request, typed, error=error)


def correction_page(request: Request) -> Response:
    note = _latest(caller_of(request), _note_named(request))
    # A subject that only repeats the first line must follow the correction, or it would keep the mistake.
    subject = "" if note.subject == subject_of(note.content) else note.subject
    shown = {"subject": subject, "content": note.content, "applies_to": note.applies_to}
    return _form(request, shown | {"keywords": ", ".join(note.keywords)}, note)


def correct(request: Request, form: QueryParams) -> Response:
    caller, seen = caller_of(request), _note_named(request)
    note = _latest(caller, seen)
    if note.id != seen.id:
        return _form(request, form, note, was_changed=True)
    arguments = _arguments(form, topic=note.topic, supersedes=[note.id], confidence=note.confidence)
    if note.topic and note.state == "current":
        arguments.expected_version = note.version
    try:
        return _save(Caller(caller.store, note.project), arguments)
    except RecallError as error:
        return _form(request, form, note, error=error)


def _list(request: Request, template: str, notes: list[Memory], page: int, **values: Any) -> Response:
    project = project_asked(request)
    values |= {"page": page, "has_more": len(notes) > _LISTED, "notes": notes[:_LISTED], "project": project}
    return render(request, template, projects=listings.projects(caller_of(request), project), **values)


def _form(
    request: Request,
    typed: Mapping[str, str],
    note: Memory | None = None,
    *,
    error: RecallError | None = None,
    was_changed: bool = False,
) -> Response:
    """After a failure it holds everything that was typed."""
    caller = caller_of(request)
    status = 400 if isinstance(error, BadInput) else 409 if error or was_changed else 200
    values = {"typed": typed, "note": note, "error": error and str(error), "was_changed": was_changed}
    projects = listings.projects(caller, caller.project, typed.get("project"))
    return render(request, "note_form", status, projects=projects, **values)


def _arguments(form: QueryParams, **more: Any) -> NoteArguments:
    return NoteArguments(
        subject=form.get("subject", ""),
        content=form.get("content", ""),
        keywords=form.get("keywords", "").split(","),
        applies_to=form.get("applies_to", "").strip() or "global",
        **more,
    )


def _save(caller: Caller, arguments: NoteArguments) -> Response:
    return RedirectResponse(address("memories", save_note(caller, arguments, Author("viewer")).id, saved="1"), 303)


def _note_named(request: Request) -> Memory:
    with or_not_found():
        note = reading.find(caller_of(request), request.path_params["id"])
    if note.kind != "note":
        raise BadInput(f"only notes can be corrected, and this {note.kind} can only be forgotten")
    return note


def _latest(caller: Caller, note: Memory) -> Memory:
    """The note that stands in this one's place now."""
    pending, passed = caller.inbox.look(), {note.id}
    with snapshot(caller.store) as db:
        hidden, lookup = pending.hidden(db), pending.saves(db).lookup
        note = lookup(note.id) or note
        while (successor := lookup(note.superseded_by)) and successor.id not in passed:
            if successor.id in hidden:
                break
            passed.add((note := successor).id)
        return topics.as_shown(db, note, hidden)


ROUTES = [
    Route("/notes", notes_page),
    Route("/notes", with_form(add), methods=["POST"]),
    Route("/notes/new", new_page),
    Route("/correct/{id:path}", correction_page),
    Route("/correct/{id:path}", with_form(correct), methods=["POST"]),
    Route("/lost", lost_page),
]
