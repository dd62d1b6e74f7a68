"""Serves toolsets over standard input and output."""

import logging
import re
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import anyio
import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from logs.errors import BadInput, RecallError, describe
from logs.version import VERSION
from recall.server.dispatch import Call, Reply, Toolset
from recall.server.resources import Context, Resources
from recall.service.caller import Caller
from recall.service.confinement import visible_part

_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)

log = logging.getLogger(__name__)


def serve(caller: Caller, toolsets: Sequence[Toolset]) -> None:
    """Returns when the client closes standard input."""
    tools = {tool.definition.name: tool for toolset in toolsets for tool in toolset.tools}
    resources = Resources(caller, [item for toolset in toolsets for item in toolset.resources])

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.definition for tool in tools.values()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in tools:
                raise BadInput(f"there is no tool named {params.name[:60]!r}")
            reply = tools[params.name].run(_call(caller, context, params))
            result = _result(await _finish(reply) if callable(reply) else reply)
            await resources.announce(context, params.name)
            return result
        except Exception as error:  # the agent is told, and the window keeps its tools
            if not isinstance(error, RecallError):
                log.error("%s failed: %s", params.name, describe(error))
            # Bad input is the agent's own; any other failure may have been met in another project.
            message = describe(error) if isinstance(error, BadInput) else visible_part(caller, describe(error))
            return _result(message, is_error=True)

    server: Server[Any] = Server(
        "local-recall",
        version=VERSION,
        instructions="\n\n".join(toolset.instructions for toolset in toolsets if toolset.instructions) or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        **resources.handlers(),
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
