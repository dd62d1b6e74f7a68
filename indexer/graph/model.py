"""A knowledge graph in the shapes of `@modelcontextprotocol/server-memory`, which is called the reference server."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated

from msgspec import Meta, Struct, field

from logs import limits

DEFAULT_GRAPH = 0

_DatabaseInteger = Annotated[int, Meta(ge=0, le=2**62)]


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


class ObservationsToAdd(Struct, rename="camel"):
    entity_name: str
    contents: list[str]


class ObservationsToDelete(Struct, rename="camel"):
    entity_name: str
    observations: list[str]


class GraphAddress(Struct, frozen=True):
    """Names one of the store's graphs, and who is reading or writing it."""

    graph: int
    """The graph's id. It is a number, so that no redaction pattern or `forget --matching` can take it for text."""
    project: str
    confined: bool = False
    """Whether the caller sees only what was written in `project`."""
    client: str | None = None


class EntityRecord(Struct):
    """A stored entity as an export carries it, with all that another store needs to create it again."""

    id: str
    name: str
    entity_type: str
    graph: _DatabaseInteger
    place: _DatabaseInteger
    """Its position in the order of the graph."""


# An item's id is derived from its JSON, so the tags and the order of the fields must not change.


class EntityItem(Struct, frozen=True, tag="node", array_like=True):
    """An entity without its observations."""

    name: str
    entity_type: str
    occurrence: int


class ObservationItem(Struct, frozen=True, tag="fact", array_like=True):
    name: str
    entity_occurrence: int
    """Which of the entities with that name it is about."""
    text: str
    occurrence: int


class RelationItem(Struct, frozen=True, tag="link", array_like=True):
    relation: Relation
    occurrence: int


Item = EntityItem | ObservationItem | RelationItem
"""The part of a graph that one memory holds.

The reference server keeps duplicates within one call, so `occurrence` numbers the equal items, from 0.
"""


def items_of(graph: Graph) -> Iterator[Item]:
    """Yield each entity followed by its observations, and then the relations."""
    names: Counter[str] = Counter()
    for entity in graph.entities:
        yield EntityItem(entity.name, entity.entity_type, names[entity.name])
        yield from observation_items(entity.name, names[entity.name], entity.observations)
        names[entity.name] += 1
    relations: Counter[Relation] = Counter()
    for relation in graph.relations:
        yield RelationItem(relation, relations[relation])
        relations[relation] += 1


def observation_items(name: str, entity_occurrence: int, observations: Iterable[str]) -> Iterator[ObservationItem]:
    texts: Counter[str] = Counter()
    for text in observations:
        yield ObservationItem(name, entity_occurrence, text, texts[text])
        texts[text] += 1


def check_limits(item: Item) -> None:
    """Raise `BadInput` if a name, a type or an observation is too long."""
    match item:
        case ObservationItem():
            limits.check_length("an observation", item.text, limits.CONTENT_CHARS)
        case EntityItem():
            _check_labels(item.name, item.entity_type)
        case RelationItem(relation):
            _check_labels(relation.start, relation.end, relation.relation_type)


def entity_text(name: str, entity_type: str) -> str:
    """Return the content of the note that stores an entity."""
    return f"{name} ({entity_type})"


def _check_labels(*labels: str) -> None:
    for label in labels:
        limits.check_length("a name or type", label, limits.LABEL_CHARS)
