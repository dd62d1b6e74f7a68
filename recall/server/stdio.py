"""Serves toolsets over standard input and output."""

import logging
import re
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import anyio
import msgspec
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from logs.errors import BadInput, RecallError, describe
from logs.version import VERSION
from recall.caller import Caller
from recall.server.tool import Call, Reply, Toolset

Context = ServerRequestContext[Any]

_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)

log = logging.getLogger(__name__)


def serve(caller: Caller, toolsets: Sequence[Toolset]) -> None:
    """Returns when the client closes standard input."""
    tools = {tool.definition.name: tool for toolset in toolsets for tool in toolset.tools}
    resources = {str(item.definition.uri): item for toolset in toolsets for item in toolset.resources}

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.definition for tool in tools.values()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in tools:
                raise BadInput(f"there is no tool named {params.name[:60]!r}")
            reply = tools[params.name].run(_call(caller, context, params))
            return _result(await _finish(reply) if callable(reply) else reply)
        except Exception as error:  # the agent is told, and the window keeps its tools
            if not isinstance(error, RecallError):
                log.error("%s failed: %s", params.name, describe(error))
            return _result(describe(error), is_error=True)

    async def list_resources(context: Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[item.definition for item in resources.values()])

    async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if (item := resources.get(str(params.uri))) is None:
            raise MCPError(types.INVALID_PARAMS, f"Resource {params.uri} not found")
        text = types.TextResourceContents(uri=params.uri, mime_type=item.definition.mime_type, text=item.read(caller))
        return types.ReadResourceResult(contents=[text])

    server: Server[Any] = Server(
        "local-recall",
        version=VERSION,
        instructions="\n\n".join(toolset.instructions for toolset in toolsets if toolset.instructions) or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources if resources else None,
        on_read_resource=read_resource if resources else None,
    )

    async def run() -> None:
        async with stdio_server(stdin=_lines()) as (incoming, outgoing):  # type: ignore[arg-type]
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


async def _lines() -> AsyncIterator[str]:
    """The SDK rejects a whole request for half an emoji, which a client that cuts UTF-16 text can send."""
    async for line in anyio.wrap_file(sys.stdin.buffer):
        yield _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], line).decode(errors="replace")


async def _finish(rest: Callable[[], Reply]) -> Reply:
    return await anyio.to_thread.run_sync(rest, abandon_on_cancel=True)


def _call(caller: Caller, context: Context, params: types.CallToolRequestParams) -> Call:
    client = context.session.client_params
    call_id = dict(params.meta or {}).get("claudecode/toolUseId")
    name = client.client_info.name[:100] if client else "mcp"
    return Call(caller, params.arguments or {}, name, str(call_id)[:200] if call_id else None)


def _result(reply: Reply, *, is_error: bool = False) -> types.CallToolResult:
    if isinstance(reply, types.CallToolResult):
        return reply
    text = reply if isinstance(reply, str) else msgspec.json.encode(reply).decode()
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)
