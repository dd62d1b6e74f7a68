"""Keeps one store's deletion of a graph entity from erasing what only another store says about it.

An entity's id comes from its name, so two stores' entities of one name share a tombstone. In any order of merging,
a deleted entity stays exactly if one of its observations or relations has no tombstone. Such an entity is *spared*:
while it stays, its id is in `spared_entities` in place of a tombstone.
"""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange import tables
from indexer.exchange.records import MemoryRecord
from indexer.graph.model import entity_text
from indexer.graph.tables import referenced_entity_ids
from logs import origins
from logs.db import memory_log, tombstones
from logs.memory import Memory


def store_referenced_entities(db: Connection, record: MemoryRecord) -> None:
    """Store the entities that a new observation or relation refers to, even those that were deleted here."""
    if record.origin != origins.GRAPH:
        return
    for entity in record.entities:
        if entity.id not in record.sources:
            continue
        was_deleted = tombstones.remove(db, [entity.id])
        if was_deleted:
            tables.add_spared_entities(db, [entity.id])
        note = Memory(
            id=entity.id,
            kind="note",
            subject=entity.name,
            content=entity_text(entity.name, entity.entity_type),
            occurred_at=record.occurred_at,
            project=record.project,
            origin=origins.GRAPH,
            details={
                "graph": entity.graph,
                "place": entity.place,
                "name": entity.name,
                "entityType": entity.entity_type,
            },
        )
        memory_log.append(db, note)


def erasable_ids(db: Connection, requested: set[str]) -> set[str]:
    """Return the ids that can be erased now, and record the entities that cannot as spared.

    A deleted entity is kept while an observation or relation refers to it,
    and is erased once the last such reference is gone.
    """
    if not requested:
        return requested
    candidates = requested.union(tables.spared_entity_ids(db))
    referenced = candidates & referenced_entity_ids(db, ignoring=candidates)
    spared = {key for key in referenced if not memory_log.is_forgotten(db, key)}
    tables.add_spared_entities(db, spared)
    return candidates - spared


def after_erasure(db: Connection, erased: Sequence[Memory]) -> None:
    """Stop listing erased entities as spared, since they have tombstones again."""
    if ids := [memory.id for memory in erased if memory.origin == origins.GRAPH]:
        tables.remove_spared_entities(db, ids)
