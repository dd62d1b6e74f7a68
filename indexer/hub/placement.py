"""Decides which projects are replicated, and which folder here takes the records of a project at the hub."""

import os
from collections import defaultdict
from functools import cache, cached_property
from sqlite3 import Connection

from indexer.hub.rows import digest
from logs.db import project_folders
from logs.db.hub import link
from logs.db.hub.link import PERSONAL, HubLink
from logs.errors import BadInput
from logs.memory import USER_FOLDER, derived_id
from logs.privacy.policy import Policy
from logs.project_identity import ProjectFolder, on_disk, without_suffix

_MAX_PATH_CHARS = 4096


class Placement:
    """Answers for one snapshot or transaction, by the opt-outs as they stand."""

    def __init__(self, db: Connection, joined: HubLink, policy: Policy) -> None:
        self._db, self._policy = db, policy
        self.key_of = cache(lambda folder: link.key_of_folder(db, folder))
        self._chosen = None if joined.projects is None else {PERSONAL, *map(self.key_of, joined.projects)}
        self.redacted = policy.label
        self.why_not_sent = cache(self._why_not_sent)
        self.folder_for = cache(self._folder_for)

    def refresh(self) -> None:
        """Look at the folders again. Erasing a project's last memory takes away what was known of them."""
        self.__dict__.pop("_folders", None)
        self.key_of.cache_clear()
        self.folder_for.cache_clear()

    def _why_not_sent(self, folder: str) -> str | None:
        if not self._is_chosen(self.key_of(folder)):
            return "it is not among the projects that `hub join` named"
        return self._why_not_recorded(folder)

    def folders_of(self, project: str) -> list[str]:
        """Return the recorded folders of the project with this key, those that exist first."""
        if project == PERSONAL:
            return [USER_FOLDER]
        recorded = (folder for folder in self._folders[project] if not self._why_not_recorded(folder))
        return sorted(recorded, key=lambda folder: (not os.path.isdir(folder), len(folder), folder))

    def conditions(self, project: str) -> str:
        """Return a value for all that decides which of a project's records are stored, or "" if none are."""
        known, recorded = self._folders[project], self.folders_of(project)
        if not self._is_chosen(project) or (known and not recorded):
            return ""
        settings = self._policy.settings
        depends_on_folder = bool(settings.exclude or settings.include)
        return str(digest(settings.exclude, settings.include, settings.keep_days, depends_on_folder and bool(recorded)))

    def _folder_for(self, project: str, path: str, *, is_own: bool) -> str | None:
        """Return the folder for a memory that another machine recorded at `path`, or None if it is left out."""
        if not self.conditions(project):
            return None
        if folders := self.folders_of(project):
            return path if is_own and path in folders else folders[0]
        path = without_suffix(path)
        if not path or "\0" in path or len(path) > _MAX_PATH_CHARS or path == USER_FOLDER:
            raise BadInput("its project's folder is not a path")
        if self._why_not_recorded(path):
            return None
        found = project_folders.get(self._db, path) or on_disk(path)
        if link.key_of_identity(found.identity) != project:
            # Under the bare path, whatever the user later keeps there would count as this project, and be shared.
            found = ProjectFolder(f"{path} ({derived_id(project)[:8]})", project, project)
        project_folders.save(self._db, [found])
        self._folders[project].append(found.path)
        return found.path

    def _is_chosen(self, project: str) -> bool:
        return self._chosen is None or project in self._chosen

    def _why_not_recorded(self, folder: str) -> str | None:
        return None if folder == USER_FOLDER else self._policy.why_not_recorded(without_suffix(folder))

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        """The known folders by project key. A folder that was merged here also answers to the key that it had."""
        rows = project_folders.all_folders(self._db)
        unlisted = (on_disk(path) for path in project_folders.with_memories(self._db) - rows.keys())
        found = defaultdict(list)
        for row in (*rows.values(), *unlisted):
            for key in {link.key_of_identity(row.identity), link.key_of_identity(row.own_identity)}:
                if not row.is_split or key == link.key_of_identity(row.identity):
                    found[key].append(row.path)
        return found
