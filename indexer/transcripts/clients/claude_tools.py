"""Reads Claude Code's tool calls and their results."""

import re
from collections.abc import Iterator

from indexer.transcripts import actions, own_output
from indexer.transcripts.clients import claude_file_calls
from indexer.transcripts.clients.claude_lines import blocks_of, key_of, shared_with_original
from indexer.transcripts.clients.claude_prompts import INJECTED_ELEMENTS
from indexer.transcripts.events import (
    TOOL_OUTPUT,
    Abandoned,
    Acted,
    Edited,
    Event,
    JsonObject,
    Looked,
    Ran,
    ReadingContext,
    Said,
    SavedNote,
    Where,
    text_of,
    without_elements,
)
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.tool_calls import subagent_reply

_SHELLS = {"Bash", "PowerShell"}
_EDITORS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}
_AGENTS = {"Agent", "Task"}
_OTHER_ACTIONS = {"WebFetch", "WebSearch", "TodoWrite", "TaskCreate", "TaskUpdate"}
_AWAITED = {*_SHELLS, *_EDITORS, *_AGENTS, *_OTHER_ACTIONS, "Read", "AskUserQuestion", "ExitPlanMode"}
_REFUSALS = (
    "The user doesn't want to proceed",
    "The user doesn't want to take this action",
    "Permission for this tool use was denied",
    "The agent proposed a plan that was rejected by the user",
    "User rejected tool use",
)
_REASON = re.compile(r"[Tt]he user said: ?")
# The client gives these as the reason when the user leaves its questions.
_STOCK_REASONS = ("The user wants to clarify these questions", "The user has indicated they have provided enough")
_PARTIAL_ANSWER = re.compile(r'^- "(.*)"\n +Answer: (.*)|^ +User notes: (.*)', re.MULTILINE)
_ANSWERS_END = re.compile(r"\. (?:You can now continue|Read the answers carefully)")
_REPORT_FOOTER = re.compile(r"\s{0,4}(?:agentId: \w+ \(|<usage>)")
_IN_BACKGROUND = re.compile(r"Command [^\n]{0,120}?background(?:ed)?[^\n]{0,30}?\bID: (\w{1,40})")
_TASK_NUMBER = re.compile(r"Task #(\w+)")


def call(block: JsonObject, record: JsonObject, key: str, where: Where, context: ReadingContext) -> Iterator[Event]:
    name, arguments = block["name"], block.get("input") or {}
    if name in _AWAITED or name.startswith("mcp__") or own_output.is_save(name):
        context.await_result(block["id"], record)
    if name == "Grep" or name.startswith("mcp__"):
        yield from claude_file_calls.possible_read(where, key, arguments.get("path") or arguments.get("file_path"))
    if own_output.is_save(name):
        yield SavedNote(where, block["id"])
    elif name == "ExitPlanMode" and arguments.get("plan"):
        yield Said(where, key, "reply", arguments["plan"], "plan")
    elif name in ("Read", "Grep", "Glob") and (path := arguments.get("file_path") or arguments.get("path")):
        yield Looked(where, path)


def result(block: JsonObject, record: JsonObject, where: Where, context: ReadingContext) -> Iterator[Event]:
    call_id, failed = block["tool_use_id"], bool(block.get("is_error"))
    offset, lines = context.take_call(call_id)
    calls = [
        (line, n, found) for line in lines for n, found in enumerate(blocks_of(line)) if found.get("id") == call_id
    ]
    if not calls and not failed:
        yield TOOL_OUTPUT
        return
    output = without_elements(text_of(block.get("content")), INJECTED_ELEMENTS)
    # The user can refuse any tool, also one whose calls are not followed.
    line, number, found = calls[-1] if calls else (record, call_id, {"name": ""})
    key = f"{key_of(line, where, context)} {number}"
    if failed and output.startswith(_REFUSALS):
        events = _refusal(found, output, where, key)
    else:
        events = _outcome(found, output, failed, record, where, key, context)
        if found["name"] in _SHELLS and (task := _IN_BACKGROUND.match(output)):
            context.await_result(f"task {task[1]}", line, offset)
    yield from shared_with_original(events, line)


