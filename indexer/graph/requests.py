"""The requests that change a graph. Their tags and JSON field names are part of the inbox's format."""

from msgspec import field

from indexer.graph.model import Entity, GraphAddress, Item, ObservationsToAdd, ObservationsToDelete, Relation
from logs.inbox.requests import Request


class GraphEdit(Request):
    address: GraphAddress


class CreateEntities(GraphEdit, tag="graph_create_entities"):
    entities: list[Entity]


class CreateRelations(GraphEdit, tag="graph_create_relations"):
    relations: list[Relation]


class AddObservations(GraphEdit, tag="graph_add_observations"):
    observations: list[ObservationsToAdd]


class DeleteEntities(GraphEdit, tag="graph_delete_entities", rename="camel"):
    entity_names: list[str]


class DeleteObservations(GraphEdit, tag="graph_delete_observations"):
    deletions: list[ObservationsToDelete]


class DeleteRelations(GraphEdit, tag="graph_delete_relations"):
    relations: list[Relation]


class ImportItems(GraphEdit, tag="graph_merge"):
    """Adds those items of a file that the graph has never held."""

    items: list[Item] = field(name="pieces")
    file_state: str | None = field(default=None, name="completes")
    """Set on the last request for a followed file. It is recorded, so that no other window imports that file again."""
