"""One graph's rows in the memory log.

Each entity, observation and relation is a note of origin `graph`, and there is no other record, so whatever
exports, redacts or forgets notes does the same to the graph. An observation or relation names its entities
as `sources`, and is forgotten with them. `state` is ignored: folding alike notes must not change a graph.
"""

import json
import time
import uuid
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from indexer.exchange.records import GraphEntity
from indexer.graph.model import Address, Entity, Fact, Graph, Link, Node, Piece, Relation
from logs import clock, origins
from logs.db import memory_log
from logs.memory import Memory, derived_id

# SQLite uses an index on an expression only where a query spells it the same way.
_GRAPH, _PLACE, _NAME, _START, _END = (
    f"json_extract(details, '$.{key}')" for key in ("graph", "place", "name", "from", "to")
)
# Some versions of json_extract stop at a NUL, so both sides go through it, and Python compares again.
_GIVEN = "json_extract(?, '$')"
_IN_GRAPH = f"origin = '{origins.GRAPH}' AND {_GRAPH} = ?"
_MOST_LOOKUPS = 1000


class _Details(Struct, rename="camel"):
    graph: int
    place: int
    """The order within the graph. Unlike `seq`, it travels with an export."""
    name: str | None = None
    entity_type: str = ""
    start: str | None = field(default=None, name="from")
    end: str = field(default="", name="to")
    relation_type: str = ""


_decode_details = msgspec.json.Decoder(_Details).decode


class Row(NamedTuple):
    place: int
    id: str
    details: _Details
    sources: str | None
    content: str

    @property
    def relation(self) -> Relation:
        return Relation(self.details.start or "", self.details.end, self.details.relation_type)


