"""Lists projects and notes."""

import msgspec

from logs.memory import Memory
from recall.service.caller import Caller

_PREVIEW_BYTES = 1000


def list_projects(caller: Caller) -> list[str]:
    """Return the projects that have a session or a current note, sorted by path."""
    with caller.view() as view:
        return sorted(view.projects())


def list_notes(caller: Caller, project: str | None, limit: int, offset: int = 0) -> list[Memory]:
    """Return current notes, newest first. `project` is a path, `all`, or None for the caller's own.

    A long topic has only its newest additions. `get_memory` gives the rest.
    """
    scope = caller.resolve_project_to_read(project)
    with caller.view() as view:
        notes = (view.with_topic_text(note, _PREVIEW_BYTES) for note in view.page_of_notes(scope, limit, offset))
        return [msgspec.structs.replace(note, project=view.project_path(note.project)) for note in notes]
