"""Reads Qwen Code's transcripts. Each record names the one before it, and a rewind names an earlier one."""

import os
from collections.abc import Iterator
from pathlib import Path

from indexer.transcripts import tool_calls
from indexer.transcripts.branches import Branches
from indexer.transcripts.clients import gemini_tools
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
    between,
    text_of,
    unknown,
    without_elements,
)
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.jsonl import JsonlSource
from logs.memory import RECALL_TAG
from logs.paths import folder_in

_INJECTED_ELEMENTS = ("qwen:user-prompt-submit-context", "system-reminder", RECALL_TAG)
_ATTACHED_FILES = "--- Content from referenced files ---"
_BOOKKEEPING_STARTS = ("agent_", "goal_", "managed_session_", "session_")
_BOOKKEEPING = {
    "at_command",
    "attribution_snapshot",
    "background_task_completed",
    "branch_checkpoint",
    "file_history_snapshot",
    "notification",
    "omni_recall",
    "parent_session",
    "slash_command",
    "turn_result",
    "ui_telemetry",
    "user_text_elements",
}
_BRANCHES = Branches("uuid", "parentUuid")


class QwenCode(JsonlSource):
    client = "qwen-code"
    version = 1
    home_variable = "QWEN_HOME"
    other_variables = ("QWEN_RUNTIME_DIR",)
    resume_command = "qwen --resume"

    def home(self) -> Path:
        return folder_in("QWEN_HOME", "~/.qwen")

    def root(self) -> Path:
        return folder_in("QWEN_RUNTIME_DIR", os.fspath(self.home())) / "projects"

    def is_transcript(self, path: str) -> bool:
        return path.endswith(".jsonl") and not {"chats", "subagents"}.isdisjoint(path.split(os.sep)[-3:-1])

    def is_secondary(self, path: Path, head: list[JsonObject]) -> bool:
        return any(record.get("isSidechain") or "forkedFrom" in record for record in head)

    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        if record.get("cwd"):
            context.set_label("cwd", str(record["cwd"]))
        where = Where(
            str(record.get("sessionId") or context.path.stem),
            str(record.get("agentId") or "subagent") if record.get("isSidechain") else "",
            context.labels.get("cwd", ""),
            str(record["gitBranch"]) if record.get("gitBranch") else None,
            str(record.get("timestamp", "")),
        )
        kind = record.get("type")
        if record.get("subtype") == "rewind":
            yield from _BRANCHES.switch(record, where, context)
        _BRANCHES.add(record, context)
        if kind == "user":
            yield _user(record, where)
        elif kind == "assistant":
            yield from _assistant(record, where, context)
        elif kind == "tool_result":
            yield from _results(record, where, context)
        else:
            yield _system(record, where) if kind == "system" else unknown(kind, record.get("version"))


def _user(record: JsonObject, where: Where) -> Event:
    if where.thread:
        return DELEGATED
    if record.get("provenance", "real_user") != "real_user" or record.get("subtype") in ("notification", "cron"):
        return INJECTED
    raw = (record.get("systemPayload") or {}).get("displayText") or text_of(record["message"]["parts"])
    typed = without_elements(raw, _INJECTED_ELEMENTS).partition(_ATTACHED_FILES)[0]
    return Said(where, record["uuid"], "prompt", raw if typed == raw else trimmed(typed)) if typed.strip() else INJECTED


def _assistant(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    parts = record["message"]["parts"]
    if thinking := "".join(part.get("text", "") for part in parts if part.get("thought")):
        yield Said(where, record["uuid"], "thinking", thinking)
    reply = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    yield tool_calls.reply(where, record["uuid"], reply, calls_tools=bool(calls))
    for call in calls:
        context.await_result(call["id"], record)


def _results(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    for result in filter(None, (part.get("functionResponse") for part in record["message"]["parts"])):
        calls = [
            (f"{line['uuid']} {result['id']}", part["functionCall"])
            for line in context.take_call(result["id"])[1]
            for part in line["message"]["parts"]
            if part.get("functionCall", {}).get("id") == result["id"]
        ]
        if not calls:
            yield TOOL_OUTPUT
            continue
        (key, call), response = calls[-1], result["response"]
        status = (record.get("toolCallResult") or {}).get("status") or ("error" if "error" in response else "success")
        yield from gemini_tools.events_of(where, key, call["name"], call.get("args") or {}, status, response)


def _system(record: JsonObject, where: Where) -> Event:
    subtype, payload = str(record.get("subtype")), record.get("systemPayload") or {}
    if subtype == "custom_title":
        return Titled(where, payload["customTitle"], payload.get("titleSource") != "auto")
    if subtype == "chat_compression":
        return _summary(payload.get("compressedHistory") or [], where, record["uuid"])
    is_known = subtype in _BOOKKEEPING or subtype == "rewind" or subtype.startswith(_BOOKKEEPING_STARTS)
    return BOOKKEEPING if is_known else unknown(f"system/{subtype}", record.get("version"))


def _summary(history: list[JsonObject], where: Where, key: str) -> Event:
    """Return a compaction's summary. The rest of its history repeats earlier records."""
    summaries = (between(text_of(message.get("parts")), "state_snapshot") for message in history)
    summary = next(filter(None, summaries), None)
    return Said(where, key, "summary", summary) if summary else BOOKKEEPING
