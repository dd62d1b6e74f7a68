"""Reads Codex's transcripts. Messages come from `response_item` lines, which `event_msg` lines only repeat."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from indexer.transcripts.automated import is_automated
from indexer.transcripts.beside import cached_by_file
from indexer.transcripts.clients import codex_prompts, codex_records, codex_reverts, codex_scripts, codex_tools
from indexer.transcripts.decoding import decode_line, whole_lines
from indexer.transcripts.events import (
    AUTOMATED,
    BOOKKEEPING,
    DELEGATED,
    INJECTED,
    TOOL_OUTPUT,
    Abandoned,
    Event,
    JsonObject,
    ReadingContext,
    Role,
    Said,
    Titled,
    Where,
    text_of,
    unknown,
)
from indexer.transcripts.jsonl import COMPRESSED, Facts, JsonlSource
from indexer.transcripts.source import Transcript
from logs.paths import expanded

_HOME = re.compile(r"(.*[/\\])(?:archived_)?sessions[/\\]")
# These subagents only review or condense other sessions.
_HOUSEKEEPERS = ({"other": "guardian"}, "guardian", "compact", "memory_consolidation")
_MOST_TURNS = 100
# A third of all lines. Passing them over at once only saves time.
_FREQUENT_REPEATS = ("token_count", "agent_message")


def home_folder() -> Path:
    return expanded("CODEX_HOME", os.environ.get("CODEX_HOME") or "~/.codex").absolute()


class Codex(JsonlSource):
    client = "codex"
    version = 2
    home_variable = "CODEX_HOME"
    resume_command = "codex resume"

    def home(self) -> Path:
        return home_folder()

    def root(self) -> Path:
        return home_folder() / "sessions"

    def folders(self) -> list[Path]:
        return [self.root(), home_folder() / "archived_sessions"]

    def is_transcript(self, path: str) -> bool:
        return path.removesuffix(COMPRESSED).endswith(".jsonl")

    def is_secondary(self, path: Path, head: list[JsonObject]) -> bool:
        meta = head[0].get("payload") if head else None
        has_parent = isinstance(meta, dict) and bool(
            meta.get("forked_from_id") or meta.get("parent_thread_id") or _spawned_by(meta)
        )
        return has_parent or codex_reverts.is_revert(path.name)

    def first_position(self, transcript: Transcript) -> int:
        return codex_reverts.first_position(transcript.file)

    def facts(self, path: str) -> Facts | None:
        if not (home := _HOME.match(path)) or not (names := _session_names(f"{home[1]}session_index.jsonl")):
            return None
        session_id = ids["session"] if (ids := codex_reverts.NAME.search(path)) else ""
        name = names.get(session_id)
        return Facts(session_id=session_id, title=name, is_title_chosen_by_user=True) if name else None

    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        kind, payload, state = record.get("type"), record.get("payload") or {}, context.state
        if kind == "event_msg" and payload.get("type") in _FREQUENT_REPEATS:
            yield BOOKKEEPING
            return
        if kind == "session_meta":
            _begin(payload, context)
        elif kind == "turn_context" and payload.get("cwd"):
            context.set_label("cwd", str(payload["cwd"]))
        if payload.get("turn_id") and (kind == "turn_context" or payload.get("type") == "task_started"):
            state["turn"] = str(payload["turn_id"])
        if "automated" in state:
            yield AUTOMATED
            return
        where = Where(
            state.get("session") or context.path.stem[-36:],
            state.get("thread", ""),
            context.labels.get("cwd", ""),
            context.labels.get("branch"),
            str(record.get("timestamp", "")),
            state.get("parent", ""),
        )
        # Messages have no id that survives a fork, and a fork gives them new times. The turn's id does survive.
        turn = state.get("turn") or f"{state.get('origin')} {where.timestamp}"
        if kind == "response_item":
            yield from _item(record, payload, where, turn, context)
        elif kind == "event_msg":
            yield from _event(payload, where, turn, context)
        elif kind == "session_meta" and not context.offset:
            yield codex_reverts.reverted(context.path.name, payload, where) or BOOKKEEPING
        elif kind == "compacted":
            yield Said(where, f"{turn} {payload['message']}", "summary", payload["message"])
        else:
            yield BOOKKEEPING if kind in codex_records.LINES else unknown(kind, state.get("version"))


@cached_by_file
def _session_names(path: str) -> dict[str, str]:
    """Return the latest name of each session. Codex appends a line at each renaming."""
    with open(path, "rb") as file:
        records = [record for _, line in whole_lines(file) for record in decode_line(line) if isinstance(record, dict)]
    return {str(record.get("id")): str(record.get("thread_name") or "") for record in records}


def _subagent(meta: JsonObject) -> Any:
    """Return what kind of subagent a session is: a name, an object with its details, or None."""
    source = meta.get("source")
    return source.get("subagent") if isinstance(source, dict) else None


def _spawned_by(meta: JsonObject) -> str:
    """Return the session that started this one as a subagent, or an empty string."""
    match _subagent(meta):
        case {"thread_spawn": {"parent_thread_id": parent}}:
            return str(parent)
    return ""


def _begin(meta: JsonObject, context: ReadingContext) -> None:
    """Take the session's identity from its first `session_meta`. A fork replays its parent's after its own."""
    state = context.state
    state["origin"] = str(meta["id"])
    if "session" in state:
        return
    if meta.get("parent_thread_id") and not meta.get("forked_from_id"):
        state["session"], state["thread"] = str(meta["parent_thread_id"]), state["origin"]
    else:
        state["session"], state["parent"] = state["origin"], _spawned_by(meta)
    state["version"] = str(meta.get("cli_version") or "")[:40]
    if meta.get("history_mode") == "paginated":
        state["has every item"] = True
    source = meta.get("source")
    if _subagent(meta) in _HOUSEKEEPERS or (isinstance(source, dict) and "internal" in source):
        state["automated"] = True
    if meta.get("cwd"):
        context.set_label("cwd", str(meta["cwd"]))
    if branch := (meta.get("git") or {}).get("branch"):
        context.set_label("branch", str(branch))
    if address := (meta.get("git") or {}).get("repository_url"):
        context.set_label("remote", str(address))


def _item(record: JsonObject, item: JsonObject, where: Where, turn: str, context: ReadingContext) -> Iterator[Event]:
    kind = item.get("type")
    if kind == "message" and item["role"] == "assistant":
        text = text_of(item["content"])
        role: Role | None = (
            "plan" if "<proposed_plan>" in text else "interim" if item.get("phase") == "commentary" else None
        )
        yield Said(where, f"{turn} reply {text}", "reply", text, role)
    elif kind == "message" and item["role"] == "user":
        yield from _prompt(item, where, turn, context)
    elif kind == "message":
        yield INJECTED
    elif kind == "reasoning":
        text = text_of(item.get("summary")) or text_of(item.get("content"))
        yield Said(where, f"{turn} thinking {text}", "thinking", text)
    elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
        context.await_result(item["call_id"], record)
        if item.get("name") != "wait":
            context.state["calls by"] = "script" if item.get("name") == codex_scripts.TOOL else "name"
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield from _result(item, where, turn, context)
    elif kind == "web_search_call":
        yield codex_tools.web_action(item, where, turn)
    else:
        yield _passed_over("response_item", kind, codex_records.RESPONSE_ITEMS, context)


def _prompt(message: JsonObject, where: Where, turn: str, context: ReadingContext) -> Iterator[Event]:
    events = list(codex_prompts.events(message, where, turn))
    if codex_prompts.begins_turn(message, events):
        starts = context.state.setdefault("turn starts", [])
        if not starts and is_automated(text_of(message["content"])):
            context.state["automated"], events = True, [AUTOMATED]
        starts[:] = [*starts[-_MOST_TURNS:], context.offset]
    yield from [DELEGATED] if (where.thread or where.parent) and events != [INJECTED] else events


def _result(item: JsonObject, where: Where, turn: str, context: ReadingContext) -> Iterator[Event]:
    offset, lines = context.take_call(item["call_id"])
    if lines and (call := lines[-1]["payload"]).get("name") == "wait":
        offset, lines = context.take_call(f"cell {json.loads(call['arguments']).get('cell_id')}")
    if not lines:
        yield TOOL_OUTPUT
    else:
        read = codex_scripts.result if lines[-1]["payload"].get("name") == codex_scripts.TOOL else codex_tools.result
        yield from read(item, offset, lines[-1], where, turn, context)


def _event(event: JsonObject, where: Where, turn: str, context: ReadingContext) -> Iterator[Event]:
    kind, state = event.get("type"), context.state
    if kind == "item_completed":
        item = event["item"]
        kind, turn = item.get("type"), str(event.get("turn_id") or turn)
        if kind in codex_scripts.OLDER_NAMES.values() and _is_inner_call(item, context):
            yield from codex_scripts.item_events(kind, item, where, turn, context)
        elif kind == "WebSearch" or (kind == "Extension" and "query" in item):
            yield codex_tools.web_action(item, where, turn)
        else:
            yield _passed_over("item_completed", kind, codex_records.COMPLETED_ITEMS, context)
    elif kind in codex_scripts.OLDER_NAMES and state.get("calls by") == "script":
        yield from codex_scripts.item_events(codex_scripts.OLDER_NAMES[kind], event, where, turn, context)
    elif kind == "web_search_end":
        yield codex_tools.web_action(event, where, turn)
    elif kind == "thread_name_updated":
        yield BOOKKEEPING if where.thread else Titled(where, event["thread_name"], True)
    elif kind == "thread_rolled_back" and (count := event["num_turns"]) > 0 and (starts := state.get("turn starts")):
        yield Abandoned(where, positions=range(starts[-count:][0], context.offset))
        del starts[-count:]
    else:
        yield _passed_over("event_msg", kind, codex_records.EVENTS, context)


def _is_inner_call(item: JsonObject, context: ReadingContext) -> bool:
    """Tell whether a script made a call. One that the model made by name is read from its own result."""
    return context.state.get("calls by") != "name" or str(item.get("id")).startswith("exec-")


def _passed_over(family: str, kind: object, known: frozenset[str], context: ReadingContext) -> Event:
    return BOOKKEEPING if kind in known else unknown(f"{family}/{kind}", context.state.get("version"))
