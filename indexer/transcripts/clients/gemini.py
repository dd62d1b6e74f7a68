"""Reads Gemini CLI's transcripts: op logs in which a message recurs as it grows, and whole JSON files before 0.39."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from indexer.transcripts.beside import cached_by_file
from indexer.transcripts.branches import Branches
from indexer.transcripts.clients import gemini_tools
from indexer.transcripts.decoding import read_object
from indexer.transcripts.events import (
    BOOKKEEPING,
    DELEGATED,
    INJECTED,
    TOOL_OUTPUT,
    Event,
    JsonObject,
    Ran,
    ReadingContext,
    Said,
    Skipped,
    Titled,
    Where,
    between,
    unknown,
    without_elements,
)
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.jsonl import Facts, JsonlSource
from indexer.transcripts.source import understood
from logs.memory import RECALL_TAG
from logs.paths import folder_in

_TRANSCRIPT = re.compile(r"(.*)[/\\]chats[/\\](?:session-[^/\\]+\.jsonl?|[^/\\]+[/\\][^/\\]+\.jsonl)", re.DOTALL)
_INJECTED_ELEMENTS = ("session_context", "hook_context", RECALL_TAG)
_INJECTED = re.compile(
    r"(?:System: )?Please continue\.\Z|System: Potential loop detected"
    r"|Here is (?:the|a summary of changes in the) user's editor context"
)
_TYPED_WHILE_WORKING = "User steering update:\n<user_input>"
_SHELL_START = "I ran the following shell command:\n```sh\n"
_SHELL_MIDDLE = "\n```\n\nThis produced the following result:\n```\n"
_ATTACHED_FILES = "--- Content from referenced files ---"
_FINISHED = ("success", "error", "cancelled")
_COPIED = Skipped("repeated after a compaction")
_BRANCHES = Branches("id")


class GeminiCli(JsonlSource):
    client = "gemini-cli"
    version = 1
    home_variable = "GEMINI_CLI_HOME"
    resume_command = "gemini --resume"

    def home(self) -> Path:
        return folder_in("GEMINI_CLI_HOME", "~") / ".gemini"

    def root(self) -> Path:
        return self.home() / "tmp"

    def folders(self) -> list[Path]:
        # The second is where it writes from within its macOS sandbox.
        return [self.root(), self.home().parent / ".cache" / ".gemini" / "tmp"]

    def is_transcript(self, path: str) -> bool:
        return bool(_TRANSCRIPT.fullmatch(path))

    def is_secondary(self, path: Path, head: list[JsonObject]) -> bool:
        return bool(head) and head[0].get("kind") == "subagent"

    def facts(self, path: str) -> Facts | None:
        if not (found := _TRANSCRIPT.fullmatch(path)):
            return None
        folder = Path(found[1])
        cwd = _project_root(str(folder / ".project_root"))
        if not cwd:
            cwd = (_projects(str(folder.parent.parent / "projects.json")) or {}).get(folder.name)
        return Facts(cwd) if cwd else None

    def lines_of(self, document: JsonObject) -> Iterable[JsonObject]:
        # Without `lastUpdated`, so that a new message leaves the earlier lines as they were.
        header = {"sessionId": document["sessionId"], "kind": document.get("kind")}
        return [header, *document["messages"], {"$set": {"summary": document.get("summary")}}]

    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        state = context.state
        if "sessionId" in record and "type" not in record:
            _begin(record, context)
        session_id, thread = state.get("session", context.path.stem), state.get("thread", "")
        where = Where(session_id, thread, context.labels.get("cwd", ""), None, str(record.get("timestamp", "")))
        if "type" in record:
            _BRANCHES.add(record, context)
            yield from _message(record, where, state)
        elif "$rewindTo" in record:
            yield from _BRANCHES.cut_at(record["$rewindTo"], where, context)
        elif "$patch" in record:
            # What a patch removes was compacted or left out of the model's history, and not rewound.
            state.pop("is_copying", None)
            yield BOOKKEEPING
        elif "$set" in record or "sessionId" in record:
            yield from _metadata(record.get("$set", record), where, state)
        else:
            yield unknown(next(iter(record), ""))


@cached_by_file
def _project_root(path: str) -> str:
    return os.fsdecode(Path(path).read_bytes()).strip()


@cached_by_file
def _projects(path: str) -> dict[str, str]:
    """Return each project by the names that its folder can have: its slug, or in older versions its hash."""
    with understood(path):
        slugs = read_object(path)["projects"]
        return {
            name: cwd for cwd, slug in slugs.items() for name in (slug, hashlib.sha256(os.fsencode(cwd)).hexdigest())
        }


def _begin(header: JsonObject, context: ReadingContext) -> None:
    own_id, folder = str(header["sessionId"]), context.path.parent.name
    is_subagent = header.get("kind") == "subagent"
    context.state["session"] = folder if is_subagent and folder != "chats" else own_id
    context.state["thread"] = own_id if is_subagent else ""


def _metadata(fields: JsonObject, where: Where, state: JsonObject) -> Iterator[Event]:
    if "messages" in fields:
        state.pop("is_copying", None)
        # All else in a replaced history has had a line of its own.
        yield from filter(None, (_snapshot(message, where) for message in fields["messages"]))
    yield Titled(where, fields["summary"], False) if fields.get("summary") and not where.thread else BOOKKEEPING


def _message(message: JsonObject, where: Where, state: JsonObject) -> Iterator[Event]:
    kind, key = message["type"], str(message["id"])
    is_repeated, state["message"] = state.get("message") == key, key
    if message.get("model"):
        state.pop("is_copying", None)
    if kind in ("info", "warning", "error"):
        yield BOOKKEEPING
    elif kind not in ("user", "gemini"):
        yield unknown(kind)
    elif snapshot := _snapshot(message, where):
        # The messages that a compaction keeps follow it, under new ids.
        state["is_copying"] = True
        yield snapshot
    elif "is_copying" in state:
        yield _COPIED
    elif kind == "user":
        yield _user(message, where, key)
    elif "model" not in message and not isinstance(message["content"], str):
        yield INJECTED
    else:
        if not is_repeated:
            yield from _said(message, where, key)
        yield from _calls(message, where, key)


def _text(content: Any) -> str:
    """Return the text of a string, a part or a list of either, without thoughts."""
    if isinstance(content, list):
        return "".join(map(_text, content))
    return content if isinstance(content, str) else "" if content.get("thought") else content.get("text", "")


def _snapshot(message: JsonObject, where: Where) -> Said | None:
    """Return the summary that a compaction wrote in the user's name, if the message is one."""
    text = _text(message["content"]).strip() if message.get("type") == "user" else ""
    if not text.endswith(("</state_snapshot>", "</state_snapshot>\n```")):
        return None
    summary = between(text, "state_snapshot")
    where = where._replace(timestamp=str(message.get("timestamp", "")))
    return Said(where, f"{where.session_id} {summary}", "summary", summary)


