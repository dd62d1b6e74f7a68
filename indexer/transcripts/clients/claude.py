"""Reads the transcripts of Claude Code 1.0 to 2.1. The format is internal, so unknown fields are ignored."""

import os
from collections.abc import Iterator
from pathlib import Path

from indexer.transcripts import actions
from indexer.transcripts.automated import is_automated
from indexer.transcripts.clients import claude_file_calls, claude_prompts, claude_rewinds, claude_tools
from indexer.transcripts.clients.claude_lines import (
    BOOKKEEPING_SUBTYPES,
    BOOKKEEPING_TYPES,
    INJECTED_ATTACHMENTS,
    blocks_of,
    key_of,
    shared_with_original,
    where_of,
)
from indexer.transcripts.clients.claude_queue import Queue
from indexer.transcripts.events import (
    AUTOMATED,
    BOOKKEEPING,
    DELEGATED,
    INJECTED,
    Acted,
    Event,
    JsonObject,
    ReadingContext,
    Role,
    Said,
    Skipped,
    Titled,
    Where,
    between,
    text_of,
    unknown,
)
from indexer.transcripts.jsonl import JsonlSource
from indexer.transcripts.tool_calls import subagent_reply
from logs.paths import expanded

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_COMMAND = "bare command"


def config_folder() -> Path:
    return expanded("CLAUDE_CONFIG_DIR", os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").absolute()


class ClaudeCode(JsonlSource):
    client = "claude-code"
    version = 2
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
        if "automated" in context.state:
            yield AUTOMATED
        elif kind in _CHAINED:
            if _is_chained(record):
                yield from claude_rewinds.follow(record, context)
            yield from shared_with_original(_CHAINED[kind](record, context), record)
        elif kind in _TITLES:
            if "cwd" in context.labels:
                yield _title(record, where_of(record, context))
            else:
                # It waits for a message to say which project this is. Version 1 also lists the summaries of
                # other sessions here, and so a summary waits for the very message that it names.
                context.await_result(f"summary {record.get('leafUuid')}" if kind == "summary" else kind, record)
                context.state["title waits"] = True
        elif kind == "pr-link" and "cwd" in context.labels:
            where, address = where_of(record, context), record["prUrl"]
            yield Acted(where, f"link {where.session_id} {address}", actions.pull_request(address))
        elif kind == "worktree-state":
            if (worktree := record.get("worktreeSession") or {}).get("originalCwd") and worktree.get("worktreePath"):
                context.set_label("worktree", str(worktree["worktreePath"]))
                context.set_label("worktree_of", str(worktree["originalCwd"]))
            yield BOOKKEEPING
        elif kind == "queue-operation":
            claude_file_calls.note_opening(record, context)
            Queue(context).apply(record)
            yield BOOKKEEPING
        elif kind in BOOKKEEPING_TYPES or kind == "pr-link":
            yield BOOKKEEPING
        else:
            yield _unknown(kind, record, context)


def _is_chained(record: JsonObject) -> bool:
    return not record.get("isSidechain") and "parentUuid" in record and "uuid" in record


def _unknown(kind: object, record: JsonObject, context: ReadingContext) -> Event:
    return unknown(kind, record.get("version") or context.state.get("version"))


def _title(record: JsonObject, where: Where) -> Titled:
    return Titled(where, record[_TITLES[record["type"]]], record["type"] == "custom-title")


def _waiting_titles(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    for waiting in ("ai-title", "custom-title", f"summary {record.get('uuid')}"):
        for title in context.take_call(waiting)[1]:
            yield _title(title, where)


def _user(record: JsonObject, context: ReadingContext) -> Iterator[Event]:
    where = where_of(record, context)
    yield from claude_file_calls.unrecorded_load(record, where, context)
    blocks, key = blocks_of(record), key_of(record, where, context)
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield from claude_tools.result(block, record, where, context)
    text = text_of(blocks) if len(results) < len(blocks) else ""
    if results and not where.thread:
        context.state["after result"] = True
    if results and not text:
        pass
    elif record.get("isCompactSummary") or text.startswith(claude_prompts.SUMMARY_START):
        context.state.pop("branch", None)
        yield Said(where, key, "summary", claude_prompts.summary(text))
    elif record.get("isMeta") or (results and where.thread):
        yield INJECTED
    elif results:
        # What the user adds to an approval stands beside the tool's result, as does the client's own text.
        for number, block in enumerate(blocks):
            if block.get("type") == "text":
                yield from claude_prompts.typed(block["text"], record, where, f"{key} comment {number}", context)
    elif where.thread:
        if text == "Warmup":
            context.state["warmup"] = where.thread
        yield DELEGATED
    else:
        yield from _turn(text, record, where, key, context)
    if "title waits" in context.state:
        yield from _waiting_titles(record, where, context)


def _turn(text: str, record: JsonObject, where: Where, key: str, context: ReadingContext) -> Iterator[Event]:
    """Yield the events of a line that begins a turn of the main conversation."""
    state = context.state
    is_first = "version" not in state
    state["version"] = str(record.get("version") or "")[:40]
    if is_first and str(record.get("entrypoint", "sdk")).startswith("sdk") and is_automated(text):
        state["automated"] = True
        yield AUTOMATED
        return
    state.pop("after result", None)
    if "queue" in state:
        Queue(context).begin_turn(where)
    context.take_call(_COMMAND)
    events = claude_prompts.typed(text, record, where, key, context)
    if events[0] is claude_prompts.BARE_COMMAND:
        # It may be the client's own, such as `/exit`. It is a prompt only if the model answers it.
        context.await_result(_COMMAND, record)
    is_typed = events[0] is claude_prompts.BARE_COMMAND or (isinstance(events[0], Said) and events[0].kind == "prompt")
    if is_typed and _is_chained(record):
        yield from claude_rewinds.prompted(record, where, context)
    yield from events


def _assistant(record: JsonObject, context: ReadingContext) -> Iterator[Event]:
    where = where_of(record, context)
    yield from claude_file_calls.unrecorded_load(record, where, context)
    if _is_chained(record):
        claude_rewinds.answered(record, context)
    if record.get("isApiErrorMessage") or record["message"].get("model") == "<synthetic>":
        yield Skipped("an API error")
    elif where.thread and context.state.get("warmup") == where.thread:
        yield INJECTED
    else:
        if not where.thread and ("queue" in context.state or _COMMAND in context.state.get("calls", ())):
            yield from _now_answered(where, context)
        yield from _blocks(record, where, context)
    if "title waits" in context.state:
        yield from _waiting_titles(record, where, context)


def _now_answered(where: Where, context: ReadingContext) -> Iterator[Event]:
    """Yield the earlier lines that count only because the model has answered them."""
    offset, lines = context.take_call(_COMMAND)
    for line in lines:
        if name := between(text_of(blocks_of(line)), "command-name"):
            typed_at = where._replace(timestamp=str(line.get("timestamp") or where.timestamp))
            command = Said(typed_at, key_of(line, where, context), "prompt", name, offset=offset)
            yield from shared_with_original([command], line)
    if context.state.get("queue", {}).get("removed"):
        yield from Queue(context).answered(where, follows_result="after result" in context.state)


def _blocks(record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    role: Role | None = "interim" if record["message"].get("stop_reason") == "tool_use" else None
    for number, block in enumerate(blocks_of(record)):
        key, kind = f"{key_of(record, where, context)} {number}", block.get("type")
        if kind == "text" and where.thread:
            yield subagent_reply(where, block["text"])
        elif kind == "text":
            yield Said(where, key, "reply", block["text"], role)
        elif kind == "thinking":
            yield Said(where, key, "thinking", block.get("thinking") or "")
        elif kind == "tool_use":
            yield from claude_tools.call(block, record, key, where, context)
        elif kind != "redacted_thinking":
            yield _unknown(f"assistant/{kind}", record, context)


def _attachment(record: JsonObject, context: ReadingContext) -> Iterator[Event]:
    attachment = record["attachment"]
    kind = attachment.get("type")
    if kind == "queued_command":
        where, text = where_of(record, context), text_of(attachment["prompt"])
        key = key_of(record, where, context)
        queued_key = Queue(context).attached(text)
        for event in (
            [INJECTED] if attachment.get("isMeta") else claude_prompts.typed(text, attachment, where, key, context)
        ):
            yield event._replace(shared_key=queued_key) if isinstance(event, Said) and event.key == key else event
    elif kind in claude_file_calls.ATTACHMENTS:
        where = where_of(record, context)
        yield from claude_file_calls.attached(attachment, where, key_of(record, where, context))
        yield INJECTED
    else:
        yield INJECTED if kind in INJECTED_ATTACHMENTS else _unknown(f"attachment/{kind}", record, context)


def _system(record: JsonObject, context: ReadingContext) -> Iterator[Event]:
    kind = record.get("subtype")
    if kind == "away_summary":
        where = where_of(record, context)
        text = record["content"].removesuffix("(disable recaps in /config)").strip()
        yield Said(where, key_of(record, where, context), "summary", text, "recap")
    else:
        yield (
            BOOKKEEPING if kind is None or kind in BOOKKEEPING_SUBTYPES else _unknown(f"system/{kind}", record, context)
        )


_CHAINED = {"user": _user, "assistant": _assistant, "attachment": _attachment, "system": _system}
