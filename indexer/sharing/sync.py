"""Keeps one trusted folder and the store in step."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from indexer.exchange.batches import EDITED, batches
from indexer.exchange.formats import markdown, note_files
from indexer.exchange.formats.note_files import Signature
from indexer.exchange.formats.validation import redacted
from indexer.exchange.merge import Merger
from indexer.exchange.records import MemoryRecord, Tombstone
from indexer.runtime.feature import LeaderContext
from indexer.sharing import push
from indexer.sharing.pull import Repository
from indexer.sharing.tables import SUBFOLDERS, Folder
from logs.db.connection import snapshot
from logs.errors import BadInput
from logs.privacy.policy import Policy

# A file that is edited in place does not change its folder's time.
_RELIST_SECONDS = 60
# Within this, a second change can leave a time as it was.
_COARSE_NS = 2 * 10**9
_SETTLING_SECONDS = 0.1


class FolderSync:
    def __init__(self, lead: LeaderContext, folder: Folder, *, afresh: bool = False) -> None:
        """`afresh` reads every file, even if the folder is as an earlier leader left it."""
        self._lead, self.folder, self._afresh = lead, folder, afresh
        self._path = Path(folder.path)
        self._read: dict[Path, Signature | None] = {}
        self._glimpsed: list[Signature | None] = []
        self._logs: list[Path] = []
        self._listed_at = float("-inf")
        self._written_to = 0
        self.counts: Counter[str] = Counter()
        self.failures: dict[str, str] | None = None
        """By place. None while what an earlier leader reported still stands."""

    def step(self, last_seq: int, is_owed: bool, *, write_missing: bool = False) -> None:
        glimpse = [note_files.signature(path) for path in (*(self._path / name for name in SUBFOLDERS), *self._logs)]
        has_news = self.folder.shares and (is_owed or last_seq != self._written_to)
        is_due = glimpse != self._glimpsed or time.monotonic() - self._listed_at > _RELIST_SECONDS
        if not (has_news or is_due):
            return
        policy = self._lead.policy()
        is_there = os.path.isdir(self.folder.project)
        if not is_there or not policy.records(self.folder.project):
            # Excluding a project and then forgetting it is how it is taken back.
            if is_there and self.folder.shares and is_owed:
                push.withdraw_unread(self._lead, self.folder)
            self._glimpsed, self._listed_at = glimpse, time.monotonic()
            return
        try:
            if has_news:
                push.write_notes(self._lead, self.folder, policy.redactor, self._written_to, missing_too=write_missing)
                push.write_forget_files(self._lead, self.folder)
                self._written_to = last_seq
        finally:
            # A folder that cannot be written can still be read.
            if is_due or is_owed:
                is_recent = any(found and 0 <= time.time_ns() - found.changed_ns < _COARSE_NS for found in glimpse)
                self._glimpsed = glimpse if self._take_in(policy) and not is_recent else []
                self._listed_at = time.monotonic()

    def _take_in(self, policy: Policy) -> bool:
        """False if files are being written just now."""
        failures: dict[str, str] = {}
        files = {path: note_files.signature(path) for path in note_files.listing(self._path, failures.__setitem__)}
        self._logs = [path for path in files if note_files.is_log(path)]
        digest = hashlib.sha256(ascii((files, failures, self.folder.shares)).encode()).hexdigest()
        key = (self.folder.project, self.folder.path)
        with snapshot(self._lead.store) as db:
            query = "SELECT 1 FROM memory_folders WHERE project = ? AND path = ? AND listing = ?"
            if not self._afresh and db.execute(query, (*key, digest)).fetchone():
                self._read = files if self.failures is not None else {}
                return True
        # Files that could not be read are tried again with every change, which also renews their report.
        unread = {place.rpartition(":")[0] for place in self.failures or ()} | set(self.failures or ())
        changed = [path for path, found in files.items() if self._read.get(path) != found or str(path) in unread]
        if any(map(note_files.is_log, changed)):
            changed = sorted({*changed, *self._logs})
        # Git writes a file in place, and half of one must not become a memory.
        time.sleep(_SETTLING_SECONDS)
        if any(note_files.signature(path) != files[path] for path in changed if not note_files.is_log(path)):
            return False
        withdrawn = self._merge(changed, policy, failures)
        if self.folder.shares and withdrawn:
            marked = {path.name.partition(".")[0] for path in files if path.suffix == markdown.FORGET_SUFFIX}
            names = {name for name in withdrawn if markdown.file_name(name).partition(".")[0] in marked}
            push.blank(self._lead, files if names else (), names)
        with self._lead.db.transaction() as db:
            db.execute("UPDATE memory_folders SET listing = ? WHERE project = ? AND path = ?", (digest, *key))
        self._read, self.failures, self._afresh = files, failures, False
        return True

    def _merge(self, paths: list[Path], policy: Policy, failures: dict[str, str]) -> set[str]:
        """Returns the names of the forgotten notes that the files speak of."""
        withdrawn = set()
        for batch in batches(self._records(paths, policy, failures)):
            with self._lead.watchdog.computing(), self._lead.db.transaction() as db:
                repository, merger = Repository(self._lead, db, self.folder.project), Merger(self._lead, db)
                tombstones = [record for _, record in batch if isinstance(record, Tombstone)]
                erased = repository.withdraw(tombstones)
                withdrawn |= {tombstone.id for tombstone in tombstones}
                for place, record in batch:
                    outcome = repository.add(merger, record) if isinstance(record, MemoryRecord) else None
                    if outcome == "edited":
                        failures[place] = EDITED
                    elif outcome == "forgotten":
                        withdrawn.add(record.id)
                merger.finish()
            self.counts.update(merger.counts, erased=erased)
        return withdrawn

    def _records(
        self, paths: list[Path], policy: Policy, failures: dict[str, str]
    ) -> Iterable[tuple[str, MemoryRecord | Tombstone]]:
        for place, found in note_files.read_files(paths, failures.__setitem__):
            self._lead.watchdog.advance()
            if not isinstance(found, MemoryRecord):
                yield place, found if isinstance(found, Tombstone) else Tombstone(found.id)
            elif found.kind != "note" and found.occurred_at < policy.kept_since:
                self.counts["left_out"] += 1
            else:
                try:
                    found.id = push.name_of(found)
                    yield place, redacted(found, policy.redactor)
                except BadInput as error:
                    failures[place] = str(error)
