"""Reads Factory Droid's transcripts. Its first line holds the title, and is rewritten when that changes."""

import re
from collections.abc import Iterator
from pathlib import Path

from indexer.transcripts import actions, tool_calls
from indexer.transcripts.events import (
    BOOKKEEPING,
    DELEGATED,
    INJECTED,
    TOOL_OUTPUT,
    Event,
    JsonObject,
    ReadingContext,
    Said,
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

_INJECTED_ELEMENTS = ("system-reminder", "system-notification", RECALL_TAG)
_INTERRUPTIONS = ("Request interrupted by user", "Request cancelled by user")
_REFUSAL = "Tool execution cancelled by user"
_ANSWER = re.compile(r"^\d+\. \[question\] (.*)\n\[answer\] (.*(?:\n(?!\d+\. \[question\]).*)*)", re.MULTILINE)
_UNTITLED = "New Session"
_BOOKKEEPING = {"todo_state", "agent_turn_outcome", "session_end"}


class Droid(JsonlSource):
    client = "droid"
    version = 1
    home_variable = "FACTORY_HOME_OVERRIDE"
    resume_command = "droid --resume"

    def home(self) -> Path:
        return folder_in("FACTORY_HOME_OVERRIDE", "~") / ".factory"

    def root(self) -> Path:
        return self.home() / "sessions"

    def is_secondary(self, path: Path, head: list[JsonObject]) -> bool:
        return bool(head and (head[0].get("parent") or head[0].get("callingSessionId")))

    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        kind, state = record.get("type"), context.state
        if kind == "session_start":
            _begin(record, context)
            return
        session_id, thread = state.get("session", context.path.stem), state.get("thread", "")
        where = Where(session_id, thread, context.labels.get("cwd", ""), None, str(record.get("timestamp", "")))
        if kind == "message":
            yield from _message(record, where, context)
        elif kind == "compaction_state":
            yield Said(where, record["id"], "summary", record["summaryText"])
        else:
            yield BOOKKEEPING if kind in _BOOKKEEPING else unknown(kind)


def _begin(header: JsonObject, context: ReadingContext) -> None:
    own_id, caller = str(header["id"]), header.get("callingSessionId")
    context.state["session"], context.state["thread"] = (str(caller), own_id) if caller else (own_id, "")
    if header.get("cwd"):
        context.set_label("cwd", str(header["cwd"]))
    if not caller:
        # A session has no title until it has a prompt.
        context.await_result("title", header)


def _message(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    message = record["message"]
    blocks = [{"type": "text", "text": content}] if isinstance(content := message["content"], str) else content
    calls_tools = any(block.get("type") == "tool_use" for block in blocks)
    for number, block in enumerate(blocks):
        kind, key = block.get("type"), f"{record['id']} {number}"
        if kind == "tool_use":
            context.await_result(block["id"], record)
        elif kind == "tool_result":
            yield from _result(block, where, context)
        elif message.get("visibility") in ("llm_only", "user_only"):
            yield INJECTED
        elif kind == "thinking":
            yield Said(where, key, "thinking", block["thinking"])
        elif kind == "text" and message["role"] == "user":
            yield from _prompt(block["text"], where, key, context)
        elif kind == "text":
            yield tool_calls.reply(where, key, block["text"], calls_tools=calls_tools)
        else:
            yield BOOKKEEPING if kind in ("image", "document", "redacted_thinking") else unknown(f"message/{kind}")


def _prompt(raw: str, where: Where, key: str, context: ReadingContext) -> Iterator[Event]:
    typed = without_elements(raw, _INJECTED_ELEMENTS)
    if where.thread:
        yield DELEGATED
    elif not typed.strip() or typed.strip() in _INTERRUPTIONS:
        yield INJECTED
    else:
        yield Said(where, key, "prompt", raw if typed == raw else trimmed(typed))
        for header in context.take_call("title")[1]:
            if (title := header.get("sessionTitle") or header.get("title") or _UNTITLED) != _UNTITLED:
                yield Titled(where, title, bool(header.get("isSessionTitleManuallySet")))


def _result(result: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    call_id = result["tool_use_id"]
    for line in context.take_call(call_id)[1]:
        for block in line["message"]["content"]:
            if block.get("id") == call_id:
                output = without_elements(text_of(result.get("content")), _INJECTED_ELEMENTS).rstrip()
                output = output.removesuffix("[Process exited with code 0]")
                failed, refused = bool(result.get("is_error")), output.removeprefix("Error: ").startswith(_REFUSAL)
                key = f"{line['id']} {call_id}"
                call = tool_calls.ToolCall(where, key, block["name"], block.get("input") or {}, output, failed, refused)
                yield from tool_calls.events_of(call._replace(is_mcp="___" in call.name), _TOOLS)
                return
    yield TOOL_OUTPUT


def _answers(call: tool_calls.ToolCall) -> Iterator[Event]:
    answers = (actions.answer(question, chosen.strip()) for question, chosen in _ANSWER.findall(call.output))
    return tool_calls.answer(call, ", ".join(answers))


_TOOLS: dict[str, tool_calls.Tool] = {
    "Execute": tool_calls.command,
    "Edit": tool_calls.edit,
    "Create": tool_calls.write,
    "ApplyPatch": tool_calls.patch,
    "Read": tool_calls.read,
    "Task": tool_calls.subagent,
    "FetchUrl": tool_calls.fetch,
    "WebSearch": tool_calls.web_search,
    "TodoWrite": tool_calls.to_do_text,
    "AskUser": _answers,
}
