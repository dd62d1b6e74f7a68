"""Reads GitHub Copilot CLI's transcripts. A session's subagents share its file."""

import logging
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from indexer.transcripts import actions, tool_calls
from indexer.transcripts.beside import cached_by_file
from indexer.transcripts.events import (
    BOOKKEEPING,
    DELEGATED,
    INJECTED,
    TOOL_OUTPUT,
    Event,
    JsonObject,
    ReadingContext,
    Said,
    Where,
    unknown,
)
from indexer.transcripts.jsonl import Facts, JsonlSource
from indexer.transcripts.source import Transcript, TranscriptReader
from indexer.transcripts.tool_calls import ToolCall
from indexer.transcripts.truncating import TruncatingReader
from logs.db.processed_log import Progress
from logs.paths import folder_in

_EVENTS_FILE = "events.jsonl"
# A session's folder can also hold the user's own files. `session-state` may be a link to a folder of any name.
_TRANSCRIPT = re.compile(r"[/\\](?:session-state[/\\][^/\\]+(?:[/\\]events)?|[0-9a-f-]{36}[/\\]events)\.jsonl\Z")
_BOOKKEEPING_FAMILIES = {"abort", "external_tool", "hook", "model", "permission", "skill", "subagent", "tool_search"}
_BOOKKEEPING = re.compile(r"session\..+|assistant\.(?:turn_start|turn_end|usage|intent|fusion_\w+)")
_NOT_TYPED = ("skill", "agent", "system", "schedule", "autopilot", "instruction", "hook")
_EXIT_LINE = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*\Z")
_REFUSAL = "The user rejected this tool call."
_AFTER_FEEDBACK = "\n\nPlease update the plan based on this feedback"
_NO_FEEDBACK = "User requested changes but did not provide specific feedback."

log = logging.getLogger(__name__)


class CopilotCli(JsonlSource):
    client = "copilot-cli"
    version = 1
    home_variable = "COPILOT_HOME"
    resume_command = "copilot --resume="

    def home(self) -> Path:
        return folder_in("COPILOT_HOME", "~/.copilot")

    def root(self) -> Path:
        return self.home() / "session-state"

    def is_transcript(self, path: str) -> bool:
        return path.endswith(".jsonl") and bool(_TRANSCRIPT.search(path))

    def transcript_at(self, path: str) -> Transcript | None:
        found = super().transcript_at(path)
        return found and found._replace(session_id=_session_id(path))

    def facts(self, path: str) -> Facts | None:
        return _workspace(path.removesuffix(_EVENTS_FILE) + "workspace.yaml") if path.endswith(_EVENTS_FILE) else None

    @contextmanager
    def open(self, transcript: Transcript, progress: Progress) -> Iterator[TranscriptReader]:
        with self.opened(transcript.file) as file:
            yield TruncatingReader(file, transcript, self, progress)

    def events(self, record: JsonObject, context: ReadingContext) -> Iterator[Event]:
        kind, data = record["type"], record.get("data") or {}
        if kind in ("session.start", "session.resume", "session.context_changed") and not record.get("agentId"):
            _move(data.get("context") or data, context)
            if kind == "session.start":
                context.state["version"] = str(data.get("copilotVersion", ""))
                _name_remote(data.get("context") or {}, context)
        where = Where(
            _session_id(str(context.path)),
            str(record.get("agentId") or data.get("parentToolCallId") or ""),
            context.labels.get("cwd", ""),
            context.labels.get("branch") or None,
            str(record.get("timestamp", "")),
        )
        if kind == "user.message":
            yield _user(record, where)
        elif kind in ("assistant.message", "assistant.reasoning"):
            yield from _assistant(record, where, context.state)
        elif kind in ("tool.execution_start", "tool.user_requested"):
            context.await_result(data["toolCallId"], record)
        elif kind == "tool.execution_complete":
            yield from _result(data, where, context)
        elif kind == "session.compaction_complete" and data.get("summaryContent"):
            yield Said(where, record["id"], "summary", data["summaryContent"])
        elif kind == "session.task_complete" and data.get("summary"):
            yield Said(where, record["id"], "reply", data["summary"])
        elif kind in ("system.message", "system.notification"):
            yield INJECTED
        elif kind.partition(".")[0] in _BOOKKEEPING_FAMILIES or _BOOKKEEPING.fullmatch(kind):
            yield BOOKKEEPING
        else:
            yield unknown(kind, context.state.get("version"))


def _session_id(path: str) -> str:
    return os.path.basename(path.removesuffix(os.sep + _EVENTS_FILE).removesuffix(".jsonl"))


