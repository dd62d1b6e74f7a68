"""Finds the project that a name stands for, and words the message for a name that stands for none."""

import os
from pathlib import PurePath

from logs.db import project_folders
from logs.errors import BadInput
from logs.memory import USER_FOLDER
from logs.view import ReadView

_CHOICES_NAMED = 8


class UnknownProject(BadInput):
    """No project has the path or the name that was given."""


def known_folders(view: ReadView) -> set[str]:
    """Return the folders that the reader may see, and that have memories or belong to a project that has."""
    used = project_folders.with_memories(view.db).union(note.project for note in view.queued.notes) - {USER_FOLDER}
    return set(filter(view.may_see, used.union(*map(view.project_map.known_folders, used))))


def folders_named(view: ReadView, name: str) -> list[str]:
    """Return the known folders whose path or remote ends with a name, such as `shop` or `acme/shop`."""
    parts = PurePath(name.casefold()).parts

    def ends_with_name(path: str | None) -> bool:
        return bool(parts) and PurePath((path or "").casefold()).parts[-len(parts) :] == parts

    folders = sorted(known_folders(view))
    by_remote = (folder for folder in folders if ends_with_name(view.project_map.row(folder).remote))
    return list(filter(ends_with_name, folders)) or list(by_remote)


def project_named(view: ReadView, name: str) -> str | None:
    """Return the project that has a folder with this name, if any. Raises `BadInput` if several have."""
    projects = sorted(set(map(view.project_path, folders_named(view, name))))
    if len(projects) > 1:
        raise BadInput(f"several projects are called {name[:200]!r}: {listed(projects)}")
    return projects[0] if projects else None


def unknown_project(view: ReadView, name: str, *, takes_all: bool = True) -> str:
    """Return the message for a path or name that no project has. It lists those with the most similar names."""
    from difflib import SequenceMatcher

    wanted = os.path.basename(name.rstrip("/\\"))[:200].casefold()

    def likeness(project: str) -> float:
        return SequenceMatcher(None, wanted, os.path.basename(project).casefold()).ratio()

    projects = sorted(sorted(view.projects()), key=likeness, reverse=True)
    everything = ", or all" if takes_all and not view.confined_to else ""
    choices = f"The choices are {listed(projects)}{everything}" if projects else "No project has memories yet"
    return f"no project is at or called {name[:200]!r}. {choices}"


def listed(paths: list[str]) -> str:
    more = len(paths) - _CHOICES_NAMED
    return ", ".join(paths[:_CHOICES_NAMED]) + (f" and {more} more in `local-recall projects`" if more > 0 else "")
