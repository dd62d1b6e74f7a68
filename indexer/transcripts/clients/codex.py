"""Reads the Codex CLI's transcripts. Messages come from `response_item` lines, which `event_msg` lines only repeat."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from indexer.transcripts import own_output, patches
from indexer.transcripts.events import (
    BOOKKEEPING,
    INJECTED,
    TOOL_OUTPUT,
    Event,
    JsonObject,
    Ran,
    ReadingContext,
    Said,
    SavedNote,
    Skipped,
    Titled,
    Where,
    text_of,
)
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.jsonl import COMPRESSED, JsonlSource
from logs.paths import expanded

_SHELLS = {"exec_command", "shell", "shell_command", "container.exec", "local_shell"}
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|</?(?:environment_context|user_instructions|turn_aborted|image|skill"
    r"|subagent_notification|user_action|user_shell_command|permissions|recommended_plugins|hook_prompt)\b)"
)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)


def home_folder() -> Path:
    return expanded("CODEX_HOME", os.environ.get("CODEX_HOME") or "~/.codex").absolute()


class Codex(JsonlSource):
    client = "codex"
    version = 1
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
        return isinstance(meta, dict) and bool(meta.get("forked_from_id") or meta.get("parent_thread_id"))

    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        kind, payload, state = record.get("type"), record.get("payload") or {}, context.state
        if kind == "session_meta":
            _begin(payload, context)
        elif kind == "turn_context" and payload.get("cwd"):
            context.set_label("cwd", str(payload["cwd"]))
        if payload.get("turn_id") and (kind == "turn_context" or payload.get("type") == "task_started"):
            state["turn"] = str(payload["turn_id"])
        where = Where(
            state.get("session", context.path.stem[-36:]),
            state.get("thread", ""),
            context.labels.get("cwd", ""),
            context.labels.get("branch"),
            str(record.get("timestamp", "")),
        )
        # Messages have no id that survives a fork, and a fork gives them new times. The turn's id does survive.
        turn = state.get("turn") or f"{state.get('origin')} {where.timestamp}"
        if kind == "response_item":
            yield from _item(record, payload, where, turn, context)
        elif kind == "compacted":
            yield Said(where, f"{turn} {payload['message']}", "summary", payload["message"])
        elif payload.get("type") == "thread_name_updated":
            yield Titled(where, payload["thread_name"], True)
        else:
            yield BOOKKEEPING


def _begin(meta: JsonObject, context: ReadingContext) -> None:
    """Take the session's identity from its first `session_meta`. A fork replays its parent's after its own."""
    state = context.state
    state["origin"] = str(meta["id"])
    if "session" in state:
        return
    parent = None if meta.get("forked_from_id") else meta.get("parent_thread_id")
    state["session"], state["thread"] = (str(parent), state["origin"]) if parent else (state["origin"], "")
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
        yield Said(where, f"{turn} reply {text}", "reply", text)
    elif kind == "message" and item["role"] == "user":
        yield _prompt(item, where, turn)
    elif kind == "message":
        yield INJECTED
    elif kind == "reasoning":
        text = text_of(item.get("summary")) or text_of(item.get("content"))
        yield Said(where, f"{turn} thinking {text}", "thinking", text)
    elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
        context.await_result(item["call_id"], record)
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield from _result(item, where, turn, context)
    else:
        yield BOOKKEEPING


def _prompt(message: JsonObject, where: Where, turn: str) -> Event:
    blocks = message["content"]
    kinds = (message.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds")
    if kinds and len(kinds) == len(blocks):
        blocks = [block for block, kind in zip(blocks, kinds, strict=True) if kind in ("user.text", "unknown")]
    text = text_of([block for block in blocks if not _INJECTED.match(block.get("text", ""))])
    typed = text
    if text.startswith("# Context from my IDE setup"):
        text = text.partition("## My request for Codex:")[2]
        typed = trimmed(text.removeprefix(" "))
    # Stored ids come from the untrimmed text.
    return Said(where, f"{turn} prompt {text}", "prompt", typed) if text else INJECTED


def _result(item: JsonObject, where: Where, turn: str, context: ReadingContext) -> Iterator[Event]:
    offset, lines = context.take_call(item["call_id"])
    if not lines:
        yield TOOL_OUTPUT
        return
    call, key = lines[-1]["payload"], f"{turn} {item['call_id']}"
    name = call.get("name", "local_shell")
    header, output, failed = _outcome(text_of(item["output"]))
    running = _RUNNING.search(header)
    if own_output.is_save(name) and (note_id := own_output.saved_note_id(output)):
        yield SavedNote(where, note_id)
    elif name == "apply_patch":
        patch = call.get("input") or _arguments(call)["input"]
        refused = failed or output.startswith("apply_patch verification failed")
        yield from [Skipped("a patch that did not apply")] if refused else patches.edits(patch, where, key)
    elif name in _SHELLS:
        if running:
            context.await_result(f"process {running[1]}", lines[-1], offset)
        yield Ran(where, key, _command(call), output, failed)
    elif name == "write_stdin" and not running:
        # A slow command's failure arrives later, as the answer to a poll.
        started = context.take_call(f"process {_arguments(call).get('session_id')}")[1]
        yield (Ran(where, key, _command(started[-1]["payload"]), output, True) if started and failed else TOOL_OUTPUT)
    else:
        yield TOOL_OUTPUT


def _arguments(call: JsonObject) -> JsonObject:
    arguments: JsonObject = call.get("action") or json.loads(call["arguments"])
    return arguments


def _command(call: JsonObject) -> str:
    arguments = _arguments(call)
    command = arguments.get("cmd") or arguments["command"]
    if isinstance(command, str):
        return command
    return str(command[2]) if len(command) == 3 and command[1] in ("-lc", "-c") else shlex.join(command)


def _outcome(text: str) -> tuple[str, str, bool]:
    """Split a tool's result into the client's header, the tool's own output, and whether it failed."""
    if text.startswith('{"output"'):
        wrapped = json.loads(text)
        return "", wrapped["output"], bool(wrapped.get("metadata", {}).get("exit_code"))
    header, found, output = text.partition("\nOutput:\n")
    if not found:
        return "", text, text.startswith(("exec_command failed", "failed in sandbox"))
    code = _EXIT_CODE.search(header)
    failed = code is not None and code[1] != "0"
    return header, f"Exit code {code[1]}\n{output}" if code and failed else output, failed