@cached_by_file
def _workspace(path: str) -> Facts | None:
    """Return the title in a session's `workspace.yaml`. A transcript is read even if that file is damaged."""
    # Imported here, because every window and hook imports the sources.
    import yaml

    try:
        fields = yaml.load(Path(path).read_bytes(), yaml.BaseLoader) or {}
        title = (fields.get("name") or fields.get("summary") or "").strip()
        return Facts("", os.path.basename(os.path.dirname(path)), title, fields.get("user_named") == "true")
    except (yaml.YAMLError, AttributeError, RecursionError):
        log.warning("%s is half-written or damaged, so its title is not read", path)
        return None


def _move(place: JsonObject, context: ReadingContext) -> None:
    if place.get("cwd"):
        context.set_label("cwd", str(place["cwd"]))
        context.set_label("branch", str(place.get("branch") or ""))


def _name_remote(place: JsonObject, context: ReadingContext) -> None:
    # Only on GitHub is the repository's name also the path of its remote.
    if place.get("hostType") == "github" and place.get("repository"):
        context.set_label("remote", f"https://{place.get('repositoryHost') or 'github.com'}/{place['repository']}")


def _user(record: JsonObject, where: Where) -> Event:
    data = record["data"]
    if where.thread:
        return DELEGATED
    if data.get("isAutopilotContinuation") or str(data.get("source")).startswith(_NOT_TYPED):
        return INJECTED
    return Said(where, record["id"], "prompt", data["content"])


def _assistant(record: JsonObject, where: Where, state: JsonObject) -> Iterator[Event]:
    data, is_message = record["data"], record["type"] == "assistant.message"
    if thinking := data.get("reasoningText" if is_message else "content"):
        # Some versions write it in an event of its own as well.
        last, state["thinking"] = state.get("thinking"), zlib.crc32(ascii(thinking).encode())
        yield BOOKKEEPING if last == state["thinking"] else Said(where, record["id"], "thinking", thinking)
    if is_message:
        text = data.get("content") or ""
        yield tool_calls.reply(where, record["id"], text, calls_tools=bool(data.get("toolRequests")))


def _result(result: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    if not (lines := context.take_call(result["toolCallId"])[1]):
        yield TOOL_OUTPUT
        return
    start, error = lines[-1]["data"], (result.get("error") or {}).get("message") or ""
    name, arguments = start["toolName"], start.get("arguments") or {}
    if name == "str_replace_editor":
        name = arguments["command"]
    output = error or (result.get("result") or {}).get("content") or ""
    # A command that ran counts as a success, whatever its exit code.
    exit_code = (result.get("shellExecution") or {}).get("exitCode")
    if _TOOLS.get(name) is tool_calls.command and (exit_line := _EXIT_LINE.search(output, max(len(output) - 200, 0))):
        output, exit_code = output[: exit_line.start()], int(exit_line[1])
    if exit_code:
        output = f"Exit code {exit_code}\n{output}"
    failed = bool(exit_code) or not result["success"]
    call = ToolCall(where, lines[-1]["id"], name, arguments, output, failed, error.startswith(_REFUSAL))
    yield from tool_calls.events_of(call._replace(is_mcp="mcpServerName" in start), _TOOLS)
    if call.refused:
        # Under a key of its own, so that it is not abandoned with the call.
        yield from tool_calls.answer(call._replace(key=f"{call.key} reason"), error.partition("User feedback:")[2])


def _answer(call: ToolCall) -> Iterator[Event]:
    label, _, text = call.output.partition(":")
    if (question := call.arguments.get("question")) and text.strip():
        text = actions.answer(question, text.strip())
    return tool_calls.answer(call, text if label in ("User responded", "User selected") else "")


def _plan_feedback(call: ToolCall) -> Iterator[Event]:
    feedback = call.output.partition("Plan not approved. User feedback:")[2].partition(_AFTER_FEEDBACK)[0]
    return tool_calls.answer(call, feedback.replace(_NO_FEEDBACK, ""))


def _subagent(call: ToolCall) -> Iterator[Event]:
    # A background agent's result only says that it has started.
    return iter(()) if call.arguments.get("mode") == "background" else tool_calls.subagent(call)


_TOOLS: dict[str, tool_calls.Tool] = {
    **dict.fromkeys(("bash", "powershell", "local_shell"), tool_calls.command),
    **dict.fromkeys(("edit", "str_replace", "insert"), tool_calls.edit),
    "create": tool_calls.write,
    "apply_patch": tool_calls.patch,
    "view": tool_calls.read,
    "web_fetch": tool_calls.fetch,
    "web_search": tool_calls.web_search,
    "update_todo": tool_calls.to_do_text,
    "task": _subagent,
    "ask_user": _answer,
    "exit_plan_mode": _plan_feedback,
}
