"""Commits merges, and takes them back."""

import json
import logging
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.consolidation.planning import Merge, absorbed_by, plan
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from logs import origins
from logs.db import memory_log
from logs.db.memory_log import AMONG
from logs.errors import BadInput
from logs.inbox.pending import InboxView, Pending
from logs.memory import Memory

_BATCH = 100

log = logging.getLogger(__name__)


def consolidate(lead: LeaderContext, project: str | None) -> list[str]:
    """Returns the ids of the merges. They are planned outside any transaction, so saves never wait for that."""
    with lead.watchdog.computing():
        merges = plan(lead.store, project, Pending([], InboxView(lead.store).look().forgotten))
    made: list[str] = []
    for start in range(0, len(merges), _BATCH):
        with lead.watchdog.computing(), lead.db.transaction() as db:
            made += (merge.note.id for merge in merges[start : start + _BATCH] if _commit(db, merge))
    if made:
        log.info("made %d merges", len(made))
    return made


def _commit(db: Connection, merge: Merge) -> bool:
    """False if a note was corrected, forgotten, scrubbed or merged since the plan was made."""
    note = merge.note
    now = {memory.id: memory for memory in memory_log.stored(db, f"WHERE id {AMONG}", json.dumps(note.sources))}
    if any(now.get(original.id) != original for original in merge.originals):
        return False
    if any(key not in now or now[key].state != "current" for key in merge.replaces):
        return False
    if not memory_log.append(db, note):
        if (known := memory_log.get(db, note.id)) is None:
            return False
        # It was made before, and gave way to a larger merge that has since been erased.
        if known.superseded_by and not memory_log.get(db, known.superseded_by):
            memory_log.reinstate(db, [note.id])
    memory_log.supersede(db, note.parents, note.id)
    db.execute(
        f"INSERT OR REPLACE INTO opens SELECT ?, sum(count) FROM opens WHERE id {AMONG} GROUP BY NULL",
        (note.id, json.dumps(merge.replaces)),
    )
    return True


def undo(lead: LeaderContext, db: Connection, merge_id: str) -> list[str]:
    """Returns the ids of the notes that stand alone again."""
    merge = memory_log.get(db, merge_id)
    if merge and merge.state != "current" and merge.sources:
        raise BadInput(f"{merge_id} cannot be undone: it was superseded by {merge.superseded_by}")
    if merge is None or merge.origin == "buffer" or not (parts := absorbed_by(db, merge)):
        raise BadInput(f"{merge_id} is not a merge of notes in this store")
    earlier_merges = [part.id for part in parts if part.origin == merge.origin == origins.MERGED]
    restored = [part.id for part in parts if part.id not in earlier_merges]
    db.executemany("INSERT OR IGNORE INTO kept_apart VALUES (?, ?)", ((key, merge_id) for key in restored))
    erasure.erase(lead, db, [merge_id, *earlier_merges], derived_too=False)
    corrected = [key for key in merge.parents if key not in merge.sources and memory_log.get(db, key)]
    memory_log.reinstate(db, corrected)
    log.info("undid merge %s", merge_id)
    return restored + corrected


def mend(db: Connection, gone: Sequence[Memory]) -> None:
    """Erasing a merge brings back both an earlier merge and its originals. Only the merge is to show."""
    sources = [key for memory in gone if memory.origin == origins.MERGED for key in memory.sources]
    clause = f"WHERE id {AMONG} AND +origin = ? AND +state = 'current'"
    for earlier in list(memory_log.stored(db, clause, json.dumps(sources), origins.MERGED)):
        memory_log.supersede(db, earlier.sources, earlier.id)
    db.execute(f"DELETE FROM kept_apart WHERE note_id {AMONG}", (json.dumps([memory.id for memory in gone]),))
