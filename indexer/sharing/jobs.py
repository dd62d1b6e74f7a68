"""The leader's part of sharing: the job that syncs every trusted folder, and the requests that add and remove one."""

import threading
from collections.abc import Sequence
from functools import cache
from sqlite3 import Connection
from typing import TYPE_CHECKING

from indexer.exchange import lineage
from indexer.privacy.forget import await_erasure
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from indexer.sharing import pull, tables
from indexer.sharing.requests import TrustFolder, UntrustFolders
from indexer.sharing.tables import SharedFolder
from logs.db import memory_log, problems, project_folders, shared_notes, tombstones
from logs.db.connection import snapshot
from logs.errors import BadInput
from logs.inbox.requests import AwaitErasure, Result
from logs.memory import Memory
from logs.problem import Problem
from logs.project_identity import on_disk

if TYPE_CHECKING:
    from indexer.sharing.sync import FolderSync

_MAX_FAILURES_LISTED = 1000
_MAX_SYNC_ATTEMPTS = 30


class SharingJob:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._syncs: dict[SharedFolder, FolderSync] = {}
        self._reported: dict[str, Problem | None] = {}
        self._lock = threading.Lock()
        self._has_no_folders = False
        """Saves a query at every step. Only `TrustFolder` adds a folder, and `sync_now` then resets this."""

    def step(self) -> bool:
        """Sync every trusted folder once. Return False, as no work is left for another step."""
        if self._has_no_folders:
            return False
        # A request that holds the lock is doing this work, and may take long over a large folder.
        with self._leader.watchdog.waiting():
            self._lock.acquire()
        try:
            self._sync_all()
        finally:
            self._lock.release()
        return False

    def sync_now(self, request: TrustFolder) -> Result:
        """Read every file of one folder, and return the counts and the failures."""
        with self._lock:
            folders, last_seq, _ = self._read_state()
            self._has_no_folders = not folders
            folder = next((f for f in folders if (f.path, f.project) == (request.path, request.project)), None)
            if folder is None:
                return {"error": f"{request.path} is no longer trusted"}
            sync = self._syncs[folder] = self._new_sync(folder, read_all=True)
            for _ in range(_MAX_SYNC_ATTEMPTS):
                sync.step(last_seq, has_pending_forgets=True, write_missing=request.write_missing)
                if sync.failures is not None:
                    self._report_unread_files(sync)
                    listed = list(sync.failures.items())[:_MAX_FAILURES_LISTED]
                    return {"counts": sync.counts, "failures": listed, "failed": len(sync.failures)}
            return {"error": f"the files in {request.path} keep changing, and will be read once they stop"}

    def _sync_all(self) -> None:
        folders, last_seq, with_pending_forgets = self._read_state()
        self._has_no_folders = not folders
        if self._syncs.keys() != set(folders):
            self._reported.clear()
        self._syncs = {folder: self._syncs.get(folder) or self._new_sync(folder) for folder in folders}
        for folder, sync in self._syncs.items():
            problem = None
            try:
                sync.step(last_seq, has_pending_forgets=folder.project in with_pending_forgets)
            except (BadInput, OSError) as error:
                problem = Problem(f"cannot keep {folder.path} in step: {error}", "mend it, or run `share --stop`")
            self._report(_sync_problem_key(folder), problem)
            self._report_unread_files(sync)

    def _read_state(self) -> tuple[list[SharedFolder], int, set[str]]:
        """Return the trusted folders, the newest memory's `seq`, and the projects with pending forget files."""
        with snapshot(self._leader.store) as db:
            return tables.trusted_folders(db), memory_log.last_seq(db), tables.projects_with_pending_forget_files(db)

    def _new_sync(self, folder: SharedFolder, *, read_all: bool = False) -> "FolderSync":
        # Imported here, so that the leader of a store with no shared folder never loads YAML.
        from indexer.sharing.sync import FolderSync

        return FolderSync(self._leader, folder, read_all=read_all)

    def _report_unread_files(self, sync: "FolderSync") -> None:
        if sync.failures is None:
            return
        # This names no file: the names come from the repository, and `status` is read by agents.
        problem = Problem(
            f"{len(sync.failures):,} of the files or lines in {sync.folder.path} were not read",
            "`local-recall import` there names each, with the cause",
        )
        self._report(_files_problem_key(sync.folder), problem if sync.failures else None)

    def _report(self, key: str, problem: Problem | None) -> None:
        if key not in self._reported or self._reported[key] != problem:
            self._leader.report(key, problem)
            self._reported[key] = problem


@cache
def _job_of(leader: LeaderContext) -> SharingJob:
    """Return the one job that a leader's lane and its requests both use."""
    return SharingJob(leader)


def trust_folder(leader: LeaderContext, db: Connection, request: TrustFolder) -> Result:
    project_folders.observe(db, on_disk(request.project), leader.redactor().text)
    tables.trust(db, request.project, request.path)
    if request.shares is not None:
        tables.set_sharing(db, request.project, request.path, shares=request.shares)
    if request.shares:
        pull.attach_detached_versions(db, request.project)
    return {}


def _sync_trusted_folder(leader: LeaderContext, request: TrustFolder) -> Result:
    result = _job_of(leader).sync_now(request)
    await_erasure(leader, AwaitErasure())
    return result


def _untrust_folders(leader: LeaderContext, db: Connection, request: UntrustFolders) -> Result:
    for folder in tables.trusted_folders(db, request.project):
        problems.report(db, _sync_problem_key(folder), None)
        problems.report(db, _files_problem_key(folder), None)
    tables.untrust_all(db, request.project)
    return {}


def _on_erase(leader: LeaderContext, db: Connection, erased: Sequence[Memory]) -> None:
    """Mark forgotten shared notes. Only in a project that shares does each need a forget file too."""
    sharing_projects = tables.sharing_projects(db)
    for memory in erased:
        name = shared_notes.shared_name(db, memory.project, memory.id)
        if name and tombstones.was_forgotten_on_purpose(db, memory.id):
            supersedes = _names_retired_by(db, memory) if memory.project in sharing_projects else None
            tables.mark_forgotten(db, memory.project, name, supersedes)


def _names_retired_by(db: Connection, memory: Memory) -> list[str]:
    """Return the names of the shared notes that a memory corrected or replaced."""
    parents = filter(None, (memory_log.get(db, key) for key in memory.parents))
    retired = (parent for parent in parents if lineage.retires(memory, parent))
    return [name for parent in retired if (name := shared_notes.shared_name(db, memory.project, parent.id))]


def _sync_problem_key(folder: SharedFolder) -> str:
    return f"folder trouble {folder.project} {folder.path}"


def _files_problem_key(folder: SharedFolder) -> str:
    return f"folder files {folder.project} {folder.path}"


FEATURE = Feature(
    handlers={TrustFolder: trust_folder, UntrustFolders: _untrust_folders},
    tasks={TrustFolder: _sync_trusted_folder},
    jobs=[PeriodicJob(lane_names.SHARED_FOLDERS, 2, lambda leader: _job_of(leader).step, catches_up=True)],
    on_erase=_on_erase,
)
