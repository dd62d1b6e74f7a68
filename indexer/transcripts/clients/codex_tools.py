"""Reads the tools that a Codex model calls directly, and their results."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from indexer.transcripts import actions, own_output, patches
from indexer.transcripts.events import (
    TOOL_OUTPUT,
    Acted,
    Event,
    JsonObject,
    Ran,
    ReadingContext,
    Said,
    SavedNote,
    Skipped,
    Where,
    text_of,
)

SHELLS = {"exec_command", "shell", "shell_command", "container.exec", "local_shell"}
NOT_APPLIED = Skipped("a patch that did not apply")

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_REFUSED = re.compile(
    r'(?:exec command|patch) rejected by user|exec_command failed.*Rejected\(\\*"rejected by user', re.DOTALL
)
_SCRIPT_FLAGS = ("-lc", "-c", "-Command")


def result(
    item: JsonObject, offset: int, line: JsonObject, where: Where, turn: str, context: ReadingContext
) -> Iterator[Event]:
    """Yield the events of a call's result. `line` made the call, and is at `offset`."""
    call, key = line["payload"], f"{turn} {item['call_id']}"
    name = call.get("name", "local_shell")
    header, output, failed = _outcome(text_of(item["output"]))
    running, refused = _RUNNING.search(header), not header and _REFUSED.match(output) is not None
    if own_output.is_save(name) and (note_id := own_output.saved_note_id(output)):
        yield SavedNote(where, note_id)
    elif name == "apply_patch":
        edits = patches.edits(call.get("input") or _arguments(call)["input"], where, key)
        if refused:
            yield from (edit._replace(refused=True) for edit in edits)
        else:
            yield from (
                [NOT_APPLIED]
                if failed or output.startswith(("apply_patch verification failed", "patch rejected"))
                else edits
            )
    elif name in SHELLS:
        if running:
            context.await_result(f"process {running[1]}", line, offset)
        yield Ran(where, key, _command(call), output, failed, refused=refused)
    elif name == "write_stdin" and not running:
        # A slow command's failure arrives later, as the answer to a poll.
        started = context.take_call(f"process {_arguments(call).get('session_id')}")[1]
        yield (Ran(where, key, _command(started[-1]["payload"]), output, True) if started and failed else TOOL_OUTPUT)
    elif name == "request_user_input" and output.startswith("{"):
        yield Said(where, key, "prompt", _answers(_arguments(call), json.loads(output)))
    elif name == "update_plan":
        steps = _arguments(call)["plan"]
        yield Acted(where, key, actions.to_do((step["step"], step.get("status") == "completed") for step in steps))
    elif (tool := f"{call.get('namespace') or ''} {name}".strip()).startswith("mcp__"):
        tool = " ".join(tool.removeprefix("mcp__").replace("__", " ").split())
        yield Acted(where, key, actions.called(tool, _arguments(call)))
    else:
        yield TOOL_OUTPUT


def web_action(item: JsonObject, where: Where, turn: str) -> Acted:
    """Return a search or the opening of a page. Several records can tell of it, so its text is its key."""
    action = item.get("action") or {}
    query = action.get("query") or ", ".join(action.get("queries") or ()) or item.get("query")
    text = actions.fetched(action.get("url") or "") or actions.searched(query or "")
    return Acted(where, f"{turn} web {text}", text)


def command_line(command: Any) -> str:
    """Return a command, which Codex records as text or as a list of words, without the shell that ran it."""
    if isinstance(command, str):
        return command
    is_script = len(command) in (3, 4) and command[-2] in _SCRIPT_FLAGS and command[1].startswith("-")
    return str(command[-1]) if is_script else shlex.join(command)


def _arguments(call: JsonObject) -> JsonObject:
    arguments: JsonObject = call.get("action") or json.loads(call["arguments"])
    return arguments


def _command(call: JsonObject) -> str:
    arguments = _arguments(call)
    return command_line(arguments.get("cmd") or arguments["command"])


def _answers(arguments: JsonObject, given: JsonObject) -> str:
    answers = []
    for question in arguments["questions"]:
        chosen = given["answers"].get(question["id"], {}).get("answers") or ()
        chosen = [answer.removeprefix("user_note: ") for answer in chosen]
        answers.append(actions.answer_to(question["question"], chosen, question.get("options")))
    return "\n".join(filter(None, answers))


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
