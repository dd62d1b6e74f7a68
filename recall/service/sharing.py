"""Trusts a project's shared folder, turns sharing on and off, and reports its state."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from indexer.exchange.records import MergeOutcome
from indexer.sharing import tables
from indexer.sharing.requests import TrustFolder, UntrustFolders
from logs.db import memory_log
from logs.db.connection import snapshot
from recall.service import leader_client
from recall.service.caller import Caller
from recall.service.leader_client import LeaderClient
from recall.service.shared_folder import locate_shared_folder


class ReadFailure(Struct):
    file: str
    """The path of the file that could not be read, and perhaps a line number after a colon."""
    cause: str


class SharingStatus(Struct, omit_defaults=True):
    project: str
    folder: str | None
    trusted: bool
    """Whether the folder is read."""
    sharing: bool
    """Whether the folder is also written."""
    paused: str | None
    """The reason why a trusted folder is not being synced."""
    shared: int
    """How many stored memories are in the folder."""
    imported: int | None = None
    """How many memories `start_sharing` just read from the folder."""
    failed: int | None = None
    """How many files or lines `start_sharing` could not read."""


class SharingStarted(Struct):
    status: SharingStatus
    failures: list[ReadFailure]


class FolderSynced(NamedTuple):
    counts: Counter[str]
    failed: int
    failures: list[ReadFailure]
    """The first of the failures. The leader does not list very many."""


def start_sharing(caller: Caller, *, restore: bool = False) -> SharingStarted:
    """Write the project's notes to its shared folder and read that folder, now and from now on.

    With `restore`, the files that the folder has lost are written again.
    """
    caller.check_recorded("nothing was shared")
    folder, last_seq = locate_shared_folder(caller), read_last_seq(caller)
    with leader_client.leader_present(caller.store) as leader:
        synced = trust_folder(caller, leader, folder, last_seq, shares=True, write_missing=restore)
    imported = synced.counts[MergeOutcome.ADDED]
    status = msgspec.structs.replace(get_sharing_status(caller), imported=imported, failed=synced.failed)
    return SharingStarted(status, synced.failures)


def stop_sharing(caller: Caller) -> SharingStatus:
    """Stop reading and writing the project's shared folder. Its files and the stored memories stay."""
    with leader_client.leader_present(caller.store) as leader:
        leader.ask(UntrustFolders(caller.project))
    return get_sharing_status(caller)


def get_sharing_status(caller: Caller) -> SharingStatus:
    with snapshot(caller.store) as db:
        folders = tables.trusted_folders(db, caller.project)
        shared = tables.count_shared(db, caller.project)
    if not folders:
        return SharingStatus(caller.project, folder=None, trusted=False, sharing=False, paused=None, shared=shared)
    folder = next((folder for folder in folders if folder.shares), folders[0])
    paused = caller.why_not_recorded()
    return SharingStatus(caller.project, folder.path, trusted=True, sharing=folder.shares, paused=paused, shared=shared)


def read_last_seq(caller: Caller) -> int:
    with snapshot(caller.store) as db:
        return memory_log.last_seq(db)


def trust_folder(
    caller: Caller,
    leader: LeaderClient,
    folder: Path,
    since_seq: int,
    *,
    shares: bool | None = None,
    write_missing: bool = False,
) -> FolderSynced:
    """Have the leader trust a shared folder and sync it.

    The notes pulled after `since_seq` count as added, so take that from `read_last_seq` before starting a leader.
    """
    caller.check_recorded("the memory folder was not read")
    result = leader.ask(TrustFolder(str(folder), caller.project, shares, write_missing))
    # The leader's periodic job may have read the folder first, and the request then counted those notes as known.
    with snapshot(caller.store) as db:
        added = tables.count_pulled_since(db, caller.project, since_seq)
    counts: Counter[str] = Counter(result["counts"])
    missed = added - counts[MergeOutcome.ADDED]
    counts[MergeOutcome.ALREADY_STORED] = max(counts[MergeOutcome.ALREADY_STORED] - missed, 0)
    counts[MergeOutcome.ADDED] = added
    return FolderSynced(counts, result["failed"], [ReadFailure(*failure) for failure in result["failures"]])
