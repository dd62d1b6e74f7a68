"""Maps the names in a project's shared folder to ids in this store, and forgets notes by those names.

Anyone who can push chose the names. A note keeps its name as its id only if that cannot stand in the way of another
memory, and a tombstone for a name blocks only that name in that project. Both a pull and an import bring such
tombstones, which is why this is not in `indexer.sharing`.
"""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange import merge, tables
from indexer.exchange.formats.validation import is_random_id
from indexer.exchange.records import Tombstone
from indexer.exchange.tables import ParentLink
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from logs import origins
from logs.db import memory_log, shared_notes, tombstones
from logs.memory import derived_id


def local_id(db: Connection, project: str, name: str) -> str:
    """Return the id that a name has in this store, or will have when its note arrives."""
    if shared := shared_notes.find(db, project, name):
        return shared.id
    # A transcript's memories get derived ids, which someone could work out before the transcript is read.
    if is_random_id(name) and not tables.is_stored(db, name):
        return name
    return derived_id(origins.REPOSITORY, project, name)


def forget_names(leader: LeaderContext, db: Connection, project: str, forgotten: Sequence[Tombstone]) -> int:
    """Erase the shared notes that these tombstones name, and return how many memories were erased."""
    ids_to_erase = []
    for tombstone in forgotten:
        key, shared = local_id(db, project, tombstone.id), shared_notes.find(db, project, tombstone.id)
        if shared and not shared.forgotten:
            ids_to_erase.append(key)
        shared_notes.add_forgotten(db, project, tombstone.id, key)
        for name in tombstone.supersedes:
            parent_id = local_id(db, project, name)
            parent = memory_log.get(db, parent_id)
            if parent and shared_notes.shared_name(db, project, parent_id):
                merge.retire(db, parent, key)
            else:
                tables.await_parent(db, ParentLink(parent_id, key, project, from_repository=True))
    erased = erasure.erase(leader, db, shared_notes.with_derived_unless_private(db, ids_to_erase), derived_too=False)
    # A tombstone would block a pulled note's id in every project.
    tombstones.remove(db, [memory.id for memory in erased if memory.origin == origins.REPOSITORY])
    return len(erased)
