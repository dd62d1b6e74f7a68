"""Remembers the projects that opted out, because the file that says so goes when its folder is renamed or deleted.

Each is a small file in the store and not a row, so that any process can write one, and so that it outlasts the
repair of a damaged database, which reads every transcript again.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from logs.durable import write_durably
from logs.errors import BadInput
from logs.folder_identity import folder_identity
from logs.in_use import remove_file, when_free
from logs.memory import derived_id
from logs.project_identity import on_disk
from logs.settings import PROJECT_FILE, Settings, record_setting, why_excluded
from logs.spelling import is_within
from logs.store import Store


class OptOut(Struct, frozen=True):
    folder: str
    """The project's folder, or one of its worktrees."""
    project: str
    identity: str
    """Of the project's folder, or "" if that was already gone."""
    had_repository: bool = False
    remote: str = ""
    """A digest of the project's remote, by which a worktree is recognised that is gone before it is first seen."""

    def covers(self, folder: str) -> bool:
        return is_within(folder, self.folder)

    def is_withdrawn(self) -> bool:
        """Tell whether the folder that opted out no longer does, or a new one in its place asks to be recorded."""
        try:
            setting = record_setting(self.project)
        except BadInput:
            return False
        # A folder that is being deleted or emptied loses its file too, and that is no decision to be recorded.
        is_intact = self._is_same_folder() and _has_repository(self.project) >= self.had_repository
        return setting is True or (setting is None and is_intact)

    def is_current(self) -> bool:
        """Tell whether the file that opted out is still in its folder, which then decides alone."""
        return (
            self._is_same_folder() and os.path.isdir(self.folder) and os.path.isfile(Path(self.project, PROJECT_FILE))
        )

    def _is_same_folder(self) -> bool:
        return bool(self.identity) and self.identity == folder_identity(self.project)


def why_not_recorded(store: Store, settings: Settings, folder: str, known: list[OptOut] | None = None) -> str | None:
    """Return the reason why a project is left out, if it is. Raises if the project's file cannot be read.

    `known` is the result of `remembered`, for a caller that asks about many folders.
    """
    if reason := why_excluded(settings, folder):
        return reason
    if record_setting(folder) is False:
        return f'its {PROJECT_FILE} says "record": false'
    if opt_out := outliving(store, folder, known):
        return (
            f"{opt_out.project} opted out before that folder was moved, deleted or replaced; "
            f'{{"record": true}} in its {PROJECT_FILE} ends that'
        )
    return None


def outliving(store: Store, folder: str, known: list[OptOut] | None = None) -> OptOut | None:
    """Return the opt-out that still holds for a folder though its own project file is out of reach, if any."""
    covering = (opt_out for opt_out in (remembered(store) if known is None else known) if opt_out.covers(folder))
    return next((found for found in covering if not found.is_current() and not found.is_withdrawn()), None)


def remembered(store: Store) -> list[OptOut]:
    found = []
    for path in store.opt_outs.glob("*.json"):
        try:
            found.append(msgspec.json.decode(when_free(path.read_bytes), type=OptOut))
        except FileNotFoundError:
            continue
        except msgspec.DecodeError as error:
            raise BadInput(f"{path} is damaged: delete it to end the opt-out that it recorded") from error
    return found


def remember(store: Store, project: str, folder: str) -> None:
    """Record the project's opt-out, if it has one, for the project and for a working folder outside it."""
    # A file that cannot be read may be trying to opt out.
    with suppress(BadInput):
        if record_setting(project) is not False:
            return
    for covered in {project, project if is_within(folder, project) else folder}:
        _write(
            store,
            OptOut(covered, project, folder_identity(project), _has_repository(project), on_disk(project).identity),
        )


def assume_for_missing(store: Store, projects: Iterable[str]) -> None:
    """Record an opt-out for each of these projects whose folder is gone."""
    for project in projects:
        if not os.path.isdir(project):
            _write(store, OptOut(project, project, ""))


def review(store: Store) -> None:
    """Drop the opt-outs that were withdrawn, and renew those that a new folder at the same path repeats."""
    for opt_out in remembered(store):
        if opt_out.is_withdrawn():
            remove_file(_path(store, opt_out))
        else:
            remember(store, opt_out.project, opt_out.folder)


def _write(store: Store, opt_out: OptOut) -> None:
    path, data = _path(store, opt_out), msgspec.json.encode(opt_out)
    if not path.exists() or path.read_bytes() != data:
        store.opt_outs.mkdir(mode=0o700, exist_ok=True)
        write_durably(path, data)


def _path(store: Store, opt_out: OptOut) -> Path:
    return store.opt_outs / f"{derived_id(opt_out.folder)}.json"


def _has_repository(project: str) -> bool:
    return os.path.exists(os.path.join(project, ".git"))
