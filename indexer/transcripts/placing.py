"""Places a transcript's events in a folder, also when the worktree in which they happened is gone.

A source tells what its client recorded by these labels:

- `remote`: the address of the repository in which the session began.
- `worktree` and `worktree_of`: a worktree's root, and a folder of the repository that it was made from.
"""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection

from indexer.transcripts import roots
from indexer.transcripts.sources import SOURCES
from logs.db import memory_log, project_folders
from logs.db.connection import snapshot
from logs.memory import Memory
from logs.privacy import opt_outs
from logs.privacy.policy import Policy
from logs.project_identity import FolderMerge, on_disk, unmerged
from logs.projects import project_of, real_path
from logs.remotes import normalized_remote
from logs.spelling import is_within, local_form
from logs.store import Store

Placements = dict[tuple[str, str, str | None, str | None, str | None], tuple[str, str | None]]
"""What `Placer.place` answered, by the working folder and the labels that it was given."""


class Clones:
    """Finds the folders on this machine that have a remote. One leader keeps one, since looking takes a while."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def left_out(self, folder: str, remote: str, policy: Policy) -> str | None:
        """Return a clone that is not recorded, and of which a folder that is gone may have been a worktree."""
        with snapshot(self._store) as db:
            known = project_folders.all_folders(db)
        if folder in known and known[folder].inode:
            # It was seen while it was a repository of its own, so its own settings decide.
            return None
        identity = unmerged(folder, remote).identity
        clones = [row.path for row in known.values() if row.own_identity == identity and row.inode]
        clones += [found.project for found in opt_outs.remembered(self._store) if found.remote == identity]
        clones += self._launched_in.get(identity, [])
        clones += [path for path in _excluded_folders(policy) if on_disk(path).identity == identity]
        return next((clone for clone in clones if not policy.records(clone)), None)

    @cached_property
    def _launched_in(self) -> dict[str, list[str]]:
        """The folders in which any session began, by identity. Their transcripts may not have been read yet."""
        folders = set()
        for root in roots.registered(self._store):
            for transcript in roots.transcripts(root):
                # A transcript that cannot be read is reported when its own turn comes.
                with suppress(OSError):
                    folders.add(SOURCES[root.client].launch_folder(transcript))
        by_identity: dict[str, list[str]] = {}
        for project in {project_of(folder) for folder in folders if folder}:
            by_identity.setdefault(on_disk(project).identity, []).append(project)
        return by_identity


class Placer:
    """Places the events of one slice, and then records their folders."""

    def __init__(self, policy: Policy, clones: Clones) -> None:
        self._policy, self._clones = policy, clones
        self.placements: Placements = {}
        self._remotes: dict[str, str | None] = {}
        self._worktrees: dict[str, str] = {}

    def place(self, cwd: str, labels: Mapping[str, str]) -> tuple[str, str | None]:
        """Return the folder to store an event under, and the folder that keeps it from being recorded, if any."""
        label = labels.get
        facts = cwd, label("launched_in") or cwd, label("remote"), label("worktree"), label("worktree_of")
        if not (placement := self.placements.get(facts)):
            placement = self.placements[facts] = self._place(*facts)
        return placement

    def agrees_with(self, placements: Placements) -> bool:
        """Tell whether events that were placed earlier, or by another process, would be placed the same now."""
        return all(self._place(*facts) == placement for facts, placement in placements.items())

    def record(self, db: Connection, memories: Sequence[Memory]) -> None:
        """Record what is known of the folders of memories that are about to be stored."""
        folders: set[str] = set()
        for memory in memories:
            # A forgotten project's path must not come back when its transcripts are read again.
            if memory.project not in folders and not memory_log.is_forgotten(db, memory.id):
                folders.add(memory.project)
        for folder in folders:
            found = on_disk(folder)
            if (remote := self._remotes.get(folder)) and not found.remote:
                known = project_folders.get(db, folder)
                found = found if known and known.remote else unmerged(folder, remote)
            project_folders.observe(db, found, self._policy.redactor.text)
        for worktree, main in self._worktrees.items():
            # An earlier release stored a worktree that was gone as a project of its own.
            if main in folders and memory_log.has_project(db, worktree):
                project_folders.add_merge(db, FolderMerge(worktree, main))

    def _place(
        self, cwd: str, launched_in: str, address: str | None, worktree: str | None, worktree_of: str | None
    ) -> tuple[str, str | None]:
        cwd, launched_in, worktree = local_form(cwd), local_form(launched_in), worktree and local_form(worktree)
        if worktree and worktree_of and is_within(cwd, worktree) and not _is_repository(worktree):
            main, left_out = self._policy.place(worktree_of, worktree_of)
            if real_path(worktree) != main:
                self._worktrees[real_path(worktree)] = main
            opt_out = opt_outs.outliving(self._policy.store, real_path(cwd))
            return main, left_out or (opt_out.folder if opt_out else None)
        folder, left_out = self._policy.place(cwd, launched_in)
        remote = address and normalized_remote(address)
        if remote and not left_out and is_within(cwd, launched_in):
            if not _is_repository(folder):
                self._remotes[folder] = remote
            elif os.path.isdir(launched_in) or on_disk(folder).remote == remote:
                return folder, None
            elif "worktrees" in Path(launched_in).parts:
                # The repository around it is another one, such as that of the dotfiles in a home folder.
                folder = real_path(launched_in)
                self._remotes[folder] = remote
            left_out = self._clones.left_out(real_path(launched_in), remote, self._policy)
        return folder, left_out


def _is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _excluded_folders(policy: Policy) -> Iterator[str]:
    """Yield the folders that `exclude` names by their whole path, and those directly below them."""
    for pattern in map(local_form, map(os.path.expanduser, policy.settings.exclude)):
        if os.path.isabs(pattern):
            yield from map(real_path, (*glob.glob(pattern), *glob.glob(os.path.join(pattern, "*", ""))))
