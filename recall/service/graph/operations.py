"""The nine operations. Each takes checked arguments and returns what the reference server would."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import msgspec

from indexer.graph import jsonl, model
from indexer.graph.model import Address, Edit, Graph, Piece, facts_of, pieces_of
from logs.errors import BadInput
from logs.inbox.requests import Result
from recall.service.caller import Caller
from recall.service.graph import access

E = TypeVar("E", bound=Edit)


class Asked(NamedTuple):
    caller: Caller
    address: Address
    arguments: dict[str, Any]

    def request(self, kind: type[E]) -> E:
        # Names are redacted wherever they are given, so a name that holds a secret still finds its entity.
        return msgspec.convert({"address": self.address, **self.caller.redactor().deep(self.arguments)}, kind)

    def add(self, request: Edit, pieces: Iterable[Piece]) -> Result:
        self.caller.check_recorded("nothing was saved")
        for piece in pieces:
            jsonl.check_limits(piece)
        return access.write(self.caller.store, request)

    def delete(self, kind: type[Edit], what: str) -> dict[str, Any]:
        access.write(self.caller.store, self.request(kind))
        return {"success": True, "message": f"{what} deleted successfully"}


def create_entities(asked: Asked) -> dict[str, Any]:
    request = asked.request(model.CreateEntities)
    result = asked.add(request, pieces_of(Graph(entities=request.entities)))
    return {"entities": [request.entities[number] for number in result["new"]]}


def create_relations(asked: Asked) -> dict[str, Any]:
    request = asked.request(model.CreateRelations)
    result = asked.add(request, pieces_of(Graph(relations=request.relations)))
    return {"relations": [request.relations[number] for number in result["new"]]}


def add_observations(asked: Asked) -> dict[str, Any]:
    request = asked.request(model.AddObservations)
    additions = request.observations
    result = asked.add(request, (fact for item in additions for fact in facts_of(item.entity_name, 0, item.contents)))
    if "missing" in result:
        raise BadInput(f"Entity with name {additions[result['missing']].entity_name} not found")
    return {
        "results": [
            {"entityName": addition.entity_name, "addedObservations": [addition.contents[number] for number in new]}
            for addition, new in zip(additions, result["new"], strict=True)
        ]
    }


def delete_entities(asked: Asked) -> dict[str, Any]:
    return asked.delete(model.DeleteEntities, "Entities")


def delete_observations(asked: Asked) -> dict[str, Any]:
    return asked.delete(model.DeleteObservations, "Observations")


def delete_relations(asked: Asked) -> dict[str, Any]:
    return asked.delete(model.DeleteRelations, "Relations")


def read_graph(asked: Asked) -> Graph:
    with access.reading(asked.caller.store, asked.address) as rows:
        return rows.whole()


def search_nodes(asked: Asked) -> Graph:
    with access.reading(asked.caller.store, asked.address) as rows:
        return rows.search(asked.arguments["query"])


def open_nodes(asked: Asked) -> Graph:
    with access.reading(asked.caller.store, asked.address) as rows:
        return rows.around(asked.caller.redactor().deep(asked.arguments["names"]))
