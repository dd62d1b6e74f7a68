"""Turns a tool call in a VS Code chat into events."""

import json
from collections.abc import Iterator
from urllib.parse import urlunsplit

from indexer.transcripts import actions, own_output
from indexer.transcripts.clients.editors import path_of
from indexer.transcripts.events import TOOL_OUTPUT, Acted, Event, JsonObject, Looked, Ran, SavedNote, Where
from indexer.transcripts.source import SHAPE_ERRORS

_DENIED, _SKIPPED = 0, 5
"""The values of `isConfirmed.type` for a call that the user did not allow."""


def events(call: JsonObject, where: Where, key: str, outputs: dict[str, list[str]]) -> Iterator[Event]:
    """Yield a call's events. `outputs` is from `outputs_by_command`, and loses the output that is used."""
    details, tool = call.get("toolSpecificData") or {}, call.get("toolId") or ""
    confirmed = call.get("isConfirmed")
    refused = confirmed.get("type") in (_DENIED, _SKIPPED) if isinstance(confirmed, dict) else confirmed is False
    if details.get("kind") == "terminal" or "commandLine" in details:
        line = details.get("commandLine") or {"original": details["command"]}
        told = outputs[line["original"]].pop(0) if outputs.get(line["original"]) else ""
        output = ((details.get("terminalCommandOutput") or {}).get("text") or told).replace("\r\n", "\n")
        failed = bool((details.get("terminalCommandState") or {}).get("exitCode"))
        yield Ran(where, key, line.get("userEdited") or line["original"], output, failed, refused=refused)
    elif tool == "copilot_readFile" and isinstance(message := call.get("invocationMessage"), dict):
        yield from (Looked(where, path_of(uri)) for uri in (message.get("uris") or {}).values())
    elif own_output.is_save(tool) and (note_id := own_output.saved_note_id(_mcp_output(call))):
        yield SavedNote(where, note_id)
    elif text := _described(tool, details, call.get("resultDetails") or {}):
        yield Acted(where, key, text, refused=refused)
    else:
        yield TOOL_OUTPUT


def outputs_by_command(metadata: JsonObject) -> dict[str, list[str]]:
    """Return what the model was told of each command. Its record of the calls shares no ids with the response."""
    results = metadata.get("toolCallResults") or {}
    outputs: dict[str, list[str]] = {}
    for call in (call for step in metadata.get("toolCallRounds") or () for call in step.get("toolCalls") or ()):
        if call.get("name") == "run_in_terminal":
            try:
                values = [block.get("value") for block in results[call["id"]]["content"]]
                command = json.loads(call["arguments"])["command"]
                outputs.setdefault(command, []).append("".join(text for text in values if isinstance(text, str)))
            except SHAPE_ERRORS:
                continue  # a call that was cancelled has no result, and its command is then stored without one
    return outputs


def _described(tool: str, details: JsonObject, result: JsonObject | list[JsonObject]) -> str:
    """Return the text of an action that is neither a command nor an edit, or nothing."""
    if details.get("kind") == "todoList":
        return actions.to_do((item["title"], item.get("status") == "completed") for item in details["todoList"])
    # `copilot_fetchWebPage` only calls this one, and is listed beside it.
    if tool == "vscode_fetchWebPage_internal":
        return actions.fetched(" ".join(map(_address, result)) if isinstance(result, list) else "")
    if tool.startswith("mcp_") and isinstance(result, dict):
        return actions.called(tool, details.get("rawInput") or json.loads(result.get("input") or "{}"))
    return ""


def _address(uri: JsonObject) -> str:
    return urlunsplit([str(uri.get(part, "")) for part in ("scheme", "authority", "path", "query", "fragment")])


def _mcp_output(call: JsonObject) -> str:
    return "".join(block.get("value", "") for block in (call.get("resultDetails") or {}).get("output", ()))
