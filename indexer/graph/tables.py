"""The queries on a graph's rows in `memories`.

A graph has no table of its own. Each entity, observation and relation is a note of origin `graph`, so whatever
exports, redacts or forgets notes does the same to the graph. An observation or relation names its entities as
`sources`, and is forgotten with them. `state` is ignored, because superseding a note must not change a graph.
"""

import json
from collections.abc import Iterable
from sqlite3 import Connection, Cursor
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from indexer.graph.model import EntityRecord, GraphAddress, Relation
from logs import origins
from logs.db.memory_log import AMONG

# SQLite uses an index on an expression only where a query spells it the same way.
_GRAPH, _PLACE, _NAME, _START, _END = (
    f"json_extract(details, '$.{key}')" for key in ("graph", "place", "name", "from", "to")
)
# Some versions of json_extract stop at a NUL, so both sides go through it, and Python compares again.
_JSON_PARAMETER = "json_extract(?, '$')"
_IN_GRAPH = f"origin = '{origins.GRAPH}' AND {_GRAPH} = ?"


class GraphDetails(Struct, rename="camel"):
    """The `details` of a graph's note. An entity has a `name`, a relation a `start`, and an observation neither."""

    graph: int
    place: int
    """Its position in the order of the graph. Unlike `seq`, it travels with an export."""
    name: str | None = None
    entity_type: str = ""
    start: str | None = field(default=None, name="from")
    end: str = field(default="", name="to")
    relation_type: str = ""


_decode_details = msgspec.json.Decoder(GraphDetails).decode


class GraphRow(NamedTuple):
    """One item's note. Rows sort in the order of the graph."""

    place: int
    id: str
    details: GraphDetails
    sources: str | None
    """The column's JSON, undecoded. For an observation it equals `sources_column` of its entity's id."""
    content: str
    seq: int

    @property
    def relation(self) -> Relation:
        return Relation(self.details.start or "", self.details.end, self.details.relation_type)


class GraphChange(NamedTuple):
    number: int
    seq: int
    nonce: int


class GraphRows:
    """Queries on one graph. Those that return a `GraphRow` see only what the address may see, in the graph's order."""

    def __init__(self, db: Connection, address: GraphAddress) -> None:
        self.db, self.address = db, address

    def all_rows(self) -> list[GraphRow]:
        return self._select("graph_in_order", "1")

    def rows_at(self, seqs: Iterable[int]) -> list[GraphRow]:
        return self._select(None, f"seq {AMONG}", json.dumps(list(seqs)))

    def entities_named(self, name: str) -> list[GraphRow]:
        rows = self._select("graph_by_name", f"{_NAME} = {_JSON_PARAMETER}", _as_json(name))
        return [row for row in rows if row.details.name == name]

    def observations_of(self, entity: GraphRow, text: str | None = None) -> list[GraphRow]:
        """Return an entity's observations, or only those that equal `text`."""
        if text is None:
            rows = self._select("graph_by_entity", "sources = ?", sources_column(entity.id))
        else:
            rows = self._select("graph_by_entity", "sources = ? AND content = ?", sources_column(entity.id), text)
        return [row for row in rows if row.details.start is None]

    def relations_equal_to(self, relation: Relation) -> list[GraphRow]:
        condition = f"{_START} = {_JSON_PARAMETER} AND {_END} = {_JSON_PARAMETER}"
        rows = self._select("graph_by_start", condition, _as_json(relation.start), _as_json(relation.end))
        return [row for row in rows if row.relation == relation]

    def relations_touching(self, name: str) -> list[GraphRow]:
        """Return the relations that start at this name, and then those that end at it."""
        starting = self._select("graph_by_start", f"{_START} = {_JSON_PARAMETER}", _as_json(name))
        ending = self._select("graph_by_end", f"{_END} = {_JSON_PARAMETER}", _as_json(name))
        return [row for row in (*starting, *ending) if name in (row.details.start, row.details.end)]

    def all_observation_ids(self, entity: GraphRow) -> list[str]:
        """Return the ids of an entity's observations, whichever project wrote them."""
        query = f"SELECT id FROM memories WHERE origin = '{origins.GRAPH}' AND sources = ? AND {_START} IS NULL"
        return [key for (key,) in self.db.execute(query, (sources_column(entity.id),))]

    def raw_rows(self) -> Cursor:
        """Return every column of the graph's notes, in every project."""
        return self.db.execute(f"SELECT * FROM memories WHERE {_IN_GRAPH}", (self.address.graph,))

    def last_place(self) -> int:
        query = f"SELECT {_PLACE} FROM memories INDEXED BY graph_in_order WHERE {_IN_GRAPH} ORDER BY 1 DESC LIMIT 1"
        row = self.db.execute(query, (self.address.graph,)).fetchone()
        return int(row[0]) if row else 0

    def _select(self, index: str | None, condition: str, *values: str) -> list[GraphRow]:
        table = f"memories INDEXED BY {index}" if index else "memories NOT INDEXED"
        query = (
            f"SELECT id, details, sources, content, seq FROM {table} "
            f"WHERE {condition} AND {_IN_GRAPH} AND (NOT ? OR project = ?)"
        )
        found = self.db.execute(query, (*values, self.address.graph, self.address.confined, self.address.project))
        rows = []
        for key, details_json, sources, content, seq in found:
            details = _decode_details(details_json)
            rows.append(GraphRow(details.place, key, details, sources, content, seq))
        return sorted(rows)


def last_change(db: Connection) -> GraphChange | None:
    """Return the latest change to any graph, or None if the database's format records none."""
    row = db.execute("SELECT number, seq, nonce FROM graph_changes ORDER BY number DESC LIMIT 1").fetchone()
    return GraphChange(*row) if row else None


def changed_since(db: Connection, change: GraphChange) -> set[int] | None:
    """Return the notes that changed after a change, or None if that one is too old or is another database's."""
    query = "SELECT number, seq, nonce FROM graph_changes WHERE number >= ? ORDER BY number"
    rows = db.execute(query, (change.number,)).fetchall()
    return {seq for _, seq, _ in rows[1:]} if rows[:1] == [change] else None


def entity_records(db: Connection, ids: list[str]) -> list[EntityRecord]:
    """Return those of these memories that are entities."""
    query = f"SELECT id, details FROM memories WHERE id {AMONG} AND +origin = '{origins.GRAPH}'"
    records = []
    for key, details_json in db.execute(query, (json.dumps(ids),)):
        details = _decode_details(details_json)
        if details.name is not None:
            records.append(EntityRecord(key, details.name, details.entity_type, details.graph, details.place))
    return records


def referenced_entity_ids(db: Connection, ignoring: Iterable[str]) -> set[str]:
    """Return the ids of the entities that an observation or relation refers to, other than those in `ignoring`."""
    query = (
        f"SELECT value FROM memories, json_each(sources) WHERE origin = '{origins.GRAPH}' AND NOT memories.id {AMONG}"
    )
    return {key for (key,) in db.execute(query, (json.dumps(list(ignoring)),))}


def graph_ids(db: Connection) -> list[int]:
    query = f"SELECT DISTINCT {_GRAPH} FROM memories WHERE origin = '{origins.GRAPH}' AND {_GRAPH} IS NOT NULL"
    return [graph for (graph,) in db.execute(query)]


def sources_column(entity_id: str) -> str:
    """Return the `sources` column of an observation of this entity."""
    return f'["{entity_id}"]'


def _as_json(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
