"""The MCP tools and resource of `@modelcontextprotocol/server-memory`, the reference server."""

from collections.abc import Callable
from typing import Any

import msgspec

from recall.server.dispatch import Call, Reply, Resource, ResourceSpec, StructuredReply, Tool, Toolset, ToolSpec
from recall.server.toolsets import graph_schemas
from recall.server.toolsets.graph_schemas import Schema, array, record, text, texts
from recall.service.caller import Caller
from recall.service.graph import operations
from recall.service.graph.follower import GraphFileFollower
from recall.service.graph.operations import Entity, Graph, ObservationsToAdd, ObservationsToDelete, Relation

_NAME = text("An entity's exact name")
_ENTITIES = array(
    record(
        name=text("What identifies it; case matters"),
        entityType=text("Its sort, such as person or service"),
        observations=texts("Facts about it, one to a string"),
    )
)
_RELATIONS = array(
    record(**{"from": _NAME, "to": _NAME}, relationType=text("A verb that reads from one to the other, as in owns"))
)
_GRAPH = record(entities=_ENTITIES, relations=_RELATIONS)
_DELETED = record(success={"type": "boolean"}, message={"type": "string"})

_ARGUMENT_TYPES: dict[str, Any] = {
    "entities": list[Entity],
    "relations": list[Relation],
    "observations": list[ObservationsToAdd],
    "deletions": list[ObservationsToDelete],
    "entityNames": list[str],
    "names": list[str],
    "query": str,
}
"""The type in which an operation takes each argument of a tool."""

_Responder = Callable[[Call, list[Any]], tuple[dict[str, Any], str]]
"""Runs an operation on a call's arguments, and returns the reply's structured content and its text."""

_follower = GraphFileFollower()


def _adding_tool(operation: Callable[..., object], description: str, arguments: Schema, output: Schema) -> Tool:
    (output_key,) = output["properties"]

    def respond(call: Call, values: list[Any]) -> tuple[dict[str, Any], str]:
        added = msgspec.to_builtins(operation(call.caller, *values, client=call.client))
        return {output_key: added}, _indented_json(added)

    return _tool(operation.__name__, description, arguments, output, respond)


def _deleting_tool(operation: Callable[..., None], description: str, arguments: Schema) -> Tool:
    message = f"{operation.__name__.removeprefix('delete_').capitalize()} deleted successfully"

    def respond(call: Call, values: list[Any]) -> tuple[dict[str, Any], str]:
        operation(call.caller, *values)
        return {"success": True, "message": message}, message

    return _tool(operation.__name__, description, arguments, _DELETED, respond, destructive=True)


def _reading_tool(operation: Callable[..., Graph], description: str, arguments: Schema) -> Tool:
    def respond(call: Call, values: list[Any]) -> tuple[dict[str, Any], str]:
        graph = msgspec.to_builtins(operation(call.caller, *values))
        return graph, _indented_json(graph)

    return _tool(operation.__name__, description, arguments, _GRAPH, respond, read_only=True)


def _tool(
    name: str,
    description: str,
    arguments: Schema,
    output: Schema,
    respond: _Responder,
    *,
    read_only: bool = False,
    destructive: bool = False,
) -> Tool:
    def run(call: Call) -> Reply:
        # The reply is never deferred, so that calls sent together each see exactly those before them.
        given = graph_schemas.validated(name, arguments, call.arguments)
        values = [msgspec.convert(value, _ARGUMENT_TYPES[key]) for key, value in given.items()]
        warning = _follower.catch_up(call.caller)
        structured, reply_text = respond(call, values)
        return StructuredReply([block for block in (reply_text, warning) if block], structured)

    definition = ToolSpec(
        name=name,
        title=name.replace("_", " ").title(),
        description=description,
        input_schema=graph_schemas.for_input(arguments),
        output_schema=graph_schemas.for_output(output),
        annotations={
            "read_only_hint": read_only,
            "destructive_hint": destructive,
            "idempotent_hint": read_only or destructive,
            "open_world_hint": False,
        },
    )
    return Tool(definition, run)


def _indented_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


def _read_resource(caller: Caller) -> str:
    _follower.catch_up(caller)
    return _indented_json(operations.read_graph(caller))


_WRITING_TOOLS = [
    _adding_tool(
        operations.create_entities,
        "Remember people, projects or things as entities. A name that the graph has already is skipped.",
        record(entities=_ENTITIES),
        record(entities=_ENTITIES),
    ),
    _adding_tool(
        operations.create_relations,
        "Link entities, each link with a direction. A link that the graph has already is skipped.",
        record(relations=_RELATIONS),
        record(relations=_RELATIONS),
    ),
    _adding_tool(
        operations.add_observations,
        "Record further facts about entities. If one of them does not exist, nothing is added.",
        record(observations=array(record(entityName=_NAME, contents=texts("The facts, one to a string")))),
        record(results=array(record(entityName=_NAME, addedObservations=texts()))),
    ),
    _deleting_tool(
        operations.delete_entities,
        "Remove entities, with their observations and every relation that touches them.",
        record(entityNames=texts("Their exact names")),
    ),
    _deleting_tool(
        operations.delete_observations,
        "Remove facts that no longer hold, and keep their entities.",
        record(deletions=array(record(entityName=_NAME, observations=texts("The facts, exactly as recorded")))),
    ),
    _deleting_tool(
        operations.delete_relations,
        "Remove links, and keep the entities at their ends.",
        record(relations=_RELATIONS),
    ),
]
_READING_TOOLS = [
    _reading_tool(operations.read_graph, "Get every entity and relation that is remembered.", record()),
    _reading_tool(
        operations.search_nodes,
        "Find the entities whose name, type or an observation contains some text, with their relations.",
        record(query=text("Matched as one piece, in any case")),
    ),
    _reading_tool(
        operations.open_nodes,
        "Get the entities that have these names, with their relations.",
        record(names=texts("Their exact names")),
    ),
]

TOOLSET = Toolset(
    tools=[*_WRITING_TOOLS, *_READING_TOOLS],
    resources=[
        Resource(
            ResourceSpec(
                uri="memory://knowledge-graph",
                name="knowledge-graph",
                title="Knowledge Graph",
                description="Everything that read_graph returns",
                mime_type="application/json",
            ),
            _read_resource,
            changed_by=[tool.definition.name for tool in _WRITING_TOOLS],
        )
    ],
    on_start=_follower.start,
)
