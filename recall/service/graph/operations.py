"""The reference server's nine operations. Each returns what that server would, with secrets redacted."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TypeVar

import msgspec

from indexer.graph import requests
from indexer.graph.assembled import GraphCache

# Front ends take the types of the arguments and results from this module.
from indexer.graph.model import Entity as Entity
from indexer.graph.model import Graph as Graph
from indexer.graph.model import Item, check_limits, items_of, observation_items
from indexer.graph.model import ObservationsToAdd as ObservationsToAdd
from indexer.graph.model import ObservationsToDelete as ObservationsToDelete
from indexer.graph.model import Relation as Relation
from indexer.graph.requests import GraphEdit
from indexer.graph.stored import StoredGraph
from logs.errors import BadInput
from logs.inbox.requests import Result
from recall.service.caller import Caller
from recall.service.graph import access

EditT = TypeVar("EditT", bound=GraphEdit)

_cache = GraphCache()


class AddedObservations(msgspec.Struct, rename="camel"):
    entity_name: str
    added_observations: list[str]


def create_entities(caller: Caller, entities: list[Entity], client: str | None = None) -> list[Entity]:
    """Add the entities whose names the graph lacks, and return them."""
    request = _redacted_request(caller, requests.CreateEntities, {"entities": entities}, client)
    result = _submit_addition(caller, request, items_of(Graph(entities=request.entities)))
    return [request.entities[index] for index in result["new"]]


def create_relations(caller: Caller, relations: list[Relation], client: str | None = None) -> list[Relation]:
    """Add the relations that the graph lacks, and return them."""
    request = _redacted_request(caller, requests.CreateRelations, {"relations": relations}, client)
    result = _submit_addition(caller, request, items_of(Graph(relations=request.relations)))
    return [request.relations[index] for index in result["new"]]


def add_observations(
    caller: Caller, observations: list[ObservationsToAdd], client: str | None = None
) -> list[AddedObservations]:
    """Add the observations that their entities lack, and return them. If an entity is missing, raise and add none."""
    request = _redacted_request(caller, requests.AddObservations, {"observations": observations}, client)
    additions = request.observations
    items = (item for addition in additions for item in observation_items(addition.entity_name, 0, addition.contents))
    result = _submit_addition(caller, request, items)
    if "missing" in result:
        raise BadInput(f"Entity with name {additions[result['missing']].entity_name} not found")
    return [
        AddedObservations(addition.entity_name, [addition.contents[index] for index in new])
        for addition, new in zip(additions, result["new"], strict=True)
    ]


def delete_entities(caller: Caller, names: list[str]) -> None:
    """Delete the entities with these names, their observations, and every relation that touches them."""
    access.submit_edit(caller.store, _redacted_request(caller, requests.DeleteEntities, {"entityNames": names}))


def delete_observations(caller: Caller, deletions: list[ObservationsToDelete]) -> None:
    access.submit_edit(caller.store, _redacted_request(caller, requests.DeleteObservations, {"deletions": deletions}))


def delete_relations(caller: Caller, relations: list[Relation]) -> None:
    access.submit_edit(caller.store, _redacted_request(caller, requests.DeleteRelations, {"relations": relations}))


def read_graph(caller: Caller) -> Graph:
    with _open_graph(caller) as stored, _cache.current(stored) as graph:
        return graph.whole()


def search_nodes(caller: Caller, query: str) -> Graph:
    """Return the entities whose name, type or an observation contains the query, with their relations."""
    with _open_graph(caller) as stored, _cache.current(stored) as graph:
        return graph.search(query)


def open_nodes(caller: Caller, names: list[str]) -> Graph:
    """Return the entities with these names, with their relations."""
    with _open_graph(caller) as graph:
        return graph.read_named(caller.redactor().deep(names))


def _open_graph(caller: Caller) -> AbstractContextManager[StoredGraph]:
    return access.open_graph(caller.store, access.address_of(caller))


def _redacted_request(
    caller: Caller, request_type: type[EditT], fields: dict[str, object], client: str | None = None
) -> EditT:
    # Names are redacted wherever they are given, so a name that holds a secret still finds its entity.
    redacted = caller.redactor().deep(msgspec.to_builtins(fields))
    return msgspec.convert({"address": access.address_of(caller, client), **redacted}, request_type)


def _submit_addition(caller: Caller, request: GraphEdit, items: Iterable[Item]) -> Result:
    caller.check_recorded("nothing was saved")
    for item in items:
        check_limits(item)
    return access.submit_edit(caller.store, request)
