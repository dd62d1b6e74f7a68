"""The nine operations. Each takes checked arguments and returns what the reference server would."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import msgspec

from logs import graph
from logs.errors import BadInput
from logs.graph import Address, Edit, Graph, Piece, facts_of, pieces_of
from logs.requests import Verdict
from recall.caller import Caller
from recall.graph import access, jsonl

E = TypeVar("E", bound=Edit)


class Asked(NamedTuple):
    caller: Caller
    address: Address
    arguments: dict[str, Any]

    def request(self, kind: type[E]) -> E:
        # Names are redacted wherever they are given, so a name that holds a secret still finds its entity.
        return msgspec.convert({"address": self.address, **self.caller.redactor().deep(self.arguments)}, kind)

    def add(self, request: Edit, pieces: Iterable[Piece]) -> Verdict:
        self.caller.check_recorded("nothing was saved")
        for piece in pieces:
            jsonl.check_limits(piece)
        return access.write(self.caller.store, request)

    def delete(self, kind: type[Edit], what: str) -> dict[str, Any]:
        access.write(self.caller.store, self.request(kind))
        return {"success": True, "message": f"{what} deleted successfully"}


def create_entities(asked: Asked) -> dict[str, Any]:
    request = asked.request(graph.CreateEntities)
    verdict = asked.add(request, pieces_of(Graph(entities=request.entities)))
    return {"entities": [request.entities[number] for number in verdict["new"]]}


def create_relations(asked: Asked) -> dict[str, Any]:
    request = asked.request(graph.CreateRelations)
    verdict = asked.add(request, pieces_of(Graph(relations=request.relations)))
    return {"relations": [request.relations[number] for number in verdict["new"]]}


def add_observations(asked: Asked) -> dict[str, Any]:
    request = asked.request(graph.AddObservations)
    additions = request.observations
    verdict = asked.add(request, (fact for item in additions for fact in facts_of(item.entity_name, 0, item.contents)))
    if "missing" in verdict:
        raise BadInput(f"Entity with name {additions[verdict['missing']].entity_name} not found")
    return {
        "results": [
            {"entityName": addition.entity_name, "addedObservations": [addition.contents[number] for number in new]}
            for addition, new in zip(additions, verdict["new"], strict=True)
        ]
    }


def delete_entities(asked: Asked) -> dict[str, Any]:
    return asked.delete(graph.DeleteEntities, "Entities")


def delete_observations(asked: Asked) -> dict[str, Any]:
    return asked.delete(graph.DeleteObservations, "Observations")


def delete_relations(asked: Asked) -> dict[str, Any]:
    return asked.delete(graph.DeleteRelations, "Relations")


def read_graph(asked: Asked) -> Graph:
    with access.reading(asked.caller.store, asked.address) as rows:
        return rows.whole()


def search_nodes(asked: Asked) -> Graph:
    with access.reading(asked.caller.store, asked.address) as rows:
        return rows.search(asked.arguments["query"])


def open_nodes(asked: Asked) -> Graph:
    with access.reading(asked.caller.store, asked.address) as rows:
        return rows.around(asked.caller.redactor().deep(asked.arguments["names"]))
