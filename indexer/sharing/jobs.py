"""The lane that keeps every trusted memory folder in step, and the requests that add and remove folders."""

import threading
from functools import cache
from sqlite3 import Connection
from typing import TYPE_CHECKING

from indexer.exchange.records import LeaveFolders, UseFolder
from indexer.privacy.forget import await_erasure
from indexer.runtime.feature import LeaderContext
from indexer.sharing import tables
from indexer.sharing.pull import Repository
from indexer.sharing.tables import Folder
from logs.db import memory_log, problems
from logs.db.connection import snapshot
from logs.db.problems import Problem
from logs.errors import BadInput
from logs.inbox.requests import AwaitErasure, Result

if TYPE_CHECKING:
    from indexer.sharing.sync import FolderSync

_MOST_FAILURES = 1000
_TRIES = 30


class _Folders:
    def __init__(self, lead: LeaderContext) -> None:
        self._lead = lead
        self._syncs: dict[Folder, FolderSync] = {}
        self._reported: dict[str, Problem | None] = {}
        self._turn = threading.Lock()
        self._has_none = False

    def step(self) -> bool:
        if self._has_none:
            return False
        # A command that holds the turn is doing this work, and may take long over a large folder.
        with self._lead.watchdog.waiting():
            self._turn.acquire()
        try:
            folders, last_seq, owed = self._look()
            self._has_none = not folders
            if self._syncs.keys() != set(folders):
                self._reported.clear()
            self._syncs = {folder: self._syncs.get(folder) or self._new(folder) for folder in folders}
            for folder, sync in self._syncs.items():
                trouble = None
                try:
                    sync.step(last_seq, folder.project in owed)
                except (BadInput, OSError) as error:
                    trouble = Problem(f"cannot keep {folder.path} in step: {error}", "mend it, or run `share --stop`")
                self._report(f"folder trouble {folder.project} {folder.path}", trouble)
                self._report_files(sync)
        finally:
            self._turn.release()
        return False

    def bring_in_step(self, request: UseFolder) -> Result:
        with self._turn:
            folders, last_seq, _ = self._look()
            self._has_none = not folders
            if not (folder := next((f for f in folders if f[:2] == (request.path, request.project)), None)):
                return {"error": f"{request.path} is no longer trusted"}
            sync = self._syncs[folder] = self._new(folder, afresh=True)
            for _try in range(_TRIES):
                sync.step(last_seq, True, write_missing=request.write_missing)
                if sync.failures is not None:
                    self._report_files(sync)
                    failures = list(sync.failures.items())
                    return {"counts": sync.counts, "failures": failures[:_MOST_FAILURES], "failed": len(failures)}
            return {"error": f"the files in {request.path} keep changing, and will be read once they stop"}

    def _look(self) -> tuple[list[Folder], int, set[str]]:
        with snapshot(self._lead.store) as db:
            owed = db.execute("SELECT project FROM shared_notes INDEXED BY shared_notes_owed WHERE owed IS NOT NULL")
            return tables.trusted(db), memory_log.last_seq(db), {project for (project,) in owed}

    def _new(self, folder: Folder, *, afresh: bool = False) -> "FolderSync":
        # Imported here, so that a store with no such folder never loads YAML.
        from indexer.sharing.sync import FolderSync

        return FolderSync(self._lead, folder, afresh=afresh)

    def _report_files(self, sync: "FolderSync") -> None:
        # The files' names come from the repository, and `status` is read by agents.
        if sync.failures is not None:
            problem = Problem(
                f"{len(sync.failures):,} of the files or lines in {sync.folder.path} were not read",
                "`local-recall import` there names each, with the cause",
            )
            self._report(f"folder files {sync.folder.project} {sync.folder.path}", problem if sync.failures else None)

    def _report(self, key: str, problem: Problem | None) -> None:
        if key not in self._reported or self._reported[key] != problem:
            self._lead.report(key, problem)
            self._reported[key] = problem


folders_of = cache(_Folders)


def trust(lead: LeaderContext, db: Connection, request: UseFolder) -> Result:
    key = (request.project, request.path)
    db.execute("INSERT OR IGNORE INTO memory_folders (project, path, shares) VALUES (?, ?, 0)", key)
    if request.shares is not None:
        db.execute("UPDATE memory_folders SET shares = ?3 AND path = ?2 WHERE project = ?1", (*key, request.shares))
    if request.shares:
        Repository(lead, db, request.project).join_topics()
    return {}


def use(lead: LeaderContext, request: UseFolder) -> Result:
    result = folders_of(lead).bring_in_step(request)
    await_erasure(lead, AwaitErasure())
    return result


def leave(lead: LeaderContext, db: Connection, request: LeaveFolders) -> Result:
    for folder in tables.trusted(db, request.project):
        for about in ("trouble", "files"):
            problems.report(db, f"folder {about} {folder.project} {folder.path}", None)
    db.execute("DELETE FROM memory_folders WHERE project = ?", (request.project,))
    return {}
