"""The projects as one reader sees them: the folders of each, and the path that stands for it in replies."""

import os
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from sqlite3 import Connection

from logs.db import project_folders
from logs.memory import USER_FOLDER
from logs.project_identity import (
    FolderMerge,
    ProjectFolder,
    changed_rows,
    grouped,
    is_gone,
    is_replaced,
    on_disk,
    unmerged,
    without_suffix,
)


class ProjectMap:
    def __init__(
        self,
        db: Connection,
        own_folder: str = "",
        is_recorded: Callable[[str], bool] | None = None,
        queued: Sequence[ProjectFolder] = (),
    ) -> None:
        """A folder for which `is_recorded` is false is a project of its own. Without that function, every folder is.

        `queued` has the folders of the notes in the inbox, which the database may not know yet.
        """
        self._db, self._own_folder, self._queued = db, own_folder, queued
        self._is_recorded = cache(lambda folder: bool(is_recorded and is_recorded(without_suffix(folder))))
        self._looked_at: set[str] = set()
        self._joined: dict[str, list[str]] = {}
        self._members: dict[str, list[str]] = {}
        self._paths: dict[str, str] = {}

    def folders(self, folder: str) -> list[str]:
        """Return the folders of the project that a folder belongs to, that folder first."""
        self._look_at(folder)
        return self.known_folders(folder)

    def known_folders(self, folder: str) -> list[str]:
        """Return the same as `folders`, but by what is recorded of that folder, without a look at the disk."""
        self._look_at(self._own_folder)
        return [folder, *(other for other in self._members_with(folder) if other != folder)]

    def others_joined(self, folder: str) -> list[str]:
        """Return the other folders that a remote, a rename or a merge joins to one, even if an opt-out parts them."""
        self._look_at(folder)
        identity = self.row(folder).identity
        return sorted(row.path for row in self._rows.values() if row.identity == identity and row.path != folder)

    def confined_folders(self, folder: str) -> list[str]:
        """Return what an agent that is confined to a folder may read.

        That is the folder under each name that it has had, and what the user merged into it for confined agents.
        A remote does not count, because the agent can change it.
        """
        members, reached = self.folders(folder), [folder]
        for path in reached:
            inode = self.row(path).inode
            merged = {merge.old for merge in self._merges if merge.new == path and merge.for_confined}
            same = (other for other in members if other in merged or (inode and self.row(other).inode == inode))
            reached += [other for other in same if other not in reached]
        return reached

    def path_of(self, folder: str) -> str:
        """Return the path that stands for a folder's project.

        That is the reader's own folder if it belongs. Otherwise it is one that exists, and was not merged into another.
        """
        if folder in (self._own_folder, USER_FOLDER):
            return self._own_folder or folder
        self._look_at(self._own_folder)
        if folder not in self._paths:
            members = self._members_with(folder)
            path = self._own_folder if self._own_folder in members else min(members, key=self._preference)
            self._paths.update(dict.fromkeys(members, path))
        return self._paths[folder]

    def row(self, folder: str) -> ProjectFolder:
        """Return what is known of a folder."""
        return self._rows.get(folder) or unmerged(folder)

    @cached_property
    def _merges(self) -> list[FolderMerge]:
        return project_folders.merges(self._db)

    @cached_property
    def _rows(self) -> dict[str, ProjectFolder]:
        rows = project_folders.all_folders(self._db)
        new = {folder.path: folder for folder in self._queued if folder.path not in rows}
        for folder in new.values():
            rows |= {row.path: row for row in changed_rows(rows, folder)}
        return grouped(rows.values(), self._merges) if new else rows

    def _members_with(self, folder: str) -> list[str]:
        if not self._joined:
            for row in self._rows.values():
                self._joined.setdefault(row.identity, []).append(row.path)
        identity = self.row(folder).identity
        if identity not in self._members:
            joined = self._joined.get(identity, [])
            self._members[identity] = sorted(filter(self._is_recorded, joined)) if len(joined) > 1 else joined
        return self._members[identity] if folder in self._members[identity] else [folder]

    def _preference(self, folder: str) -> tuple[bool, bool, int, str]:
        return is_gone(folder), any(merge.old == folder for merge in self._merges), len(folder), folder

    def _look_at(self, folder: str) -> None:
        """Take a folder's identity from the disk, so that a new clone has its history before any leader runs."""
        if folder in self._looked_at or not os.path.isabs(folder):
            return
        self._looked_at.add(folder)
        found = on_disk(folder)
        if is_replaced(self._rows, found):
            # Until the leader has moved the earlier repository's history away, the folder joins neither project.
            self._merges = [merge for merge in self._merges if folder not in (merge.old, merge.new)]
            rows = [found._replace(is_split=True)]
        elif not (rows := changed_rows(self._rows, found)):
            return
        self._rows = grouped((self._rows | {row.path: row for row in rows}).values(), self._merges)
        self._joined.clear()
        self._members.clear()
        self._paths.clear()
