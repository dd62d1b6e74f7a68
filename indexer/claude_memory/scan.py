"""Looks at the memory folders, and settles each file that changed on disk or in a transcript."""

import os
import stat
import time
from contextlib import suppress
from sqlite3 import Connection

from indexer.claude_memory import locations
from indexer.claude_memory.ledger import Ledger
from indexer.claude_memory.parser import read_file
from indexer.claude_memory.reconcile import settle
from indexer.claude_memory.timeline import Version
from indexer.runtime import lane_names
from indexer.runtime.feature import LeaderContext
from logs.db import problems
from logs.db.connection import snapshot
from logs.db.problems import Problem
from logs.errors import BadInput
from logs.privacy.policy import Policy

_LOOKING_SHARE_OF_A_CORE = 0.001
_ROUND_SECONDS = 0.15
_RETRY_SECONDS = 60


class Scan:
    def __init__(self, lead: LeaderContext) -> None:
        self._lead = lead
        self._waiting: list[tuple[str, str]] = []
        self._next_look = 0.0
        self._claims: dict[str, tuple[object, list[str]]] = {}

    def __call__(self) -> bool:
        policy = self._lead.policy()
        if (is_fresh := not self._waiting) and self._is_due():
            began = time.thread_time()
            self._waiting = self._changed(policy)
            pause = min((time.thread_time() - began) / _LOOKING_SHARE_OF_A_CORE, _RETRY_SECONDS)
            self._next_look = 0 if self._waiting else time.monotonic() + pause
        if not self._waiting:
            return False
        deadline = time.monotonic() + _ROUND_SECONDS
        with self._lead.watchdog.computing(), self._lead.db.transaction() as db:
            while self._waiting and time.monotonic() < deadline:
                _update(db, *self._waiting.pop(), policy)
        # A list left over from a failed run is stale, so a fresh one follows it.
        return bool(self._waiting) or not is_fresh

    def _is_due(self) -> bool:
        """With very many files, a change that no transcript tells of waits longer to be found."""
        if time.monotonic() >= self._next_look or self._lead.lanes[lane_names.MEMORY_FILES].is_awaited:
            return True
        with snapshot(self._lead.store) as db:
            return db.execute("SELECT 1 FROM claude_files WHERE unsettled").fetchone() is not None

    def _changed(self, policy: Policy) -> list[tuple[str, str]]:
        """Each file to settle, with its folder's project."""
        with snapshot(self._lead.store) as db:
            known = locations.known_folders(db)
            signatures: dict[str, dict[str, str | None]] = {folder: {} for folder in known}
            for folder, path, signature, unsettled in db.execute(
                "SELECT folder, path, signature, unsettled FROM claude_files"
            ):
                signatures[os.fsdecode(folder)][os.fsdecode(path)] = None if unsettled else signature
            (sessions,) = db.execute("SELECT count(*) FROM sessions").fetchone()
            named = {f: f for f in known} | {
                f if f in known else os.path.realpath(f): f for f in locations.default_folders(self._lead.store)
            }
            changed = []
            for folder, name in named.items():
                before = signatures.get(folder, {})
                paths = [path for path in {*before, *_markdown_in(folder)} if before.get(path, "") != _signature(path)]
                if paths:
                    owners = [known[folder]] if folder in known else self._claimants(db, name, sessions)
                    if owners and all(map(policy.records, owners)):
                        changed += [(path, owners[0]) for path in paths]
        return changed

    def _claimants(self, db: Connection, folder: str, sessions: int) -> list[str]:
        """Remembered for a while, because a folder that nobody claims is asked about at every look."""
        occasion = (sessions, time.monotonic() // _RETRY_SECONDS)
        if folder not in self._claims or self._claims[folder][0] != occasion:
            self._claims[folder] = (occasion, locations.projects_of(db, folder))
        return self._claims[folder][1]


def _update(db: Connection, path: str, project: str, policy: Policy) -> None:
    # The file is read within the transaction, so it is at least as new as every call on record.
    locations.register(db, os.path.dirname(path), project)
    ledger, signature = Ledger(db, path, policy.redactor), _signature(path)
    on_disk, problem = None, None
    try:
        on_disk = _look(ledger, path, project)
    except (BadInput, OSError) as error:
        cause = policy.redactor.text(f"a memory file is not followed: {error}")
        problem = Problem(cause, "make it a readable UTF-8 file within the limits")
    problems.report(db, f"memory file {ledger.key}", problem)
    db.execute("UPDATE claude_files SET signature = ? WHERE key = ?", (signature, ledger.key))
    settle(db, ledger, path, project, on_disk)


def _look(ledger: Ledger, path: str, project: str) -> list[int] | None:
    """The entries on disk. None if the whole folder is gone, which is no verdict on what it held."""
    try:
        text, at = read_file(path), min(os.stat(path).st_mtime, time.time())
    except FileNotFoundError:
        if not os.path.isdir(os.path.dirname(path)):
            return None
        text, at = "", os.stat(os.path.dirname(path)).st_mtime
    entries = ledger.keep(ledger.listed(text), Version(at, [], project=project))
    if entries != ledger.last_found():
        ledger.add(Version(at, entries))
    return entries


def _markdown_in(folder: str) -> list[str]:
    with suppress(OSError):
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".md") and name[0] != "."]
    return []


def _signature(path: str) -> str:
    with suppress(OSError):
        if stat.S_ISREG((found := os.stat(path)).st_mode):
            return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"
    return ""
