"""Commits merges, and undoes them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from sqlite3 import Connection

from indexer.consolidation import tables
from indexer.consolidation.mergeable import superseded_sources
from indexer.consolidation.planning import PlannedMerge, plan
from indexer.hub.errors import HubError
from indexer.hub.jobs import job_of
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from logs import origins
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.db.hub import link
from logs.errors import BadInput, RecallError
from logs.inbox.pending import InboxView, Pending
from logs.memory import Memory
from logs.store import Store
from logs.teammates import is_merge
from logs.view import ReadView

_MERGES_PER_TRANSACTION = 100
_ELECTION_SECONDS = 60

log = logging.getLogger(__name__)


def consolidate(leader: LeaderContext, project: str | None, *, is_asked: bool = False) -> list[str]:
    """Merge the duplicates of a project, or of all projects for None, and return the ids of the merges.

    With a hub, one machine at a time merges a project. Unless `is_asked`, one that cannot leaves it for a later run.
    """
    merges = _plan(leader, project)
    with snapshot(leader.store) as db:
        is_joined = link.current(db) is not None
    if not is_joined:
        return _commit_all(leader, merges)
    from indexer.hub.locking import elected

    committed = []
    for folder in sorted({merge.note.project for merge in merges}):
        try:
            with elected(leader, job_of(leader).client, folder, _ELECTION_SECONDS if is_asked else 1):
                committed += _commit_all(leader, _plan(leader, folder))
        except HubError as error:
            if is_asked:
                raise RecallError(f"notes are merged only with the hub's lock, and {error}") from error
            log.info("leaving consolidation for later: %s", error.problem.problem)
    return committed


def _plan(leader: LeaderContext, project: str | None) -> list[PlannedMerge]:
    # The plan is made outside any transaction, so that saves never wait for it.
    with leader.watchdog.computing():
        return plan(partial(_view_of_stored_notes, leader.store, InboxView(leader.store)), project)


def _commit_all(leader: LeaderContext, merges: Sequence[PlannedMerge]) -> list[str]:
    committed: list[str] = []
    for start in range(0, len(merges), _MERGES_PER_TRANSACTION):
        with leader.watchdog.computing(), leader.db.transaction() as db:
            for merge in merges[start : start + _MERGES_PER_TRANSACTION]:
                is_committed = _commit(db, merge)
                if is_committed:
                    committed.append(merge.note.id)
    if committed:
        log.info("made %d merges", len(committed))
    return committed


@contextmanager
def _view_of_stored_notes(store: Store, inbox: InboxView) -> Iterator[ReadView]:
    """Open a view that hides what is forgotten, but ignores queued saves: only a stored note can be superseded."""
    pending = Pending([], inbox.read_pending().forgotten)
    with snapshot(store) as db:
        yield ReadView(db, pending)


def _commit(db: Connection, merge: PlannedMerge) -> bool:
    """Store a merge, or return False if a note was corrected, forgotten, scrubbed or merged since it was planned."""
    note = merge.note
    stored = {memory.id: memory for memory in memory_log.by_ids(db, note.sources)}
    if any(stored.get(original.id) != original for original in merge.originals):
        return False
    if any(key not in stored or stored[key].state != "current" for key in merge.replaces):
        return False
    is_new = memory_log.append(db, note)
    if not is_new:
        if (known := memory_log.get(db, note.id)) is None:
            return False
        # It was made before, and gave way to a larger merge that has since been erased.
        if known.superseded_by and not memory_log.get(db, known.superseded_by):
            memory_log.reinstate(db, [note.id])
    memory_log.supersede(db, note.parents, note.id)
    tables.inherit_open_counts(db, note.id, merge.replaces)
    return True


def undo(leader: LeaderContext, db: Connection, merge_id: str) -> list[str]:
    """Erase a merge, and return the ids of the notes that are current again."""
    merge = memory_log.get(db, merge_id)
    if merge and merge.state != "current" and merge.sources:
        raise BadInput(f"{merge_id} cannot be undone: it was superseded by {merge.superseded_by}")
    if merge is None or merge.origin == origins.BUFFER or not (sources := superseded_sources(db, merge)):
        raise BadInput(f"{merge_id} is not a merge of notes in this store")
    earlier_merges = [source.id for source in sources if is_merge(source) and is_merge(merge)]
    restored = [source.id for source in sources if source.id not in earlier_merges]
    tables.add_undone_merge(db, merge_id, restored)
    erasure.erase(leader, db, [merge_id, *earlier_merges], derived_too=False)
    corrected = [key for key in merge.parents if key not in merge.sources and memory_log.get(db, key)]
    memory_log.reinstate(db, corrected)
    log.info("undid merge %s", merge_id)
    return restored + corrected


def reapply_earlier_merges(db: Connection, erased: Sequence[Memory]) -> None:
    """Have an earlier merge supersede its originals again. Erasing the merge that replaced it reinstated both."""
    sources = [key for memory in erased if is_merge(memory) for key in memory.sources]
    for source in memory_log.by_ids(db, sources):
        if is_merge(source) and source.state == "current":
            memory_log.supersede(db, source.sources, source.id)