def _refusal(call: JsonObject, output: str, where: Where, key: str) -> Iterator[Event]:
    """Yield what was refused, and then the user's reason."""
    name, arguments = call["name"], call.get("input") or {}
    if name in _SHELLS:
        yield Ran(where, key, arguments.get("command") or "", "", False, arguments.get("description") or "", True)
    elif name in _EDITORS and (path := arguments.get("file_path") or arguments.get("notebook_path")):
        yield _edit(name, path, arguments, where, key)._replace(refused=True)
    elif name == "ExitPlanMode":
        yield Abandoned(where, [key], kinds=("reply",))
    elif text := _described(name, arguments, ""):
        yield Acted(where, key, text, refused=True)
    reason = "".join(_REASON.split(output, maxsplit=1)[1:]).partition("\n\nNote: The user")[0]
    if reason.lstrip().startswith(_STOCK_REASONS):
        given = _PARTIAL_ANSWER.findall(reason)
        reason = "\n".join(notes or actions.answer(question, chosen) for question, chosen, notes in given)
    yield Said(where, key, "prompt", trimmed(reason))


def _outcome(
    call: JsonObject, output: str, failed: bool, record: JsonObject, where: Where, key: str, context: ReadingContext
) -> Iterator[Event]:
    name, arguments = call["name"], call.get("input") or {}
    if name in _SHELLS:
        yield Ran(where, key, arguments["command"], _printed(output), failed, arguments.get("description") or "")
        yield from claude_file_calls.possible_read(where, key, arguments["command"])
    elif text := _described(name, arguments, output):
        yield TOOL_OUTPUT if failed and name.startswith(("Task", "Todo")) else Acted(where, key, text, failed)
    elif failed:
        yield TOOL_OUTPUT
    elif name in _EDITORS or name == "Read":
        path = arguments.get("file_path") or arguments["notebook_path"]
        yield claude_file_calls.answered(call, path, output, record, where, key, context)
        yield TOOL_OUTPUT if name == "Read" else _edit(name, path, arguments, where, key)
    elif name in _AGENTS and not output.startswith("Async agent launched"):
        yield subagent_reply(where, _REPORT_FOOTER.split(output, maxsplit=1)[0])
    elif name == "AskUserQuestion":
        yield _answers(arguments, output, where, key)
    elif name == "ExitPlanMode" and (not arguments.get("plan") or "(edited by user):\n" in output):
        plan = output.partition("## Approved Plan")[2].partition("\n")[2]
        yield Said(where, f"{key} approved", "reply", trimmed(plan), "plan")
    elif own_output.is_save(name) and (note_id := own_output.saved_note_id(output)):
        yield SavedNote(where, note_id)
    else:
        yield TOOL_OUTPUT


def _printed(output: str) -> str:
    if output.startswith("<persisted-output>"):
        output = output.partition("Preview")[2].partition("\n")[2].removesuffix("</persisted-output>")
    elif _IN_BACKGROUND.match(output):
        return "Sent to the background."
    output = output.replace("(Bash completed with no output)", "")
    return output.replace("<tool_use_error>", "").replace("</tool_use_error>", "")


def _described(name: str, arguments: JsonObject, output: str) -> str:
    """Return the text of an action that is neither a command nor an edit, or nothing."""
    if name.startswith("mcp__"):
        return actions.called(name.removeprefix("mcp__").replace("__", " "), arguments)
    if name == "WebFetch":
        return actions.fetched(arguments.get("url") or "", arguments.get("prompt") or "")
    if name == "WebSearch":
        return actions.searched(arguments.get("query") or "")
    if name == "TodoWrite":
        return actions.to_do((item["content"], item.get("status") == "completed") for item in arguments["todos"])
    if name == "TaskCreate" and (created := _TASK_NUMBER.match(output)):
        return actions.to_do([(f"#{created[1]} {arguments['subject']}", False)])
    if name == "TaskUpdate" and arguments.get("status") in ("completed", "deleted"):
        return actions.to_do([(f"#{arguments['taskId']}", True)])
    return ""


def _answers(arguments: JsonObject, output: str, where: Where, key: str) -> Said:
    text = _ANSWERS_END.split(output.partition(": ")[2], maxsplit=1)[0].strip()
    described = []
    for question in arguments.get("questions") or ():
        options = question.get("options") or ()
        answer = text.partition(f'"{question["question"]}"=')[2].partition('"="')[0].partition('", "')[0]
        # The labels of a multiple choice are joined with commas.
        listed = [o["label"] for o in options if re.search(f'(?:^"|, ){re.escape(o["label"])}(?:"|, |$)', answer)]
        described += actions.descriptions(options, listed)
    return Said(where, key, "prompt", text, supplement="\n".join(described))


def _edit(name: str, path: str, arguments: JsonObject, where: Where, key: str) -> Edited:
    edits = arguments.get("edits") or [arguments]
    text = "\n".join(edit.get("new_string") or edit.get("content") or edit.get("new_source") or "" for edit in edits)
    if not text and (removed := arguments.get("old_string")):
        return Edited(where, key, path, removed, "Removed from")
    return Edited(where, key, path, text, "Wrote" if name == "Write" else "Edited")
