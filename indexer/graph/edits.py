"""What each request does to a graph, down to the reference server's quirks.

A result holds no text, so it gives positions in the request.
"""

from collections.abc import Callable, Iterable
from sqlite3 import Connection
from typing import Any, NamedTuple

import msgspec

from indexer.graph import model
from indexer.graph.model import Address, Edit, Graph, Piece, facts_of, pieces_of
from indexer.graph.tables import GraphRows
from logs.db.connection import get_meta, set_meta
from logs.inbox.requests import Result
from logs.privacy.redaction import Redactor

_IMPORTED = "file of graph {}"


class Outcome(NamedTuple):
    result: Result
    doomed: frozenset[str] = frozenset()
    """The memories that the caller must now erase."""


def _add(rows: GraphRows, pieces: Iterable[Piece]) -> None:
    for piece in pieces:
        rows.add(piece)


def _create_entities(rows: GraphRows, request: model.CreateEntities) -> Outcome:
    # Names are checked against the graph, not against each other: one call can create namesakes.
    new = [number for number, entity in enumerate(request.entities) if not rows.entities(entity.name)]
    _add(rows, pieces_of(Graph(entities=[request.entities[number] for number in new])))
    return Outcome({"new": new})


def _create_relations(rows: GraphRows, request: model.CreateRelations) -> Outcome:
    new = [number for number, relation in enumerate(request.relations) if not rows.relations(relation)]
    _add(rows, pieces_of(Graph(relations=[request.relations[number] for number in new])))
    return Outcome({"new": new})


def _add_observations(rows: GraphRows, request: model.AddObservations) -> Outcome:
    """All or nothing. Of several namesakes, the first gets the observations."""
    named = [rows.entities(addition.entity_name) for addition in request.observations]
    if not all(named):
        return Outcome({"missing": named.index([])})
    added = []
    for addition, (entity, *_) in zip(request.observations, named, strict=True):
        new = [number for number, text in enumerate(addition.contents) if not rows.observations(entity, text)]
        _add(rows, facts_of(addition.entity_name, 0, (addition.contents[number] for number in new)))
        added.append(new)
    return Outcome({"new": added})


def _delete_entities(rows: GraphRows, request: model.DeleteEntities) -> Outcome:
    doomed: set[str] = set()
    for name in set(request.entity_names):
        for entity in rows.entities(name):
            doomed.update((entity.id, *rows.made_from(entity)))
        doomed.update(row.id for row in rows.relations_touching(name))
    return Outcome({}, frozenset(doomed))


def _delete_observations(rows: GraphRows, request: model.DeleteObservations) -> Outcome:
    doomed: set[str] = set()
    for deletion in request.deletions:
        for entity in rows.entities(deletion.entity_name)[:1]:
            doomed.update(row.id for text in set(deletion.observations) for row in rows.observations(entity, text))
    return Outcome({}, frozenset(doomed))


def _delete_relations(rows: GraphRows, request: model.DeleteRelations) -> Outcome:
    return Outcome({}, frozenset(row.id for relation in set(request.relations) for row in rows.relations(relation)))


def _merge(rows: GraphRows, request: model.Merge) -> Outcome:
    added = [number for number, piece in enumerate(request.pieces) if not rows.has_held(piece) and rows.add(piece)]
    if request.completes:
        set_meta(rows.db, _IMPORTED.format(request.address.graph), request.completes)
    return Outcome({"new": added})


def redacted_edit(request: Edit, redactor: Redactor) -> Edit:
    """Return the request with every name and observation redacted."""
    fields = msgspec.to_builtins(request)
    kept = {name: fields[name] for name in ("type", "address", "completes") if name in fields}
    if isinstance(request, model.Merge):
        # A piece is a list that starts with its type.
        kept["pieces"] = [[kind, *redactor.deep(values)] for kind, *values in fields["pieces"]]
    return msgspec.convert(
        {name: kept[name] if name in kept else redactor.deep(fields[name]) for name in fields}, type(request)
    )


def last_imported(db: Connection, address: Address) -> str | None:
    state: str | None = get_meta(db, _IMPORTED.format(address.graph))
    return state


EDITS: dict[type[Edit], Callable[[GraphRows, Any], Outcome]] = {
    model.CreateEntities: _create_entities,
    model.CreateRelations: _create_relations,
    model.AddObservations: _add_observations,
    model.DeleteEntities: _delete_entities,
    model.DeleteObservations: _delete_observations,
    model.DeleteRelations: _delete_relations,
    model.Merge: _merge,
}
