"""Reads Cline's sessions. Each is a folder with a manifest, and a file of messages for each agent, rewritten whole."""

import os
import re
import shlex
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from indexer.transcripts import tool_calls
from indexer.transcripts.chats import Chat, ChatMessage, ChatSource
from indexer.transcripts.decoding import read_object
from indexer.transcripts.events import (
    DELEGATED,
    INJECTED,
    Event,
    JsonObject,
    Said,
    Where,
    text_of,
    unknown,
    without_elements,
)
from indexer.transcripts.source import Transcript, UnreadableTranscript
from indexer.transcripts.tool_calls import ToolCall
from logs import clock
from logs.memory import RECALL_TAG
from logs.paths import folder_in
from logs.signature import file_signature

_SUFFIX = ".messages.json"
_TYPED = re.compile(r'<user_(input|command)\b(?: slash="([^"]*)")?[^>]*>')
_INJECTED_ELEMENTS = ("mode_notice", RECALL_TAG)
_REFUSED = "NOT a tool or system failure"
_FAILED = '"success":false}'


class Cline(ChatSource):
    client = "cline"
    version = 1
    home_variable = "CLINE_DIR"
    other_variables = ("CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR")
    resume_command = "cline --id"

    def home(self) -> Path:
        return folder_in("CLINE_DIR", "~/.cline")

    def folders(self) -> list[Path]:
        data = folder_in("CLINE_DATA_DIR", os.fspath(self.home() / "data"))
        return [folder_in("CLINE_SESSION_DATA_DIR", os.fspath(data / "sessions"))]

    def is_transcript(self, path: str) -> bool:
        return path.endswith(_SUFFIX)

    def transcript_at(self, path: str) -> Transcript | None:
        if found := super().transcript_at(path):
            checksum = zlib.crc32(str(file_signature(_manifest_of(path))).encode())
            return found._replace(seen=found.seen._replace(checksum=checksum))
        return None

    def is_read_last(self, transcript: Transcript) -> bool:
        return bool(_thread(transcript.file))

    @contextmanager
    def chat(self, transcript: Transcript) -> Iterator[Chat]:
        path, document = transcript.file, read_object(transcript.file)
        if not os.path.isfile(_manifest_of(path)):
            raise UnreadableTranscript(path, "its project is unknown, because its manifest is missing")
        manifest = read_object(_manifest_of(path))
        where = Where(Path(path).parent.name, _thread(path), manifest["cwd"], None, manifest.get("started_at", ""))
        version = (document.get("origin") or {}).get("version")
        blocks = (block for message in document["messages"] for block in _blocks(message))
        calls = {str(block.get("id")): block for block in blocks if block.get("type") == "tool_use"}
        messages = [
            ChatMessage(name := str(message.get("id", number)), partial(_events, message, where, name, calls, version))
            for number, message in enumerate(document["messages"])
        ]
        yield Chat(where, messages, "" if where.thread else (manifest.get("metadata") or {}).get("title") or "")


def _manifest_of(path: str) -> str:
    folder = Path(path).parent
    return str(folder / f"{folder.name}.json")


def _thread(path: str) -> str:
    name = Path(path).name.removesuffix(_SUFFIX)
    return "" if name == Path(path).parent.name else name


def _blocks(message: JsonObject) -> list[JsonObject]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _events(message: JsonObject, where: Where, name: str, calls: JsonObject, version: object) -> Iterator[Event]:
    if message.get("ts"):
        where = where._replace(timestamp=clock.from_epoch_ms(message["ts"]))
    # A fork keeps the ids, which are too short to stand alone.
    key, about = f"{name} {message.get('ts') or where.session_id}", message.get("metadata") or {}
    if about.get("kind") == "compaction_summary":
        yield Said(where, key, "summary", about["summary"])
        return
    for number, block in enumerate(_blocks(message)):
        kind, block_key = block["type"], f"{key} {number}"
        if kind == "text" and message["role"] == "user":
            yield INJECTED if about.get("userRunSpan") == 0 else _prompt(block["text"], where, block_key)
        elif kind in ("text", "thinking"):
            yield Said(where, block_key, "reply" if kind == "text" else "thinking", block[kind])
        elif kind == "tool_result":
            yield from _result(calls[block["tool_use_id"]], block, where, block_key)
        elif kind not in ("tool_use", "image", "file", "redacted_thinking"):
            yield unknown(f"block/{kind}", version)


def _prompt(text: str, where: Where, key: str) -> Event:
    if where.thread:
        return DELEGATED
    text = without_elements(text, _INJECTED_ELEMENTS)
    if opening := _TYPED.search(text):
        typed = text[opening.end() :].rpartition(f"</user_{opening[1]}>")[0].strip()
        return Said(where, key, "prompt", f"/{opening[2]} {typed}" if opening[2] else typed)
    return INJECTED if text.lstrip().startswith(("<", "[SYSTEM]")) else Said(where, key, "prompt", text)


def _result(use: JsonObject, result: JsonObject, where: Where, key: str) -> Iterator[Event]:
    content, failed = result.get("content") or "", bool(result.get("is_error"))
    output = content if isinstance(content, str) else text_of(content)
    refused = failed and _REFUSED in output
    call = ToolCall(where, key, use["name"], use["input"], output, failed or output.endswith(_FAILED), refused)
    if call.name != "run_commands":
        yield from tool_calls.events_of(call, _TOOLS)
        return
    # One call runs several commands, and has an outcome for each.
    commands = call.arguments["commands"]
    for number, command in enumerate([commands] if isinstance(commands, str) else commands):
        outcome = content[number] if isinstance(content, list) else {"result": output, "success": not failed}
        line = command if isinstance(command, str) else shlex.join([command["command"], *command.get("args", ())])
        said = str(outcome.get("result") or outcome.get("error") or "")
        one = ToolCall(where, f"{key} {number}", call.name, {"command": line}, said, not outcome["success"], refused)
        yield from tool_calls.command(one)


def _read_files(call: ToolCall) -> Iterator[Event]:
    for file in call.arguments.get("files") or ():
        yield from tool_calls.read(call._replace(arguments=file if isinstance(file, dict) else {"path": file}))


_TOOLS: dict[str, tool_calls.Tool] = {
    "editor": tool_calls.edit,
    "apply_patch": tool_calls.patch,
    "read_files": _read_files,
}
