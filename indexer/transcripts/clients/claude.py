"""Reads the transcripts of Claude Code 1.0 to 2.1. The format is internal, so unknown types and fields are ignored."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from indexer.transcripts import own_output
from indexer.transcripts.clients import claude_file_calls
from indexer.transcripts.events import (
    BOOKKEEPING,
    EMPTY,
    INJECTED,
    TOOL_OUTPUT,
    Edited,
    Event,
    JsonObject,
    Looked,
    Ran,
    ReadingContext,
    Said,
    SavedNote,
    Skipped,
    Titled,
    Where,
    between,
    text_of,
    without_elements,
)
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.jsonl import JsonlSource
from logs.memory import RECALL_TAG
from logs.paths import expanded

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_SHELLS = {"Bash", "PowerShell"}
_EDITORS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}
_AGENTS = {"Agent", "Task"}
_AWAITED = {*_SHELLS, *_EDITORS, *_AGENTS, "Read", "AskUserQuestion"}
_INJECTED_ELEMENTS = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "session-start-hook",
    RECALL_TAG,
)
_INJECTED_STARTS = (
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-notification>",
    "<teammate-message",
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
)
_SUMMARY_START = "This session is being continued from a previous conversation"
_SUMMARY_END = re.compile(
    r"\n(?:If you need specific details from before compaction|Please continue the conversation from where"
    r"|Continue the conversation from where|The messages after this summary)"
)
_PASTE_TAG = re.compile(r'</?pasted_content(?: id="[^"]{0,40}")?>')
_REPORT_FOOTER = re.compile(r"\s{0,4}(?:agentId: \w+ \(|<usage>)")
_REFUSAL = "The user doesn't want to proceed"


def config_folder() -> Path:
    return expanded("CLAUDE_CONFIG_DIR", os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").absolute()


class ClaudeCode(JsonlSource):
    client = "claude-code"
    version = 1
    home_variable = "CLAUDE_CONFIG_DIR"
    resume_command = "claude --resume"

    def home(self) -> Path:
        return config_folder()

    def root(self) -> Path:
        return config_folder() / "projects"

    def is_secondary(self, path: Path, head: list[JsonObject]) -> bool:
        if path.name.startswith("agent-") or any("forkedFrom" in record for record in head):
            return True
        # `--fork-session` leaves no mark, but queues its prompt later than the history that follows it.
        queued = next((str(r.get("timestamp")) for r in head if r.get("type") == "queue-operation"), "")
        said = next((str(r.get("timestamp")) for r in head if r.get("type") == "user"), "")
        return said < queued

    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        kind = record.get("type")
        if kind in _TITLES:
            if "cwd" in context.labels:
                yield _title(record, _where(record, context))
            else:
                # It waits for a message to say which project this is. Version 1 also lists the summaries of
                # other sessions here, and so a summary waits for the very message that it names.
                context.await_result(f"summary {record.get('leafUuid')}" if kind == "summary" else kind, record)
        elif kind in ("user", "assistant"):
            where = _where(record, context)
            yield from claude_file_calls.unrecorded_load(record, where, context)
            yield from (_user if kind == "user" else _assistant)(record, where, context)
            for waiting in ("ai-title", "custom-title", f"summary {record.get('uuid')}"):
                for title in context.take_call(waiting)[1]:
                    yield _title(title, where)
        elif kind == "attachment" and record["attachment"].get("type") == "queued_command":
            queued = record["attachment"]
            if queued.get("isMeta"):
                yield INJECTED
            else:
                where = _where(record, context)
                yield _typed(text_of(queued["prompt"]), queued, where, _key(record, where, context), context)
        elif kind == "worktree-state":
            if (worktree := record.get("worktreeSession") or {}).get("originalCwd") and worktree.get("worktreePath"):
                context.set_label("worktree", str(worktree["worktreePath"]))
                context.set_label("worktree_of", str(worktree["originalCwd"]))
            yield BOOKKEEPING
        elif kind == "attachment":
            if record["attachment"].get("type") in claude_file_calls.ATTACHMENTS:
                where = _where(record, context)
                yield from claude_file_calls.attached(record["attachment"], where, _key(record, where, context))
            yield INJECTED
        else:
            claude_file_calls.note_opening(record, context)
            yield BOOKKEEPING


def _where(record: JsonObject, context: ReadingContext) -> Where:
    state = context.state
    if record.get("cwd"):
        context.set_label("cwd", str(record["cwd"]))
    if record.get("timestamp"):
        state["timestamp"] = str(record["timestamp"])
    thread = str(record.get("agentId") or "subagent") if record.get("isSidechain") else ""
    session_id = str(record.get("sessionId") or context.path.stem)
    branch = str(record["gitBranch"]) if record.get("gitBranch") else None
    return Where(session_id, thread, context.labels.get("cwd", ""), branch, state.get("timestamp", ""))


def _title(record: JsonObject, where: Where) -> Titled:
    return Titled(where, record[_TITLES[record["type"]]], record["type"] == "custom-title")


def _key(record: JsonObject, where: Where, context: ReadingContext) -> str:
    return str(record.get("uuid") or f"{where.session_id} {where.thread} {context.offset}")


def _blocks(record: JsonObject) -> list[JsonObject]:
    content = record["message"]["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _user(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    blocks = _blocks(record)
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield from _result(block, record, where, context)
    text, key = text_of(blocks), _key(record, where, context)
    if results and not text:
        return
    if record.get("isCompactSummary") or text.startswith(_SUMMARY_START):
        yield Said(where, key, "summary", _summary(text))
    elif record.get("isMeta") or results:
        yield INJECTED
    elif where.thread:
        if text == "Warmup":
            context.state["warmup"] = where.thread
        yield Skipped("a subagent's instructions")
    else:
        yield _typed(text, record, where, key, context)


def _typed(raw: str, record: JsonObject, where: Where, key: str, context: ReadingContext) -> Event:
    text = without_elements(raw, _INJECTED_ELEMENTS)
    opening = text.lstrip()
    if opening.startswith("<task-notification>"):
        return _report(between(text, "result"), where)
    if opening.startswith(_INJECTED_STARTS) or (record.get("origin") or {}).get("kind", "human") != "human":
        return INJECTED
    if opening.startswith(("<command-name>", "<command-message>")):
        if not (arguments := between(text, "command-args")):
            return Skipped("a command without arguments")
        text = f"{between(text, 'command-name')} {arguments}"
    elif opening.startswith("<bash-input>"):
        text = f"! {between(text, 'bash-input')}"
    text = _PASTE_TAG.sub("", text)
    return Said(where, key, "prompt", text if text == raw else trimmed(text))


def _summary(text: str) -> str:
    text = without_elements(text, _INJECTED_ELEMENTS)
    if "Summary:" in text:
        text = text.partition("Summary:")[2]
    elif text.startswith(_SUMMARY_START):
        text = text.partition("\n")[2]
    return _SUMMARY_END.split(text, maxsplit=1)[0].strip()


def _report(text: str, where: Where) -> Event:
    """Return a subagent's report as a message.

    The report is in the subagent's file and in its parent's, with no id in common, so its text is its key.
    """
    text = trimmed(text)
    return Said(where, f"report {where.cwd} {text.strip()}", "reply", text) if text else EMPTY


def _assistant(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    if record.get("isApiErrorMessage") or record["message"].get("model") == "<synthetic>":
        yield Skipped("an API error")
        return
    if where.thread and context.state.get("warmup") == where.thread:
        yield INJECTED
        return
    for number, block in enumerate(_blocks(record)):
        key, kind = f"{_key(record, where, context)} {number}", block.get("type")
        if kind == "text":
            yield _report(block["text"], where) if where.thread else Said(where, key, "reply", block["text"])
        elif kind == "thinking":
            yield Said(where, key, "thinking", block.get("thinking") or "")
        elif kind == "tool_use":
            yield from _call(block, record, key, where, context)


def _call(block: JsonObject, record: JsonObject, key: str, where: Where, context: ReadingContext) -> Iterator[Event]:
    name, arguments = block["name"], block.get("input") or {}
    if name in _AWAITED or own_output.is_save(name):
        context.await_result(block["id"], record)
    if name == "Grep" or name.startswith("mcp__"):
        yield from claude_file_calls.possible_read(where, key, arguments.get("path") or arguments.get("file_path"))
    if own_output.is_save(name):
        yield SavedNote(where, block["id"])
    elif name == "ExitPlanMode" and arguments.get("plan"):
        yield Said(where, key, "reply", arguments["plan"])
    elif name in ("Read", "Grep", "Glob") and (path := arguments.get("file_path") or arguments.get("path")):
        yield Looked(where, path)


def _result(block: JsonObject, record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    call_id = block["tool_use_id"]
    calls = [
        (f"{_key(line, where, context)} {number}", call)
        for line in context.take_call(call_id)[1]
        for number, call in enumerate(_blocks(line))
        if call.get("id") == call_id
    ]
    if not calls:
        yield TOOL_OUTPUT
        return
    key, call = calls[-1]
    name, arguments, failed = call["name"], call.get("input") or {}, bool(block.get("is_error"))
    output = without_elements(text_of(block.get("content")), _INJECTED_ELEMENTS)
    if failed and output.startswith(_REFUSAL):
        reason = output.partition("the user said:")[2].partition("\n\nNote: The user")[0]
        yield Said(where, key, "prompt", trimmed(reason.removeprefix(" ")))
    elif name in _SHELLS:
        if output.startswith("<persisted-output>"):
            output = output.partition("Preview")[2].partition("\n")[2].removesuffix("</persisted-output>")
        output = output.replace("(Bash completed with no output)", "")
        output = output.replace("<tool_use_error>", "").replace("</tool_use_error>", "")
        yield Ran(where, key, arguments["command"], output, failed, arguments.get("description") or "")
        yield from claude_file_calls.possible_read(where, key, arguments["command"])
    elif failed:
        yield TOOL_OUTPUT
    elif name in _EDITORS or name == "Read":
        path = arguments.get("file_path") or arguments["notebook_path"]
        yield claude_file_calls.answered(call, path, output, record, where, key, context)
        yield TOOL_OUTPUT if name == "Read" else _edit(name, path, arguments, where, key)
    elif name in _AGENTS and not output.startswith("Async agent launched"):
        yield _report(_REPORT_FOOTER.split(output, maxsplit=1)[0], where)
    elif name == "AskUserQuestion":
        yield Said(where, key, "prompt", output.partition(": ")[2].partition(". You can now continue")[0].strip())
    elif own_output.is_save(name) and (note_id := own_output.saved_note_id(output)):
        yield SavedNote(where, note_id)
    else:
        yield TOOL_OUTPUT


def _edit(name: str, path: str, arguments: JsonObject, where: Where, key: str) -> Edited:
    edits = arguments.get("edits") or [arguments]
    text = "\n".join(edit.get("new_string") or edit.get("content") or edit.get("new_source") or "" for edit in edits)
    if not text and (removed := arguments.get("old_string")):
        return Edited(where, key, path, removed, "Removed from")
    return Edited(where, key, path, text, "Wrote" if name == "Write" else "Edited")
