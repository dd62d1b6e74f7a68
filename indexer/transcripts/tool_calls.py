"""Turns a finished tool call into events, for the clients whose tools differ only in their names."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from indexer.transcripts import actions, own_output, patches
from indexer.transcripts.events import (
    EMPTY,
    TOOL_OUTPUT,
    Acted,
    Edited,
    Event,
    JsonObject,
    Looked,
    Ran,
    Role,
    Said,
    SavedNote,
    Where,
)
from indexer.transcripts.excerpts import trimmed
from logs.spelling import local_form

_PATH_FIELDS = ("file_path", "path", "absolute_path", "filePath")
_NEW_TEXT_FIELDS = ("new_string", "new_str", "newText", "content", "file_text", "newString", "new_text", "contents")
_PATCH_FIELDS = ("input", "patch", "patchText")
_TO_DO_LINE = re.compile(r"^[ \d.)*-]{0,10}\[([\w ]{1,20})\](.+)", re.MULTILINE)
_CLOSED = ("completed", "cancelled")
_OLD_TEXT_FIELDS = ("old_string", "old_str", "oldText", "oldString", "old_text")


class ToolCall(NamedTuple):
    """A tool call and its result. `key` is as for `Said`."""

    where: Where
    key: str
    name: str
    arguments: Any
    output: str
    failed: bool = False
    refused: bool = False
    """Whether the user refused it."""
    is_mcp: bool = False
    """Whether the tool is an MCP server's."""


Tool = Callable[[ToolCall], Iterator[Event]]


def events_of(call: ToolCall, tools: Mapping[str, Tool]) -> Iterator[Event]:
    """Yield a call's events. `tools` gives the function of this module, or a client's own, that reads each tool."""
    if own_output.is_save(call.name) and (note_id := own_output.saved_note_id(call.output)):
        yield SavedNote(call.where, note_id)
    else:
        tool = _mcp if call.is_mcp else tools.get(call.name)
        # A call can fail because its arguments are wrong. Only a command is stored when it fails.
        is_stored = call.refused or not call.failed or (tool is command and "command" in call.arguments)
        yield from (tool and is_stored and list(tool(call))) or [TOOL_OUTPUT]


def command(call: ToolCall) -> Iterator[Event]:
    purpose = call.arguments.get("description") or call.arguments.get("summary") or ""
    failed = call.failed and not call.refused
    yield Ran(call.where, call.key, call.arguments["command"], call.output, failed, purpose, call.refused)


def edit(call: ToolCall) -> Iterator[Event]:
    changes = call.arguments.get("edits") or [call.arguments]
    added, removed = ("\n".join(_first(c, fields) for c in changes) for fields in (_NEW_TEXT_FIELDS, _OLD_TEXT_FIELDS))
    text, verb = (removed, "Removed from") if removed.strip() and not added.strip() else (added, "Edited")
    yield Edited(call.where, call.key, _path(call), text, verb, call.refused)


def write(call: ToolCall) -> Iterator[Event]:
    yield Edited(call.where, call.key, _path(call), _first(call.arguments, _NEW_TEXT_FIELDS), "Wrote", call.refused)


def patch(call: ToolCall) -> Iterator[Event]:
    text = call.arguments if isinstance(call.arguments, str) else _first(call.arguments, _PATCH_FIELDS)
    for edited in patches.edits(text, call.where, call.key):
        yield edited._replace(refused=call.refused)


def read(call: ToolCall) -> Iterator[Event]:
    if not call.refused:
        yield Looked(call.where, _path(call))


def fetch(call: ToolCall) -> Iterator[Event]:
    yield Acted(call.where, call.key, actions.fetched(call.arguments["url"]), refused=call.refused)


def web_search(call: ToolCall) -> Iterator[Event]:
    query = _first(call.arguments, ("query", "search_term"))
    yield Acted(call.where, call.key, actions.searched(query), refused=call.refused)


def to_do(call: ToolCall) -> Iterator[Event]:
    """Yield a whole to-do list. An item that was cancelled is no longer open."""
    todos = call.arguments["todos"]
    items = [(_first(item, ("content", "description")), item.get("status") in _CLOSED) for item in todos]
    yield Acted(call.where, call.key, actions.to_do(items), refused=call.refused)


def to_do_text(call: ToolCall) -> Iterator[Event]:
    """Yield a to-do list that is given as text, with a status or a tick in brackets on each line."""
    if not isinstance(text := call.arguments["todos"], str):
        yield from to_do(call)
        return
    items = [(line[2], line[1].lower() in (*_CLOSED, "x")) for line in _TO_DO_LINE.finditer(text)]
    yield Acted(call.where, call.key, actions.to_do(items), refused=call.refused)


def subagent(call: ToolCall) -> Iterator[Event]:
    if not call.refused:
        yield subagent_reply(call.where, call.output)


def reply(where: Where, key: str, text: str, *, calls_tools: bool) -> Event:
    """Return what the agent or a subagent said. In a message that also calls tools, that is narration."""
    if where.thread:
        return subagent_reply(where, text)
    return Said(where, key, "reply", text, "interim" if calls_tools else None)


def subagent_reply(where: Where, text: str) -> Event:
    """Return what a subagent said as a message.

    Its report is in its own thread and in its parent's, with no id in common, so the text is the key.
    """
    text = trimmed(text)
    role: Role | None = None if where.thread else "report"
    return Said(where, f"report {where.cwd} {text.strip()}", "reply", text, role) if text else EMPTY


def answer(call: ToolCall, text: str) -> Iterator[Event]:
    """Yield what the user typed in answer to a call, such as the reason for refusing it."""
    if text.strip():
        yield Said(call.where, call.key, "prompt", text.strip())


def _mcp(call: ToolCall) -> Iterator[Event]:
    if text := actions.called(call.name, call.arguments):
        yield Acted(call.where, call.key, text, refused=call.refused)


def _path(call: ToolCall) -> str:
    if not (path := _first(call.arguments, _PATH_FIELDS)):
        raise ValueError("the call names no file")
    return os.path.join(local_form(call.where.cwd), local_form(path))


def _first(arguments: JsonObject, fields: tuple[str, ...]) -> str:
    return next((arguments[field] for field in fields if arguments.get(field)), "")
