"""Turns a bubble, which is one message or tool call of a chat in Cursor's editor, into events."""

from collections.abc import Callable, Iterator
from typing import Any

from indexer.transcripts.clients.cursor import tools
from indexer.transcripts.decoding import decode_object
from indexer.transcripts.events import (
    BOOKKEEPING,
    DELEGATED,
    INJECTED,
    UNFINISHED_CALL,
    Event,
    JsonObject,
    Said,
    Where,
    unknown,
)
from indexer.transcripts.tool_calls import ToolCall
from logs import clock

USER, ASSISTANT = 1, 2


def is_calling(bubble: JsonObject) -> bool:
    """Tell whether a bubble is a tool call that has no result yet."""
    call = bubble.get("toolFormerData") or {}
    return bool(call.get("name")) and call.get("status") in ("loading", "pending", "running")


def timestamp(value: object) -> str:
    """Return a time that Cursor gave in ISO 8601 or in milliseconds, or ""."""
    if isinstance(value, int) and value > 0:
        return clock.from_epoch_ms(value)
    return value if isinstance(value, str) else ""


def events(bubble: JsonObject, where: Where, key: str, content: Callable[[str], str]) -> Iterator[Event]:
    """Yield a bubble's events. `content` gives the text of a file by the id that an edit has for it."""
    sent = (bubble.get("timingInfo") or {}).get("clientRpcSendTime")
    where = where._replace(timestamp=timestamp(bubble.get("createdAt")) or timestamp(sent) or where.timestamp)
    text = bubble.get("text") or ""
    if bubble["type"] == USER:
        if where.thread:
            yield DELEGATED
        else:
            yield INJECTED if bubble.get("isSimulatedMsg") else Said(where, key, "prompt", text)
    elif bubble["type"] == ASSISTANT:
        thinking, call = bubble.get("thinking") or {}, bubble.get("toolFormerData") or {}
        if thought := thinking if isinstance(thinking, str) else thinking.get("text"):
            yield Said(where, key, "thinking", thought)
        if text:
            yield Said(where, key, "reply", text)
        if is_calling(bubble):
            yield UNFINISHED_CALL
        elif call.get("name"):
            yield from tools.events(_call(call, where, key, content))
        elif not text and not thought:
            yield BOOKKEEPING
    else:
        yield unknown(f"bubble/{bubble['type']}", bubble.get("_v"))


def _call(call: JsonObject, where: Where, key: str, content: Callable[[str], str]) -> ToolCall:
    arguments = _object(call.get("params"), "params") | _object(call.get("rawArgs"), "input")
    result = _object(call.get("result"), "output")
    if after := result.get("afterContentId"):
        before = set(content(result.get("beforeContentId") or "").splitlines())
        added = [line for line in content(after).splitlines() if line not in before]
        arguments.setdefault("new_string", "\n".join(added))
    error = _object(call.get("error"), "clientVisibleErrorMessage").get("clientVisibleErrorMessage")
    return ToolCall(
        where,
        key,
        call["name"],
        arguments,
        str(result.get("output") or result.get("result") or error or ""),
        call.get("status") in ("error", "cancelled") or bool(result.get("exitCodeV2", result.get("exitCode"))),
        call.get("userDecision") == "rejected" or bool(result.get("rejected")),
    )


def _object(value: Any, name: str) -> JsonObject:
    """Return a field that holds an object, or the JSON for one. Any other text is given under `name`."""
    if not isinstance(value, str):
        return value or {}
    try:
        return decode_object(value)
    except ValueError:
        return {name: value}
