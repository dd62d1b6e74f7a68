"""The tools and resource of `@modelcontextprotocol/server-memory`."""

from collections.abc import Callable
from typing import Any

import msgspec

from recall.server.dispatch import Call, Reply, Resource, ResourceSpec, StructuredReply, Tool, Toolset, ToolSpec
from recall.server.toolsets import graph_schemas
from recall.server.toolsets.graph_schemas import Schema, array, record, text, texts
from recall.service.caller import Caller
from recall.service.graph import access, operations
from recall.service.graph.follower import Follower
from recall.service.graph.operations import Asked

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
_DONE = record(success={"type": "boolean"}, message={"type": "string"})

_follower = Follower()


def _tool(operation: Callable[[Asked], Any], description: str, arguments: Schema, result: Schema) -> Tool:
    name = operation.__name__
    reads, deletes = result is _GRAPH, result is _DONE

    def run(call: Call) -> Reply:
        # Never deferred, so that calls sent together each see exactly those before them.
        given = graph_schemas.checked(name, arguments, call.arguments)
        warning = _follower.catch_up(call.caller)
        reply = msgspec.to_builtins(operation(Asked(call.caller, access.address_of(call.caller, call.client), given)))
        shown = reply["message"] if deletes else _indented(reply if reads else next(iter(reply.values())))
        return StructuredReply([text for text in (shown, warning) if text], reply)

    definition = ToolSpec(
        name=name,
        title=name.replace("_", " ").title(),
        description=description,
        input_schema=graph_schemas.for_input(arguments),
        output_schema=graph_schemas.for_output(result),
        annotations={
            "read_only_hint": reads,
            "destructive_hint": deletes,
            "idempotent_hint": reads or deletes,
            "open_world_hint": False,
        },
    )
    return Tool(definition, run)


def _indented(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


def _read_resource(caller: Caller) -> str:
    _follower.catch_up(caller)
    return _indented(operations.read_graph(Asked(caller, access.address_of(caller), {})))


_WRITING = [
    _tool(
        operations.create_entities,
        "Remember people, projects or things as entities. A name that the graph has already is skipped.",
        record(entities=_ENTITIES),
        record(entities=_ENTITIES),
    ),
    _tool(
        operations.create_relations,
        "Link entities, each link with a direction. A link that the graph has already is skipped.",
        record(relations=_RELATIONS),
        record(relations=_RELATIONS),
    ),
    _tool(
        operations.add_observations,
        "Record further facts about entities. If one of them does not exist, nothing is added.",
        record(observations=array(record(entityName=_NAME, contents=texts("The facts, one to a string")))),
        record(results=array(record(entityName=_NAME, addedObservations=texts()))),
    ),
    _tool(
        operations.delete_entities,
        "Remove entities, with their observations and every relation that touches them.",
        record(entityNames=texts("Their exact names")),
        _DONE,
    ),
    _tool(
        operations.delete_observations,
        "Remove facts that no longer hold, and keep their entities.",
        record(deletions=array(record(entityName=_NAME, observations=texts("The facts, exactly as recorded")))),
        _DONE,
    ),
    _tool(
        operations.delete_relations,
        "Remove links, and keep the entities at their ends.",
        record(relations=_RELATIONS),
        _DONE,
    ),
]
_READING = [
    _tool(operations.read_graph, "Get every entity and relation that is remembered.", record(), _GRAPH),
    _tool(
        operations.search_nodes,
        "Find the entities whose name, type or an observation contains some text, with their relations.",
        record(query=text("Matched as one piece, in any case")),
        _GRAPH,
    ),
    _tool(
        operations.open_nodes,
        "Get the entities that have these names, with their relations.",
        record(names=texts("Their exact names")),
        _GRAPH,
    ),
]

TOOLSET = Toolset(
    tools=[*_WRITING, *_READING],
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
            changed_by=[tool.definition.name for tool in _WRITING],
        )
    ],
    on_start=_follower.start,
)
