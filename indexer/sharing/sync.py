"""Syncs one trusted folder with the store: writes what is new in the store, and reads the files that changed."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from indexer.exchange import shared_names
from indexer.exchange.batches import batches
from indexer.exchange.formats import markdown, note_files
from indexer.exchange.formats.layout import FORGET_SUFFIX, SUBFOLDERS
from indexer.exchange.formats.validation import redacted_record
from indexer.exchange.merge import RecordMerger
from indexer.exchange.records import CONFLICTING_TEXT_MESSAGE, Deletion, MemoryRecord, MergeOutcome, Tombstone
from indexer.runtime.feature import LeaderContext
from indexer.sharing import push, tables
from indexer.sharing.pull import NotePuller
from indexer.sharing.tables import SharedFolder
from logs.db.connection import snapshot
from logs.errors import BadInput
from logs.privacy.policy import Policy
from logs.signature import FileSignature, file_signature

# A file that is edited in place does not change its folder's time, so the folder is listed this often anyway.
_RELIST_SECONDS = 60
# Some file systems keep times this coarsely, so a second change within it can leave a time as it was.
_TIME_RESOLUTION_NS = 2 * 10**9
# How long a changed file must stay the same before it is read.
_QUIET_SECONDS = 0.1

_Signatures = dict[Path, FileSignature | None]


class FolderSync:
    def __init__(self, leader: LeaderContext, folder: SharedFolder, *, read_all: bool = False) -> None:
        """With `read_all`, every file is read even if the folder is as an earlier leader left it."""
        self._leader, self.folder, self._read_all = leader, folder, read_all
        self._path = Path(folder.path)
        self._files_read: _Signatures = {}
        self._logs: list[Path] = []
        self._watched: list[FileSignature | None] = []
        """The signatures of the subfolders and logs at the last listing. A change in them calls for a new one."""
        self._listed_at = float("-inf")
        self._written_seq = 0
        self.counts: Counter[str] = Counter()
        self.failures: dict[str, str] | None = None
        """The cause for each location that could not be read. It is None until this leader has read the folder."""

    def step(self, last_seq: int, *, has_pending_forgets: bool, write_missing: bool = False) -> None:
        """Write and read whatever has changed. `last_seq` is that of the store's newest memory."""
        watched = [_signature(path) for path in (*(self._path / name for name in SUBFOLDERS), *self._logs)]
        must_write = self.folder.shares and (has_pending_forgets or last_seq != self._written_seq)
        must_read = watched != self._watched or time.monotonic() - self._listed_at > _RELIST_SECONDS
        if not (must_write or must_read):
            return
        policy = self._leader.policy()
        project_exists = os.path.isdir(self.folder.project)
        if not project_exists or not policy.records(self.folder.project):
            # Users take a project back by excluding it and then forgetting it, so forgetting must still get through.
            if project_exists and self.folder.shares and has_pending_forgets:
                push.forget_in_paused_folder(self._leader, self.folder)
            self._watched, self._listed_at = watched, time.monotonic()
            return
        try:
            if must_write:
                push.write_notes(
                    self._leader, self.folder, policy.redactor, self._written_seq, write_missing=write_missing
                )
                push.write_forget_files(self._leader, self.folder)
                self._written_seq = last_seq
        finally:
            # A folder that cannot be written can still be read.
            if must_read or has_pending_forgets:
                may_change_unnoticed = any(map(_changed_just_now, watched))
                was_read = self._read_changes(policy)
                self._watched = watched if was_read and not may_change_unnoticed else []
                self._listed_at = time.monotonic()

    def _read_changes(self, policy: Policy) -> bool:
        """Merge the files that changed. Return False, having read nothing, if one is still being written."""
        failures: dict[str, str] = {}
        files = {path: _signature(path) for path in note_files.list_folder(self._path, failures.__setitem__)}
        self._logs = [path for path in files if note_files.is_log(path)]
        digest = hashlib.sha256(ascii((files, failures, self.folder.shares)).encode()).hexdigest()
        with snapshot(self._leader.store) as db:
            is_unchanged = tables.listing_digest(db, self.folder) == digest
        if is_unchanged and not self._read_all:
            # If only an earlier leader has read the files, the next change reads them all, to learn which fail.
            self._files_read = files if self.failures is not None else {}
            return True
        changed = self._changed_paths(files)
        # Git writes a file in place, and half of one must not become a memory.
        time.sleep(_QUIET_SECONDS)
        if any(_signature(path) != files[path] for path in changed if not note_files.is_log(path)):
            return False
        forgotten_names = self._merge(changed, policy, failures)
        if self.folder.shares and forgotten_names:
            self._blank_forgotten(files, forgotten_names)
        with self._leader.db.transaction() as db:
            tables.set_listing_digest(db, self.folder, digest)
        self._files_read, self.failures, self._read_all = files, failures, False
        return True

    def _changed_paths(self, files: _Signatures) -> list[Path]:
        # Files that could not be read are tried again with every change, which also renews their report.
        locations = set(self.failures or ())
        failed_paths = locations | {location.rpartition(":")[0] for location in locations}
        changed = [path for path in files if self._files_read.get(path) != files[path] or str(path) in failed_paths]
        # Logs are replayed together.
        return sorted({*changed, *self._logs}) if any(map(note_files.is_log, changed)) else changed

    def _merge(self, paths: list[Path], policy: Policy, failures: dict[str, str]) -> set[str]:
        """Merge these files into the store, and return the names of the forgotten notes among them."""
        forgotten_names = set()
        for batch in batches(self._records(paths, policy, failures)):
            tombstones = [record for _, record in batch if isinstance(record, Tombstone)]
            notes = [(location, record) for location, record in batch if isinstance(record, MemoryRecord)]
            forgotten_names |= {tombstone.id for tombstone in tombstones}
            with self._leader.watchdog.computing(), self._leader.db.transaction() as db:
                erased = shared_names.forget_names(self._leader, db, self.folder.project, tombstones)
                merger = RecordMerger(self._leader, db)
                puller = NotePuller(db, self.folder.project, merger)
                for location, note in notes:
                    outcome = puller.add(note)
                    if outcome is MergeOutcome.CONFLICTING_TEXT:
                        failures[location] = CONFLICTING_TEXT_MESSAGE
                    elif outcome is MergeOutcome.FORGOTTEN:
                        forgotten_names.add(note.id)
                merger.finish()
            self.counts.update(merger.counts, erased=erased)
        return forgotten_names

    def _records(
        self, paths: list[Path], policy: Policy, failures: dict[str, str]
    ) -> Iterator[tuple[str, MemoryRecord | Tombstone]]:
        """Yield the files' records with their locations, redacted, and without those that `keep_days` leaves out."""
        for location, record in note_files.read_files(paths, failures.__setitem__):
            self._leader.watchdog.advance()
            if isinstance(record, Tombstone):
                yield location, record
            elif isinstance(record, Deletion):
                yield location, Tombstone(record.id)
            elif record.kind != "note" and record.occurred_at < policy.kept_since:
                self.counts["left_out"] += 1
            else:
                try:
                    record.id = push.name_of(record)
                    yield location, redacted_record(record, policy.redactor)
                except BadInput as error:
                    failures[location] = str(error)

    def _blank_forgotten(self, files: _Signatures, forgotten_names: set[str]) -> None:
        """Blank those of these notes that have a forget file. The others were forgotten only in this store."""
        stems = {path.name.partition(".")[0] for path in files if path.suffix == FORGET_SUFFIX}
        if names := {name for name in forgotten_names if markdown.file_stem(name) in stems}:
            push.blank_notes(self._leader, files, names)


def _signature(path: Path) -> FileSignature | None:
    return file_signature(path, follow_links=False)


def _changed_just_now(signature: FileSignature | None) -> bool:
    if signature is None:
        return False
    return 0 <= time.time_ns() - max(signature.mtime_ns, signature.ctime_ns) < _TIME_RESOLUTION_NS
