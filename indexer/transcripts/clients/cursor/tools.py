"""Turns one of Cursor's tool calls into events. Its three forms of chat share the tools, under changing names."""

import os
from collections.abc import Iterator

from indexer.transcripts import tool_calls
from indexer.transcripts.events import Edited, Event, JsonObject
from indexer.transcripts.tool_calls import Tool, ToolCall

_MCP_CALLERS = ("CallMcpTool", "CallDynamicTool")
"""The tools through which later versions call every tool of an MCP server."""
_OTHER_NAMES = {
    "path": ("file_path", "path", "target_file", "targetFile", "relativeWorkspacePath"),
    "new_string": ("new_string", "code_edit", "streamingContent"),
    "description": ("description", "explanation"),
}


def events(call: ToolCall) -> Iterator[Event]:
    if call.name in _MCP_CALLERS:
        name = f"{_first(call.arguments, ('server', 'namespace'))} {call.arguments['toolName']}".strip()
        call = call._replace(name=name, arguments=call.arguments.get("arguments") or {}, is_mcp=True)
    elif call.name.startswith(("mcp_", "mcp-")):
        call = call._replace(is_mcp=True)
    else:
        renamed = {name: _first(call.arguments, others) for name, others in _OTHER_NAMES.items()}
        call = call._replace(arguments=call.arguments | renamed)
    return tool_calls.events_of(call, _TOOLS)


def path_in(arguments: JsonObject) -> str:
    """Return the file that a call's arguments name, or ""."""
    return _first(arguments, _OTHER_NAMES["path"])


def _first(arguments: JsonObject, names: tuple[str, ...]) -> str:
    return next((value for name in names if isinstance(value := arguments.get(name), str) and value), "")


def _delete(call: ToolCall) -> Iterator[Event]:
    if path := call.arguments["path"]:
        yield Edited(call.where, call.key, os.path.join(call.where.cwd, path), "", "Deleted", call.refused)


_TOOLS: dict[str, Tool] = {
    **dict.fromkeys(("run_terminal_cmd", "run_terminal_command_v2", "Shell"), tool_calls.command),
    **dict.fromkeys(("search_replace", "edit_file", "edit_file_v2", "StrReplace", "MultiEdit"), tool_calls.edit),
    **dict.fromkeys(("write", "Write"), tool_calls.write),
    **dict.fromkeys(("apply_patch", "ApplyPatch"), tool_calls.patch),
    **dict.fromkeys(("delete_file", "Delete"), _delete),
    **dict.fromkeys(("read_file", "read_file_v2", "Read", "ReadFile"), tool_calls.read),
    **dict.fromkeys(("web_search", "WebSearch"), tool_calls.web_search),
    **dict.fromkeys(("web_fetch", "WebFetch"), tool_calls.fetch),
}
