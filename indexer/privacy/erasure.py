"""Erases memories from the database and the vectors, and tells every feature. The erase lane clears the other files."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from indexer.index.tables import read_vector_state, stale_versions
from indexer.index.vectors import VectorFile
from indexer.runtime.feature import LeaderContext
from logs.db import erase as rows
from logs.db import memory_log
from logs.memory import Memory


def erase(
    leader: LeaderContext, db: Connection, ids: Iterable[str], *, derived_too: bool = True, expired: bool = False
) -> list[Memory]:
    """Erase these memories and, by default, whatever was made from them. Return those that were stored."""
    gone = rows.delete(db, memory_log.with_derived(db, ids) if derived_too else set(ids), expired=expired)
    if gone:
        blank_vectors(leader, db, gone)
        for feature in leader.features:
            if feature.on_erase:
                feature.on_erase(leader, db, gone)
    return gone


def blank_vectors(leader: LeaderContext, db: Connection, memories: Sequence[Memory]) -> None:
    if state := read_vector_state(db):
        # Until it is embedded again, a version that format 1 embedded also stands for its topic's other additions.
        topics = {(memory.project, memory.topic) for memory in memories if memory.topic}
        seqs = [memory.seq for memory in memories] + [seq for topic in topics for seq in stale_versions(db, *topic)]
        VectorFile(leader.store.index, state).blank(seqs)
