"""A knowledge graph in the shapes of `@modelcontextprotocol/server-memory`, and the requests that change one."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from logs.inbox.requests import Request

DEFAULT_GRAPH = 0


class Entity(Struct, rename="camel"):
    name: str
    entity_type: str
    observations: list[str]


class Relation(Struct, frozen=True, rename="camel"):
    start: str = field(name="from")
    end: str = field(name="to")
    relation_type: str


class Graph(Struct):
    entities: list[Entity] = []
    relations: list[Relation] = []


class Addition(Struct, rename="camel"):
    entity_name: str
    contents: list[str]


class Deletion(Struct, rename="camel"):
    entity_name: str
    observations: list[str]


class Node(Struct, frozen=True, tag="node", array_like=True):
    """An entity without its observations."""

    name: str
    entity_type: str
    copy: int


class Fact(Struct, frozen=True, tag="fact", array_like=True):
    name: str
    namesake: int
    """Which of the entities with that name it is about."""
    text: str
    copy: int


class Link(Struct, frozen=True, tag="link", array_like=True):
    relation: Relation
    copy: int


Piece = Node | Fact | Link
"""What one memory holds. The reference server keeps repeats within one call, so `copy` counts earlier equals."""


def pieces_of(graph: Graph) -> Iterator[Piece]:
    names: Counter[str] = Counter()
    for entity in graph.entities:
        yield Node(entity.name, entity.entity_type, names[entity.name])
        yield from facts_of(entity.name, names[entity.name], entity.observations)
        names[entity.name] += 1
    relations: Counter[Relation] = Counter()
    for relation in graph.relations:
        yield Link(relation, relations[relation])
        relations[relation] += 1


def facts_of(name: str, namesake: int, observations: Iterable[str]) -> Iterator[Fact]:
    texts: Counter[str] = Counter()
    for text in observations:
        yield Fact(name, namesake, text, texts[text])
        texts[text] += 1


class Address(Struct, frozen=True):
    """Which graph, as seen from where."""

    graph: int
    """A number, which neither a redaction pattern nor `forget --matching` can mistake for someone's words."""
    project: str
    confined: bool = False
    """Whether only what was written in `project` is seen."""
    client: str | None = None


class Edit(Request):
    address: Address


class CreateEntities(Edit, tag="graph_create_entities"):
    entities: list[Entity]


class CreateRelations(Edit, tag="graph_create_relations"):
    relations: list[Relation]


class AddObservations(Edit, tag="graph_add_observations"):
    observations: list[Addition]


class DeleteEntities(Edit, tag="graph_delete_entities", rename="camel"):
    entity_names: list[str]


class DeleteObservations(Edit, tag="graph_delete_observations"):
    deletions: list[Deletion]


class DeleteRelations(Edit, tag="graph_delete_relations"):
    relations: list[Relation]


class Merge(Edit, tag="graph_merge"):
    """Adds the pieces of a file that the graph has never held."""

    pieces: list[Piece]
    completes: str | None = None
    """The state of the followed file that is wholly imported once this is, so that no other window reads it."""