class GraphRows:
    def __init__(self, db: Connection, address: Address) -> None:
        self.db, self.address = db, address

    def whole(self) -> Graph:
        return _assembled(self._select("graph_in_order", "1"))

    def around(self, names: Iterable[str]) -> Graph:
        """The entities with these names, and every relation that touches one of them."""
        rows: dict[str, Row] = {}
        for name in set(names):
            if entities := self.entities(name):
                facts = (fact for entity in entities for fact in self.observations(entity))
                rows |= {row.id: row for row in (*entities, *facts, *self.relations_touching(name))}
        return _assembled(sorted(rows.values()))

    def search(self, query: str) -> Graph:
        """The entities whose name, type or an observation contains the query, and the relations that touch them."""
        # lower(), not casefold(): in JavaScript "ss" does not find "ß".
        query = query.lower()
        # A row's subject is its entity's name, so one cheap pass finds the few entities worth assembling.
        texts = self.db.execute(f"SELECT subject, content FROM memories WHERE {_IN_GRAPH}", (self.address.graph,))
        likely = {name for name, content in texts if query in content.lower()}
        graph = self.around(likely) if len(likely) <= _MOST_LOOKUPS else self.whole()
        entities = [
            entity
            for entity in graph.entities
            if any(query in text.lower() for text in (entity.name, entity.entity_type, *entity.observations))
        ]
        names = {entity.name for entity in entities}
        return Graph(entities, [link for link in graph.relations if link.start in names or link.end in names])

    def entities(self, name: str) -> list[Row]:
        rows = self._select("graph_by_name", f"{_NAME} = {_GIVEN}", _quoted(name))
        return [row for row in rows if row.details.name == name]

    def observations(self, entity: Row, text: str | None = None) -> list[Row]:
        clause, values = ("sources = ?", ()) if text is None else ("sources = ? AND content = ?", (text,))
        rows = self._select("graph_by_entity", clause, _sources_column(entity.id), *values)
        return [row for row in rows if row.details.start is None]

    def relations(self, relation: Relation) -> list[Row]:
        clause = f"{_START} = {_GIVEN} AND {_END} = {_GIVEN}"
        rows = self._select("graph_by_start", clause, _quoted(relation.start), _quoted(relation.end))
        return [row for row in rows if row.relation == relation]

    def relations_touching(self, name: str) -> list[Row]:
        starting = self._select("graph_by_start", f"{_START} = {_GIVEN}", _quoted(name))
        ending = self._select("graph_by_end", f"{_END} = {_GIVEN}", _quoted(name))
        return [row for row in (*starting, *ending) if name in (row.details.start, row.details.end)]

    def made_from(self, entity: Row) -> list[str]:
        """The ids of an entity's observations, whichever project wrote them."""
        query = f"SELECT id FROM memories WHERE origin = '{origins.GRAPH}' AND sources = ? AND {_START} IS NULL"
        return [key for (key,) in self.db.execute(query, (_sources_column(entity.id),))]

    def entity_of(self, fact: Fact) -> Row | None:
        namesakes = self.entities(fact.name)
        return namesakes[fact.namesake] if fact.namesake < len(namesakes) else None

    def has_held(self, piece: Piece) -> bool:
        """Whether the graph holds it, or did until it was deleted or forgotten."""
        if self._is_taken(self._first_id(piece)):
            return True
        match piece:
            case Node():
                return len(self.entities(piece.name)) > piece.copy
            case Link():
                return len(self.relations(piece.relation)) > piece.copy
            case Fact():
                entity = self.entity_of(piece)
                return entity is not None and len(self.observations(entity, piece.text)) > piece.copy

    def add(self, piece: Piece) -> bool:
        """False for an observation whose entity is missing."""
        details: dict[str, Any]
        match piece:
            case Node():
                subject, content, sources = piece.name, entity_text(piece.name, piece.entity_type), []
                details = {"name": piece.name, "entityType": piece.entity_type}
            case Link(relation):
                subject, content = relation.start, f"{relation.start} {relation.relation_type} {relation.end}"
                sources = [row.id for name in (relation.start, relation.end) for row in self.entities(name)[:1]]
                details = msgspec.to_builtins(relation)
            case Fact():
                if (entity := self.entity_of(piece)) is None:
                    return False
                subject, content, sources, details = piece.name, piece.text, [entity.id], {}
        key = self._first_id(piece)
        note = Memory(
            id=str(uuid.uuid4()) if self._is_taken(key) else key,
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

    def copy_to(self, other: Connection) -> None:
        rows = self.db.execute(f"SELECT * FROM memories WHERE {_IN_GRAPH}", (self.address.graph,))
        other.executemany(f"INSERT INTO memories VALUES ({', '.join('?' * len(rows.description))})", rows)

    def _select(self, index: str, clause: str, *values: str) -> list[Row]:
        query = (
            f"SELECT id, details, sources, content FROM memories INDEXED BY {index} "
            f"WHERE {clause} AND {_IN_GRAPH} AND (NOT ? OR project = ?)"
        )
        found = self.db.execute(query, (*values, self.address.graph, self.address.confined, self.address.project))
        rows = []
        for key, text, sources, content in found:
            details = _decode_details(text)
            rows.append(Row(details.place, key, details, sources, content))
        return sorted(rows)

    def _first_id(self, piece: Piece) -> str:
        """The id of a piece's first stay in the graph. Its tombstone keeps a file from bringing the piece back."""
        identity = Node(piece.name, "", piece.copy) if isinstance(piece, Node) else piece
        return derived_id(origins.GRAPH, self.address.graph, msgspec.json.encode(identity).decode())

    def _is_taken(self, key: str) -> bool:
        query = "SELECT 1 FROM memories WHERE id = ?1 UNION ALL SELECT 1 FROM tombstones WHERE id = ?1"
        return self.db.execute(query, (key,)).fetchone() is not None

    def _next_place(self) -> int:
        query = f"SELECT {_PLACE} FROM memories INDEXED BY graph_in_order WHERE {_IN_GRAPH} ORDER BY 1 DESC LIMIT 1"
        (last,) = self.db.execute(query, (self.address.graph,)).fetchone() or (0,)
        return max(int(last) + 1, time.time_ns() // 1000)


def entity_text(name: str, entity_type: str) -> str:
    return f"{name} ({entity_type})"


def entities_about(db: Connection, piece: Memory) -> list[GraphEntity]:
    """The entities that an observation or relation names as its sources."""
    query = f"SELECT id, details FROM memories WHERE id {memory_log.AMONG} AND +origin = '{origins.GRAPH}'"
    found = ((key, _decode_details(text)) for key, text in db.execute(query, (json.dumps(piece.sources),)))
    return [GraphEntity(key, it.name, it.entity_type, it.graph, it.place) for key, it in found if it.name is not None]


def graphs_in(db: Connection) -> list[int]:
    query = f"SELECT DISTINCT {_GRAPH} FROM memories WHERE origin = '{origins.GRAPH}' AND {_GRAPH} IS NOT NULL"
    return [graph for (graph,) in db.execute(query)]


def _assembled(rows: list[Row]) -> Graph:
    entities: dict[str | None, Entity] = {
        _sources_column(row.id): Entity(row.details.name, row.details.entity_type, [])
        for row in rows
        if row.details.name is not None
    }
    relations = []
    for row in rows:
        if row.details.start is not None:
            relations.append(row.relation)
        elif entity := entities.get(row.sources):
            entity.observations.append(row.content)
    return Graph(list(entities.values()), relations)


def _sources_column(entity_id: str) -> str:
    return f'["{entity_id}"]'


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
