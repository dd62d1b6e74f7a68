"""Turns the response to one request of a VS Code chat into events."""

import json
import ntpath
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from indexer.transcripts import own_output
from indexer.transcripts.clients.editors import path_of
from indexer.transcripts.events import (
    TOOL_OUTPUT,
    Edited,
    Event,
    JsonObject,
    Looked,
    Ran,
    Said,
    SavedNote,
    Where,
    unknown,
)
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.source import BAD_SHAPE, SHAPE_ERRORS

_PROSE = {None, "markdownContent", "markdownVuln", "inlineReference"}
_DISPLAY_ONLY = {
    *("codeblockUri", "undoStop", "prepareToolInvocation", "mcpServersStarting", "progressMessage", "progressTask"),
    *("progressTaskSerialized", "confirmation", "command", "warning", "info", "treeData", "extensions", "hook"),
    *("elicitation", "elicitationSerialized", "multiDiffData", "pullRequest", "clearToPreviousToolInvocation"),
    *("questionCarousel", "workspaceEdit", "disabledClaudeHooks"),
}
_DENIED, _SKIPPED = 0, 5
"""The values of `isConfirmed.type` for a call that the user did not allow."""


def events(request: JsonObject, where: Where, key: str) -> Iterator[Event]:
    """Yield the events of a finished response. `key` is the request's."""
    parts = [part for part in request.get("response") or () if _kind(part) not in _DISPLAY_ONLY]
    outputs = _outputs_by_command(request)
    for number, (is_prose, run) in enumerate(groupby(parts, key=lambda part: _kind(part) in _PROSE)):
        pieces = list(run)
        for place, part in enumerate(pieces[:1] if is_prose else pieces):
            part_key = f"{key} {number} {place}"
            try:
                yield from _prose(pieces, where, part_key) if is_prose else _part(part, where, part_key, outputs)
            except SHAPE_ERRORS:
                yield BAD_SHAPE
    if summary := (_metadata(request).get("summary") or {}).get("text"):
        yield Said(where, key, "summary", summary)


def _kind(part: Any) -> Any:
    return part.get("kind") if isinstance(part, dict) else None


def _metadata(request: JsonObject) -> JsonObject:
    return (request.get("result") or {}).get("metadata") or {}


def _prose(parts: list[JsonObject], where: Where, key: str) -> Iterator[Event]:
    """Yield one reply for parts that follow each other. A link to a file is a part, even in mid-sentence."""
    pieces = [_link(part) if "inlineReference" in part else part.get("content", part)["value"] for part in parts]
    # An edit is shown inside a code block, whose fences are parts of their own.
    if text := trimmed("".join(piece for piece in pieces if not _is_bare_fence(piece))):
        yield Said(where, key, "reply", text)


def _is_bare_fence(text: str) -> bool:
    return text.startswith("\n```") and text.endswith("\n") and not text.strip("\n`")


def _link(part: JsonObject) -> str:
    target = part["inlineReference"]
    return f"`{part.get('name') or target.get('name') or ntpath.basename(path_of(target.get('uri', target)))}`"


def _part(part: JsonObject, where: Where, key: str, outputs: dict[str, list[str]]) -> Iterator[Event]:
    kind = part["kind"]
    if kind == "thinking":
        thought = part.get("value") or ""
        yield Said(where, key, "thinking", thought if isinstance(thought, str) else "".join(thought))
    elif kind in ("textEditGroup", "notebookEditGroup"):
        texts = [edit.get("text", "").strip("\n") for group in part["edits"] for edit in group]
        yield Edited(where, key, path_of(part["uri"]), "\n".join(filter(None, texts)))
    elif kind == "toolInvocationSerialized":
        yield from _tool(part, where, key, outputs)
    else:
        yield unknown(f"response/{kind}")


def _tool(call: JsonObject, where: Where, key: str, outputs: dict[str, list[str]]) -> Iterator[Event]:
    details, tool = call.get("toolSpecificData") or {}, call.get("toolId") or ""
    if details.get("kind") == "terminal" or "commandLine" in details:
        line = details.get("commandLine") or {"original": details["command"]}
        told = outputs[line["original"]].pop(0) if outputs.get(line["original"]) else ""
        output = ((details.get("terminalCommandOutput") or {}).get("text") or told).replace("\r\n", "\n")
        failed = bool((details.get("terminalCommandState") or {}).get("exitCode"))
        confirmed = call.get("isConfirmed")
        refused = confirmed.get("type") in (_DENIED, _SKIPPED) if isinstance(confirmed, dict) else confirmed is False
        yield Ran(where, key, line.get("userEdited") or line["original"], output, failed, refused=refused)
    elif tool == "copilot_readFile" and isinstance(message := call.get("invocationMessage"), dict):
        yield from (Looked(where, path_of(uri)) for uri in (message.get("uris") or {}).values())
    elif own_output.is_save(tool) and (note_id := own_output.saved_note_id(_mcp_output(call))):
        yield SavedNote(where, note_id)
    else:
        yield TOOL_OUTPUT


def _mcp_output(call: JsonObject) -> str:
    return "".join(block.get("value", "") for block in (call.get("resultDetails") or {}).get("output", ()))


def _outputs_by_command(request: JsonObject) -> dict[str, list[str]]:
    """Return what the model was told of each command. Its record of the calls shares no ids with the response."""
    metadata = _metadata(request)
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
