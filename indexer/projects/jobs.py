"""The leader's handlers for merging and splitting, and the job that notes each folder's remote while it exists."""

import os
from collections.abc import Sequence
from functools import partial
from sqlite3 import Connection

from indexer.projects.requests import AdoptFolders, MergeProjects, SplitFolder
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs.db import memory_log, project_folders
from logs.db.connection import snapshot
from logs.inbox.requests import Result
from logs.memory import Memory
from logs.project_identity import FolderMerge, ProjectFolder, changed_rows, on_disk

_SECONDS_BETWEEN_LOOKS = 60


def _merge(leader: LeaderContext, db: Connection, request: MergeProjects) -> Result:
    _observe(leader, db, [*request.old, request.new])
    for old in request.old:
        project_folders.add_merge(db, FolderMerge(old, request.new, request.for_confined))
    return {}


def _split(leader: LeaderContext, db: Connection, request: SplitFolder) -> Result:
    # Seeing both would move a renamed folder's notes to its new name, and they are to stay where they are.
    found = [on_disk(path) for path in (request.project, request.path)]
    for folder in found:
        project_folders.observe(db, folder, leader.redactor().text, follow_rename=False)
    project_folders.split(db, request.path)
    return {}


def _adopt(leader: LeaderContext, db: Connection, request: AdoptFolders) -> Result:
    stored = {path: identity for path, identity in request.identities.items() if memory_log.has_project(db, path)}
    here = [path for path in request.identities if os.path.isdir(path) or project_folders.get(db, path)]
    _observe(leader, db, [path for path in here if path in stored])
    local = {request.identities[path]: project_folders.identity_of(db, path) for path in here}
    absent = ((path, local.get(identity, identity)) for path, identity in stored.items() if path not in here)
    project_folders.save(db, [ProjectFolder(path, identity, identity) for path, identity in absent])
    return {}


def _look_at_folders(leader: LeaderContext) -> bool:
    with snapshot(leader.store) as db:
        known = project_folders.all_folders(db)
        folders = project_folders.with_memories(db).union(known)
    changed = [path for path in sorted(folders) if os.path.isdir(path) and changed_rows(known, on_disk(path))]
    if changed := list(filter(leader.policy().records, changed)):
        with leader.db.transaction() as db:
            # One may have been forgotten meanwhile.
            _observe(leader, db, [p for p in changed if project_folders.get(db, p) or memory_log.has_project(db, p)])
    return False


def _observe(leader: LeaderContext, db: Connection, paths: Sequence[str]) -> None:
    for path in paths:
        project_folders.observe(db, on_disk(path), leader.redactor().text)


def _after_erasure(leader: LeaderContext, db: Connection, gone: Sequence[Memory]) -> None:
    """Erase the path and the remote of a folder that has no memory left, unless it holds its project together."""
    for folder in {memory.project for memory in gone}:
        if memory_log.has_project(db, folder) or not (row := project_folders.get(db, folder)):
            continue
        members = [other.path for other in project_folders.all_folders(db).values() if other.identity == row.identity]
        if not any(memory_log.has_project(db, path) for path in members):
            for path in members:
                project_folders.remove(db, path)
        elif not os.path.isdir(folder):
            project_folders.remove(db, folder)


def _scrub(leader: LeaderContext, db: Connection) -> None:
    rows = project_folders.all_folders(db).values()
    project_folders.save(db, [row._replace(remote=leader.redactor().text(row.remote)) for row in rows if row.remote])


FEATURE = Feature(
    handlers={MergeProjects: _merge, SplitFolder: _split, AdoptFolders: _adopt},
    jobs=[PeriodicJob("folders", _SECONDS_BETWEEN_LOOKS, lambda leader: partial(_look_at_folders, leader), True)],
    on_erase=_after_erasure,
    on_scrub=_scrub,
)
