"""Scans Claude Code's memory folders, and reconciles each file that changed on disk or in a transcript."""

import os
import time
from contextlib import suppress
from sqlite3 import Connection

from indexer.claude_memory import locations, tables
from indexer.claude_memory.parser import read_file
from indexer.claude_memory.reconcile import reconcile
from indexer.claude_memory.timeline import FileVersion
from indexer.claude_memory.tracked_file import TrackedFile
from indexer.runtime import lane_names
from indexer.runtime.feature import LeaderContext
from logs.db import problems
from logs.db.connection import snapshot
from logs.errors import BadInput
from logs.privacy.policy import Policy
from logs.problem import Problem
from logs.signature import file_signature

_CPU_SHARE = 0.001
"""The share of one core that scans may use while nothing changes."""
_TRANSACTION_SECONDS = 0.15
_MAX_PAUSE_SECONDS = 60
_OWNER_CACHE_SECONDS = 60
_NO_FILE = ""


class ScanJob:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._backlog: list[tuple[str, str]] = []
        self._next_scan = 0.0
        self._owner_cache: dict[str, tuple[object, list[str]]] = {}

    def __call__(self) -> bool:
        """Reconcile as many changed files as fit in one short transaction, and tell whether to run again at once."""
        policy = self._leader.policy()
        had_backlog = bool(self._backlog)
        if not had_backlog and policy.settings.reads("claude-code") and self._is_due():
            began = time.thread_time()
            self._backlog = self._changed_files(policy)
            pause = min((time.thread_time() - began) / _CPU_SHARE, _MAX_PAUSE_SECONDS)
            self._next_scan = 0 if self._backlog else time.monotonic() + pause
        if not self._backlog:
            return False
        deadline = time.monotonic() + _TRANSACTION_SECONDS
        with self._leader.watchdog.computing(), self._leader.db.transaction() as db:
            while self._backlog and time.monotonic() < deadline:
                path, project = self._backlog.pop()
                _update_file(db, path, project, policy)
        # A backlog left over from a failed run is stale, so a fresh scan follows it.
        return bool(self._backlog) or had_backlog

    def _is_due(self) -> bool:
        """Tell whether to scan now. With very many files, a change that no transcript shows waits longer."""
        if time.monotonic() >= self._next_scan or self._leader.lanes[lane_names.MEMORY_FILES].is_awaited:
            return True
        with snapshot(self._leader.store) as db:
            return tables.has_unreconciled_files(db)

    def _changed_files(self, policy: Policy) -> list[tuple[str, str]]:
        """Return the path of each file to reconcile, with its folder's project."""
        with snapshot(self._leader.store) as db:
            known = tables.projects_by_folder(db)
            signatures = tables.signatures_by_folder(db)
            session_count = tables.count_sessions(db)
            # Files are stored under their real path, but only the path that the client uses names the project.
            client_paths = {folder: folder for folder in known}
            for folder in locations.default_folders(self._leader.store):
                client_paths[folder if folder in known else os.path.realpath(folder)] = folder
            changed = []
            for folder, client_path in client_paths.items():
                stored = signatures.get(folder, {})
                paths = {*stored, *_markdown_files(folder)}
                if stale := [path for path in paths if stored.get(path, _NO_FILE) != _signature(path)]:
                    owners = [known[folder]] if folder in known else self._owners(db, client_path, session_count)
                    if owners and all(map(policy.records, owners)):
                        changed += [(path, owners[0]) for path in stale]
        return changed

    def _owners(self, db: Connection, folder: str, session_count: int) -> list[str]:
        """Return the projects that a folder may belong to. This is cached: one with none comes up in every scan."""
        validity = (session_count, time.monotonic() // _OWNER_CACHE_SECONDS)
        if folder not in self._owner_cache or self._owner_cache[folder][0] != validity:
            self._owner_cache[folder] = (validity, locations.projects_of_default_folder(db, folder))
        return self._owner_cache[folder][1]


def _update_file(db: Connection, path: str, project: str, policy: Policy) -> None:
    # The file is read within the transaction, so it is at least as new as every call on record.
    tables.add_folder(db, os.path.dirname(path), project)
    file, signature = TrackedFile(db, path, policy.redactor), _signature(path)
    on_disk, problem = None, None
    try:
        on_disk = _store_version_on_disk(db, file, project)
    except (BadInput, OSError) as error:
        cause = policy.redactor.text(f"a memory file is not followed: {error}")
        problem = Problem(cause, "make it a readable UTF-8 file within the limits")
    problems.report(db, f"memory file {file.key}", problem)
    tables.set_signature(db, file.key, signature)
    reconcile(db, file, project, on_disk)


def _store_version_on_disk(db: Connection, file: TrackedFile, project: str) -> list[int] | None:
    """Store what the file holds now, and return the keys of its entries.

    Returns None if the whole folder is gone, which says nothing of what became of the entries.
    """
    folder = os.path.dirname(file.path)
    try:
        text, at = read_file(file.path), min(os.stat(file.path).st_mtime, time.time())
    except FileNotFoundError:
        if not os.path.isdir(folder):
            return None
        text, at = "", os.stat(folder).st_mtime
    keys = file.store_entries(file.identify_entries(text), FileVersion(at, [], project=project))
    if keys != tables.last_entries_on_disk(db, file.key):
        file.add_version(FileVersion(at, keys))
    return keys


def _markdown_files(folder: str) -> list[str]:
    with suppress(OSError):
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".md") and name[0] != "."]
    return []


def _signature(path: str) -> str:
    """Return a file's signature in the form in which it is stored."""
    with suppress(OSError):
        if signature := file_signature(path):
            return " ".join(map(str, signature))
    return _NO_FILE
