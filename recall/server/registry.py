"""The toolsets that `serve --tools` offers. To add a tool, list it in a toolset's `TOOLSET`."""

from recall.server.toolsets import context, graph, memory

TOOLSETS = {
    "memory": [context.TOOLSET, memory.TOOLSET],
    "graph": [graph.TOOLSET],
    "all": [context.TOOLSET, graph.TOOLSET, memory.TOOLSET],
}
