"""What each request does to a graph, including the reference server's quirks.

A result must hold no text, so it names the items that were added by their positions in the request.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from indexer.graph import requests
from indexer.graph.model import Graph, Item, items_of, observation_items
from indexer.graph.requests import GraphEdit
from indexer.graph.stored import StoredGraph
from logs.inbox.requests import Result
from logs.privacy.redaction import Redactor


class EditOutcome(NamedTuple):
    result: Result
    ids_to_erase: frozenset[str] = frozenset()
    """The memories that the edit deletes. The caller must erase them."""


def apply_edit(graph: StoredGraph, request: GraphEdit) -> EditOutcome:
    return EDITS[type(request)](graph, request)


def redacted_edit(request: GraphEdit, redactor: Redactor) -> GraphEdit:
    """Return the request with every name and observation redacted."""
    fields = msgspec.to_builtins(request)
    for name, value in fields.items():
        if name == "pieces":
            # An item is encoded as a list that starts with its tag.
            fields[name] = [[tag, *redactor.deep(values)] for tag, *values in value]
        elif name not in ("type", "address", "completes"):
            fields[name] = redactor.deep(value)
    return msgspec.convert(fields, type(request))


def _add_all(graph: StoredGraph, items: Iterable[Item]) -> None:
    for item in items:
        graph.add(item)


def _create_entities(graph: StoredGraph, request: requests.CreateEntities) -> EditOutcome:
    # Names are checked against the graph, not against each other: one call can create two entities of one name.
    new = [index for index, entity in enumerate(request.entities) if not graph.entities_named(entity.name)]
    _add_all(graph, items_of(Graph(entities=[request.entities[index] for index in new])))
    return EditOutcome({"new": new})


def _create_relations(graph: StoredGraph, request: requests.CreateRelations) -> EditOutcome:
    new = [index for index, relation in enumerate(request.relations) if not graph.relations_equal_to(relation)]
    _add_all(graph, items_of(Graph(relations=[request.relations[index] for index in new])))
    return EditOutcome({"new": new})


def _add_observations(graph: StoredGraph, request: requests.AddObservations) -> EditOutcome:
    """Add the new observations, or none if an entity is missing. Of entities with one name, the first gets them."""
    matches = [graph.entities_named(addition.entity_name) for addition in request.observations]
    if not all(matches):
        return EditOutcome({"missing": matches.index([])})
    added = []
    for addition, (entity, *_) in zip(request.observations, matches, strict=True):
        new = [index for index, text in enumerate(addition.contents) if not graph.observations_of(entity, text)]
        _add_all(graph, observation_items(addition.entity_name, 0, (addition.contents[index] for index in new)))
        added.append(new)
    return EditOutcome({"new": added})


def _delete_entities(graph: StoredGraph, request: requests.DeleteEntities) -> EditOutcome:
    ids: set[str] = set()
    for name in set(request.entity_names):
        for entity in graph.entities_named(name):
            ids.update((entity.id, *graph.all_observation_ids(entity)))
        ids.update(row.id for row in graph.relations_touching(name))
    return EditOutcome({}, frozenset(ids))


def _delete_observations(graph: StoredGraph, request: requests.DeleteObservations) -> EditOutcome:
    ids: set[str] = set()
    for deletion in request.deletions:
        if entities := graph.entities_named(deletion.entity_name):
            for text in set(deletion.observations):
                ids.update(row.id for row in graph.observations_of(entities[0], text))
    return EditOutcome({}, frozenset(ids))


def _delete_relations(graph: StoredGraph, request: requests.DeleteRelations) -> EditOutcome:
    ids = frozenset(row.id for relation in set(request.relations) for row in graph.relations_equal_to(relation))
    return EditOutcome({}, ids)


def _import_items(graph: StoredGraph, request: requests.ImportItems) -> EditOutcome:
    new = []
    for index, item in enumerate(request.items):
        if graph.has_held(item):
            continue
        was_added = graph.add(item)
        if was_added:
            new.append(index)
    if request.file_state:
        graph.set_imported_file_state(request.file_state)
    return EditOutcome({"new": new})


EDITS: dict[type[GraphEdit], Callable[[StoredGraph, Any], EditOutcome]] = {
    requests.CreateEntities: _create_entities,
    requests.CreateRelations: _create_relations,
    requests.AddObservations: _add_observations,
    requests.DeleteEntities: _delete_entities,
    requests.DeleteObservations: _delete_observations,
    requests.DeleteRelations: _delete_relations,
    requests.ImportItems: _import_items,
}
