"""One graph in the store: reading it in the reference server's shapes, and adding items to it as notes."""

import time
import uuid
from collections.abc import Iterable
from typing import Any

import msgspec

from indexer.graph.assembled import AssembledGraph
from indexer.graph.model import EntityItem, Graph, Item, ObservationItem, RelationItem, entity_text
from indexer.graph.tables import GraphRow, GraphRows
from logs import clock, origins
from logs.db import memory_log
from logs.db.connection import get_meta, set_meta
from logs.memory import Memory, derived_id

_FILE_STATE_KEY = "file of graph {}"


class StoredGraph(GraphRows):
    def read_all(self) -> Graph:
        return AssembledGraph(self.all_rows()).whole()

    def read_named(self, names: Iterable[str]) -> Graph:
        """Return the entities with these names, and every relation that touches one of them."""
        rows: dict[str, GraphRow] = {}
        for name in set(names):
            if entities := self.entities_named(name):
                observations = (row for entity in entities for row in self.observations_of(entity))
                rows |= {row.id: row for row in (*entities, *observations, *self.relations_touching(name))}
        return AssembledGraph(sorted(rows.values())).whole()

    def entity_of(self, observation: ObservationItem) -> GraphRow | None:
        entities = self.entities_named(observation.name)
        return entities[observation.entity_occurrence] if observation.entity_occurrence < len(entities) else None

    def has_held(self, item: Item) -> bool:
        """Tell whether the graph holds an item, or did until it was deleted or forgotten."""
        if memory_log.is_known(self.db, self._derived_id(item)):
            return True
        match item:
            case EntityItem():
                return len(self.entities_named(item.name)) > item.occurrence
            case RelationItem():
                return len(self.relations_equal_to(item.relation)) > item.occurrence
            case ObservationItem():
                entity = self.entity_of(item)
                return entity is not None and len(self.observations_of(entity, item.text)) > item.occurrence

    def add(self, item: Item) -> bool:
        """Store an item as a note, and tell whether it was stored. An observation of a missing entity is not."""
        details: dict[str, Any]
        match item:
            case EntityItem():
                subject, content, sources = item.name, entity_text(item.name, item.entity_type), []
                details = {"name": item.name, "entityType": item.entity_type}
            case RelationItem(relation):
                subject, content = relation.start, f"{relation.start} {relation.relation_type} {relation.end}"
                sources = [row.id for name in (relation.start, relation.end) for row in self.entities_named(name)[:1]]
                details = msgspec.to_builtins(relation)
            case ObservationItem():
                if (entity := self.entity_of(item)) is None:
                    return False
                subject, content, sources, details = item.name, item.text, [entity.id], {}
        key = self._derived_id(item)
        note = Memory(
            id=str(uuid.uuid4()) if memory_log.is_known(self.db, key) else key,
            kind="note",
            subject=subject,
            content=content,
            occurred_at=clock.now(),
            project=self.address.project,
            origin=origins.GRAPH,
            client=self.address.client,
            sources=list(dict.fromkeys(sources)),
            details={"graph": self.address.graph, "place": self._next_place(), **details},
        )
        return memory_log.append(self.db, note)

    def imported_file_state(self) -> str | None:
        """Return the state that the graph's followed file had when it was last imported in full."""
        state: str | None = get_meta(self.db, _FILE_STATE_KEY.format(self.address.graph))
        return state

    def set_imported_file_state(self, state: str) -> None:
        set_meta(self.db, _FILE_STATE_KEY.format(self.address.graph), state)

    def _derived_id(self, item: Item) -> str:
        """Return the id that an item gets the first time that it is added.

        Once the item is deleted, the tombstone of this id keeps a file from bringing it back.
        """
        identity = EntityItem(item.name, "", item.occurrence) if isinstance(item, EntityItem) else item
        return derived_id(origins.GRAPH, self.address.graph, msgspec.json.encode(identity).decode())

    def _next_place(self) -> int:
        # Places follow the clock, so that the items of two merged stores sort in the order they were added.
        return max(self.last_place() + 1, time.time_ns() // 1000)
