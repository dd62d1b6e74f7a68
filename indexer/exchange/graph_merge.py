"""Keeps one store's deletion of a graph entity from taking what only another store says of it.

An entity's id comes from its name, so two stores' entities of one name share a tombstone. In any order of merging,
a deleted entity stays exactly if one of its observations or relations has no tombstone. While it stays, its
tombstone is set aside in `spared_entities`.
"""

import json
from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange.records import MemoryRecord
from indexer.graph.tables import entity_text
from logs import origins
from logs.db import memory_log
from logs.db.memory_log import AMONG
from logs.memory import Memory


def bring_entities(db: Connection, piece: MemoryRecord) -> None:
    """Store the entities that a new observation or relation is about, even those that were deleted here."""
    for entity in piece.entities:
        if piece.origin != origins.GRAPH or entity.id not in piece.sources:
            continue
        if db.execute("DELETE FROM tombstones WHERE id = ?", (entity.id,)).rowcount:
            db.execute("INSERT OR IGNORE INTO spared_entities VALUES (?)", (entity.id,))
        note = Memory(
            id=entity.id,
            kind="note",
            subject=entity.name,
            content=entity_text(entity.name, entity.entity_type),
            occurred_at=piece.occurred_at,
            project=piece.project,
            origin=origins.GRAPH,
            details={
                "graph": entity.graph,
                "place": entity.place,
                "name": entity.name,
                "entityType": entity.entity_type,
            },
        )
        memory_log.append(db, note)


def to_erase(db: Connection, doomed: set[str]) -> set[str]:
    """Less the entities that something surviving is about, and with those spared earlier that nothing now is."""
    if not doomed:
        return doomed
    doomed = doomed | {key for (key,) in db.execute("SELECT id FROM spared_entities")}
    about = db.execute(
        f"SELECT value FROM memories, json_each(sources) WHERE origin = '{origins.GRAPH}' AND NOT memories.id {AMONG}",
        (json.dumps(list(doomed)),),
    )
    spared = {key for (key,) in about if key in doomed}
    spared = {key for key in spared if not memory_log.is_forgotten(db, key)}
    db.executemany("INSERT OR IGNORE INTO spared_entities VALUES (?)", ((key,) for key in spared))
    return doomed - spared


def after_erasure(db: Connection, gone: Sequence[Memory]) -> None:
    if ids := [memory.id for memory in gone if memory.origin == origins.GRAPH]:
        db.execute(f"DELETE FROM spared_entities WHERE id {AMONG}", (json.dumps(ids),))
