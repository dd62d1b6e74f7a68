"""Turns one of OpenCode's messages into events."""

import re
from collections.abc import Iterator

from indexer.transcripts import actions, tool_calls
from indexer.transcripts.clients.opencode.session import DAMAGED
from indexer.transcripts.events import (
    BOOKKEEPING,
    DELEGATED,
    INJECTED,
    UNFINISHED_CALL,
    Event,
    JsonObject,
    Ran,
    Role,
    Said,
    Where,
    text_of,
    unknown,
    without_elements,
)
from indexer.transcripts.source import BAD_JSON, BAD_SHAPE, SHAPE_ERRORS
from logs import clock
from logs.memory import RECALL_TAG, Kind

_INJECTED_TYPES = {"synthetic", "system", "skill"}
_BOOKKEEPING_TYPES = {"idle", "location-switched", "agent-switched", "model-switched"}
_BOOKKEEPING_PARTS = {"step-start", "step-finish", "patch", "snapshot", "file", "agent", "retry", "subtask"}
# `opencode run` puts quotes around an argument that has a space in it, and escapes the quotes inside.
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"')
_TOOLS: dict[str, tool_calls.Tool] = {
    **dict.fromkeys(("bash", "shell"), tool_calls.command),
    **dict.fromkeys(("edit", "multiedit"), tool_calls.edit),
    **dict.fromkeys(("patch", "apply_patch"), tool_calls.patch),
    "write": tool_calls.write,
    "read": tool_calls.read,
    "webfetch": tool_calls.fetch,
    "websearch": tool_calls.web_search,
    "todowrite": tool_calls.to_do,
}
_REFUSED = "The user rejected permission"
_FEEDBACK = "with the following feedback:"


def is_finished(message: JsonObject) -> bool:
    """Tell whether a message is whole by its own account."""
    if message["type"] == "user":
        # Version 1 writes a prompt's text after its message.
        return bool(message["text"])
    if message["type"] == "compaction":
        return message.get("status") != "running"
    return message["type"] not in ("assistant", "shell") or "completed" in message["time"] or "error" in message


def events(message: JsonObject, where: Where, version: str) -> Iterator[Event]:
    kind, created = message["type"], message["time"]["created"]
    where = where._replace(timestamp=clock.from_epoch_ms(created))
    if kind == "user":
        yield DELEGATED if where.thread else _prompt(message["text"], where)
    elif kind == "assistant":
        for part in message["content"]:
            try:
                yield from _part(part, message, where, version)
            except SHAPE_ERRORS:
                yield BAD_SHAPE
    elif kind == "compaction":
        yield _said(where, "summary", message.get("summary") or "")
    elif kind == "shell":
        output = message.get("output") or ""
        output = output if isinstance(output, str) else output.get("output", "")
        yield Ran(where, _key(where, message["command"]), message["command"], output, bool(message.get("exit")))
    elif kind in _INJECTED_TYPES:
        yield INJECTED
    else:
        yield BOOKKEEPING if kind in _BOOKKEEPING_TYPES else unknown(kind, version)


def _key(where: Where, content: str) -> str:
    # A fork gives new ids to the messages that it copies, and version 2 drops those of parts. The time stays.
    return f"{where.timestamp} {content}"


def _said(where: Where, kind: Kind, text: str) -> Said:
    return Said(where, _key(where, text), kind, text)


def _prompt(text: str, where: Where) -> Event:
    text = without_elements(text, (RECALL_TAG,)).rstrip()
    if " " in text and (quoted := _QUOTED.fullmatch(text)):
        text = quoted[1].replace('\\"', '"')
    return _said(where, "prompt", text) if text else INJECTED


def _part(part: JsonObject, message: JsonObject, where: Where, version: str) -> Iterator[Event]:
    kind = part["type"]
    if kind == "reasoning":
        yield _said(where, "thinking", part["text"])
    elif kind == "text" and message.get("summary") is True:
        yield _said(where, "summary", part["text"])
    elif kind == "text":
        role: Role | None = "interim" if message.get("finish") == "tool-calls" else None
        yield _said(where, "reply", part["text"])._replace(role=role)
    elif kind == "tool":
        yield from _tool(part["name"], part["state"], _key(where, part["id"]), where)
    elif kind == DAMAGED:
        yield BAD_JSON
    elif kind not in _BOOKKEEPING_PARTS:
        yield unknown(f"part/{kind}", version)


def _tool(name: str, state: JsonObject, key: str, where: Where) -> Iterator[Event]:
    if state["status"] not in ("completed", "error"):
        yield UNFINISHED_CALL
        return
    metadata = state.get("metadata") or {}
    # In OpenCode 2, a script calls the tools of MCP servers. Its output is one tool's only if it called no other.
    if name == "execute" and len(called := {inner["tool"] for inner in metadata.get("toolCalls") or ()}) == 1:
        name = f"execute {called.pop()}"
    error, feedback, refused = _failure(state.get("error") or "")
    output, failed = text_of(state.get("content")) or error, state["status"] == "error" or bool(metadata.get("exit"))
    # An MCP tool is named `SERVER_TOOL`.
    is_mcp = "_" in name and name not in _TOOLS
    call = tool_calls.ToolCall(where, key, name, state.get("input") or {}, output, failed, refused, is_mcp)
    if name == "question" and metadata.get("answers"):
        asked = zip(call.arguments["questions"], metadata["answers"], strict=False)
        feedback = "\n".join(actions.answer_to(one["question"], got, one.get("options")) for one, got in asked if got)
    else:
        yield from tool_calls.events_of(call, _TOOLS)
    yield from tool_calls.answer(call._replace(key=f"{key} answer"), feedback)


def _failure(error: str | JsonObject) -> tuple[str, str, bool]:
    """Return a call's error, the reason that the user gave for refusing it, and whether the user refused it."""
    message = error if isinstance(error, str) else error.get("message") or ""
    if _REFUSED in message[:100]:
        return "", message.partition(_FEEDBACK)[2].strip(), True
    if isinstance(error, dict) and error.get("type") == "permission.rejected":
        return "", message, True
    return message, "", False
