"""Reads pi's transcripts. Their entries form a tree, and the branch of the last entry is the current one."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from indexer.transcripts import tool_calls
from indexer.transcripts.branches import Branches
from indexer.transcripts.events import (
    BOOKKEEPING,
    INJECTED,
    TOOL_OUTPUT,
    Abandoned,
    Event,
    JsonObject,
    Ran,
    ReadingContext,
    Said,
    Skipped,
    Titled,
    Where,
    text_of,
    unknown,
    without_elements,
)
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.jsonl import JsonlSource
from logs.memory import RECALL_TAG
from logs.paths import folder_in

_TOOLS = {
    "bash": tool_calls.command,
    "powershell": tool_calls.command,
    "edit": tool_calls.edit,
    "write": tool_calls.write,
    "read": tool_calls.read,
}
_BOOKKEEPING = {"model_change", "thinking_level_change", "usage", "context_edit", "custom", "label"}
_INJECTED_ROLES = {"system", "custom", "hookMessage"}
_SKILL = re.compile(r'<skill name="([^"\n]+)" location="[^"\n]+">\n.*?\n</skill>\s*', re.DOTALL)
_ATTACHED_FILE = re.compile(r'<file name="([^"\n]+)">.*?</file>\n', re.DOTALL)
_BRANCHES = Branches("id", "parentId")


class Pi(JsonlSource):
    client = "pi"
    version = 1
    home_variable = "PI_CODING_AGENT_DIR"
    other_variables = ("PI_CODING_AGENT_SESSION_DIR",)
    resume_command = "pi --session"

    def home(self) -> Path:
        return folder_in("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def root(self) -> Path:
        return folder_in("PI_CODING_AGENT_SESSION_DIR", os.path.join(self.home(), "sessions"))

    def is_secondary(self, path: Path, head: list[JsonObject]) -> bool:
        return bool(head and head[0].get("parentSession"))

    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        state = context.state
        if record.get("type") == "session":
            state["session"] = str(record["id"])
            context.set_label("cwd", str(record["cwd"]))
            return
        session_id = state.get("session") or context.path.stem.partition("_")[2] or context.path.stem
        where = Where(session_id, "", context.labels.get("cwd", ""), None, str(record.get("timestamp", "")))
        # Version 1 has no tree.
        if "parentId" in record:
            if state.get("leaf", record["parentId"]) != record["parentId"]:
                yield from _BRANCHES.switch(record, where, context)
            state["leaf"] = str(record["id"])
            _BRANCHES.add(record, context)
        yield from _entry(record, where, context)


def _key(record: JsonObject) -> str:
    """Return an entry's key. Its id will not do: it is short, and an entry of version 1 gets it only later."""
    message = record.get("message") or {}
    return f"{record['timestamp']} {message.get('timestamp')}"


def _entry(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    kind = record.get("type")
    if kind == "message":
        yield from _message(record, where, context)
    elif kind in ("compaction", "branch_summary"):
        key = f"{_key(record)} {record['summary']}"
        yield Said(where, key, "summary", record["summary"])
        if kind == "branch_summary":
            # It tells of the branch that was left.
            yield Abandoned(where, [key])
    elif kind == "session_info" and record.get("name"):
        if "has_prompt" in context.state:
            yield Titled(where, record["name"], True)
        else:
            context.await_result("title", record)
    elif kind == "custom_message":
        yield INJECTED
    else:
        yield BOOKKEEPING if kind in _BOOKKEEPING or kind == "session_info" else unknown(kind)


def _message(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    message, key = record["message"], _key(record)
    role = message["role"]
    if role == "user":
        text = text_of(message["content"])
        yield Said(where, f"{key} {text}", "prompt", _typed(text))
        context.state["has_prompt"] = True
        yield from (Titled(where, named["name"], True) for named in context.take_call("title")[1])
    elif role == "assistant":
        yield from _assistant(record, where, context)
    elif role == "toolResult":
        yield from _result(message, where, context)
    elif role == "bashExecution" and message.get("excludeFromContext"):
        yield Skipped("a command that the user kept from the agent")
    elif role == "bashExecution":
        command = message["command"]
        yield Ran(where, f"{key} {command}", command, message["output"], bool(message.get("exitCode")))
    else:
        yield INJECTED if role in _INJECTED_ROLES else unknown(f"message/{role}")


def _typed(raw: str) -> str:
    """Return a prompt with the skill or files that pi put before it turned back into what named them."""
    names, start = [], 0
    while found := _SKILL.match(raw, start) or _ATTACHED_FILE.match(raw, start):
        names.append(f"/skill:{found[1]}" if found.re is _SKILL else f"@{found[1]}")
        start = found.end()
    text = " ".join([*names, without_elements(raw[start:], (RECALL_TAG,))])
    return raw if text == raw else trimmed(text)


def _assistant(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    for block in record["message"]["content"]:
        kind = block.get("type")
        if kind == "text":
            calls_tools = record["message"].get("stopReason") == "toolUse"
            yield tool_calls.reply(where, f"{_key(record)} {block['text']}", block["text"], calls_tools=calls_tools)
        elif kind == "thinking":
            text = "" if block.get("redacted") else block["thinking"]
            yield Said(where, f"{_key(record)} {text}", "thinking", text)
        elif kind == "toolCall":
            context.await_result(block["id"], record)
        else:
            yield unknown(f"assistant/{kind}")


def _result(result: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    call_id = result["toolCallId"]
    for line in context.take_call(call_id)[1]:
        for block in line["message"]["content"]:
            if block.get("id") == call_id:
                output, failed = text_of(result["content"]), bool(result.get("isError"))
                call = tool_calls.ToolCall(
                    where, f"{_key(line)} {call_id}", block["name"], block["arguments"], output, failed
                )
                yield from tool_calls.events_of(call._replace(is_mcp=call.name.startswith("mcp__")), _TOOLS)
                return
    yield TOOL_OUTPUT