def _user(message: JsonObject, where: Where, key: str) -> Event:
    content = message["content"]
    sent = without_elements(_text(content), _INJECTED_ELEMENTS).strip()
    if sent.startswith(_TYPED_WHILE_WORKING) and not where.thread:
        # It can share its message with the results of tools.
        return Said(where, key, "prompt", between(sent, "user_input"))
    if isinstance(content, list) and any(isinstance(part, dict) and "functionResponse" in part for part in content):
        return TOOL_OUTPUT
    if where.thread:
        return DELEGATED
    if _INJECTED.match(sent):
        return INJECTED
    if sent.startswith(_SHELL_START):
        command, _, output = sent.removeprefix(_SHELL_START).removesuffix("```").partition(_SHELL_MIDDLE)
        return Ran(where, key, command, output, output.startswith("Command exited with code"))
    raw = _text(message.get("displayContent") or content)
    typed = without_elements(raw, _INJECTED_ELEMENTS).partition(_ATTACHED_FILES)[0]
    return Said(where, key, "prompt", raw if typed == raw else trimmed(typed)) if typed.strip() else INJECTED


def _said(message: JsonObject, where: Where, key: str) -> Iterator[Event]:
    thoughts = [
        ": ".join(filter(None, (t.get("subject"), t.get("description")))) for t in message.get("thoughts") or ()
    ]
    if thoughts:
        yield Said(where, key, "thinking", "\n\n".join(thoughts))
    yield Said(where, key, "reply", _text(message["content"]))


def _calls(message: JsonObject, where: Where, key: str) -> Iterator[Event]:
    for call in message.get("toolCalls") or ():
        if call["status"] in _FINISHED:
            parts = result if isinstance(result := call.get("result") or [], list) else [result]
            responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
            response = responses[0] if responses else {}
            at = where._replace(timestamp=str(call.get("timestamp") or where.timestamp))
            yield from gemini_tools.events_of(
                at, f"{key} {call['id']}", call["name"], call["args"], call["status"], response
            )
