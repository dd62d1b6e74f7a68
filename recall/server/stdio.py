"""Serves toolsets over standard input and output."""

import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from logs.version import VERSION
from recall.server.connection import Connection
from recall.server.dispatch import Reply, StructuredReply, Toolset, ToolSpec, failure_message, run_tool
from recall.server.handshake import serve_both_generations
from recall.server.resources import Context, Resources
from recall.server.structured import StructuredContent
from recall.service.caller import Caller
from recall.service.hosting import client_input

# An escaped backslash, a surrogate pair or, in group 1, a lone surrogate.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


def serve(caller: Caller, toolsets: Sequence[Toolset]) -> None:
    """Answer the client until it closes standard input."""
    tools = {tool.definition.name: tool for toolset in toolsets for tool in toolset.tools}
    connection, structured = Connection(caller), StructuredContent()
    resources = Resources(lambda: connection.caller, [item for toolset in toolsets for item in toolset.resources])

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool.definition) for tool in tools.values()])

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            call = await connection.call(context, params)
            if isinstance(call, types.InputRequiredResult):
                return call
            reply = run_tool(tools, params.name, call)
            if callable(reply):
                reply = await anyio.to_thread.run_sync(reply, abandon_on_cancel=True)
            result = _result(reply)
            await resources.announce(context, params.name)
            return structured.hold(context.request_id, result)
        except Exception as error:  # the agent is told, and the window keeps its tools
            return _result(failure_message(connection.caller, params.name, error), is_error=True)

    server: Server[Any] = Server(
        "local-recall",
        version=VERSION,
        instructions="\n\n".join(toolset.instructions for toolset in toolsets if toolset.instructions) or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        **resources.handlers(),
    )

    async def run() -> None:
        async with (
            stdio_server(stdin=_lines()) as (incoming, outgoing),  # type: ignore[arg-type]
            structured.restoring(outgoing) as restoring,
        ):
            await serve_both_generations(server, incoming, restoring)

    anyio.run(run)


async def _lines() -> AsyncIterator[str]:
    """Yield the lines of standard input, with each lone surrogate replaced.

    The SDK rejects a whole request for half an emoji, which a client that cuts UTF-16 text can send.
    """
    async for line in anyio.wrap_file(client_input()):
        yield _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], line).decode(errors="replace")


def _listed(spec: ToolSpec) -> types.Tool:
    return types.Tool(
        name=spec.name,
        title=spec.title,
        description=spec.description,
        input_schema=spec.input_schema,
        output_schema=spec.output_schema,
        annotations=types.ToolAnnotations(**spec.annotations),
        _meta=spec.meta,
    )


def _result(reply: Reply, *, is_error: bool = False) -> types.CallToolResult:
    if isinstance(reply, StructuredReply):
        blocks = [types.TextContent(type="text", text=text) for text in reply.texts]
        return types.CallToolResult(content=[*blocks], structured_content=reply.structured)
    text = reply if isinstance(reply, str) else msgspec.json.encode(reply).decode()
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)
