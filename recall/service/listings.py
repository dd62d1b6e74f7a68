"""Lists projects and notes."""

from logs.memory import Memory
from recall.service.caller import Caller

_PREVIEW_BYTES = 1000


def list_projects(caller: Caller) -> list[str]:
    """Return the projects that have a session or a current note, sorted by path."""
    with caller.view() as view:
        return sorted(view.projects())


def list_notes(caller: Caller, project: str | None, limit: int, offset: int = 0) -> list[Memory]:
    """Return the current notes of a project, or of all projects for None, newest first.

    A long topic has only its newest additions. `get_memory` gives the rest.
    """
    with caller.view() as view:
        return [view.with_topic_text(note, _PREVIEW_BYTES) for note in view.page_of_notes(project, limit, offset)]
