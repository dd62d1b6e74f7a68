"""Turns the messages that Cursor's agent exchanged with its model into events."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from indexer.transcripts.chats import ChatMessage
from indexer.transcripts.clients.cursor import tools
from indexer.transcripts.events import (
    DELEGATED,
    INJECTED,
    Event,
    JsonObject,
    Said,
    Skipped,
    Where,
    between,
    text_of,
    unknown,
)
from indexer.transcripts.tool_calls import ToolCall
from logs import clock

_TIMESTAMP = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
_EXIT_CODE = re.compile(r"Exit code: (-?\d+)")


def chat_messages(records: Sequence[JsonObject | Skipped], where: Where) -> list[ChatMessage]:
    """Return a chat's messages. They have no ids, so each is named by its content and by how often that came before."""
    messages: list[ChatMessage] = []
    seen: Counter[str] = Counter()
    calls: dict[str, JsonObject] = {}
    for record in records:
        digest = hashlib.blake2b(ascii(record).encode(), digest_size=12).hexdigest()
        seen[digest] += 1
        name = f"{where.thread or where.session_id} {digest} {seen[digest]}"
        if isinstance(record, Skipped):
            messages.append(ChatMessage(name, partial(iter, [record])))
            continue
        for block in blocks_of(record):
            if block.get("type") == "tool-call":
                calls[str(block.get("toolCallId"))] = block
            elif record.get("role") == "user":
                where = where._replace(timestamp=_time_in(str(block.get("text"))) or where.timestamp)
        messages.append(ChatMessage(name, partial(_events, record, where, name, calls)))
    return messages


def blocks_of(record: JsonObject) -> list[JsonObject]:
    message = record.get("message")
    content = (message if isinstance(message, dict) else record).get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _time_in(text: str) -> str:
    """Return the time that the client put before a prompt, or "" if there is none in the form that we know."""
    if found := _TIMESTAMP.search(text):
        with suppress(ValueError):
            local = datetime.strptime(found[1] + "Z", "%b %d, %Y, %I:%M %p%z")
            ahead = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
            return clock.written(local + ahead if found[2] == "-" else local - ahead)
    return ""


def _events(record: JsonObject, where: Where, key: str, calls: dict[str, JsonObject]) -> Iterator[Event]:
    role, blocks = record.get("role"), blocks_of(record)
    notes = (record.get("providerOptions") or {}).get("cursor") or {}
    if role == "user":
        text = text_of(blocks)
        yield Said(where, key, "summary", text) if notes.get("isSummary") else _prompt(text, where, key)
    elif role == "assistant":
        for number, block in enumerate(blocks):
            yield from _block(block, where, f"{key} {number}")
    elif role == "tool":
        outcome = notes.get("highLevelToolCallResult") or {}
        for number, block in enumerate(blocks):
            asked = calls.get(block["toolCallId"], block)
            call = ToolCall(where, f"{key} {number}", asked["toolName"], _arguments(asked.get("args")), "")
            yield from tools.events(_with_result(call, block, outcome))
    else:
        yield INJECTED if role == "system" else unknown(role or record.get("type"))


def _prompt(text: str, where: Where, key: str) -> Event:
    if where.thread:
        return DELEGATED
    if "<user_query>" in text:
        return Said(where, key, "prompt", between(text, "user_query"))
    return INJECTED if text.lstrip().startswith("<") else Said(where, key, "prompt", text)


def _block(block: JsonObject, where: Where, key: str) -> Iterator[Event]:
    kind = block["type"]
    if kind == "text":
        # The mark stands for thinking that the transcript leaves out.
        yield Said(where, key, "reply", block["text"].rstrip().removesuffix("[REDACTED]").rstrip())
    elif kind == "reasoning":
        yield Said(where, key, "thinking", block["text"])
    elif kind == "tool_use":
        # A transcript never has the result.
        yield from tools.events(ToolCall(where, key, block["name"], _arguments(block.get("input")), ""))
    elif kind not in ("tool-call", "redacted-reasoning"):
        yield unknown(f"block/{kind}")


def _arguments(given: Any) -> JsonObject:
    return {"input": given} if isinstance(given, str) else given or {}


def _with_result(call: ToolCall, result: JsonObject, outcome: JsonObject) -> ToolCall:
    output = result.get("result")
    output = output if isinstance(output, str) else text_of(result.get("experimental_content"))
    code = _EXIT_CODE.match(output)
    failed = bool(outcome.get("isError") or (code and code[1] != "0"))
    refused = "rejected" in (outcome.get("output") or {})
    return call._replace(output=output, failed=failed, refused=refused)
