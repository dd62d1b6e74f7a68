"""Reads the commands and edits of Codex's default models, which call one `exec` tool with a script that calls the rest.

Codex reports each of the inner calls as an item. Its older history format leaves some of them out, and then they are
read from the script, as far as it spells them out.
"""

import os
import re
from collections.abc import Iterator

from indexer.transcripts import actions, own_output, patches
from indexer.transcripts.clients import codex_tools
from indexer.transcripts.events import (
    BOOKKEEPING,
    TOOL_OUTPUT,
    Acted,
    Edited,
    Event,
    JsonObject,
    Ran,
    ReadingContext,
    SavedNote,
    Where,
    text_of,
)

TOOL = "exec"
COMMAND, PATCH, MCP_CALL = "CommandExecution", "FileChange", "McpToolCall"
OLDER_NAMES = {"exec_command_end": COMMAND, "patch_apply_end": PATCH, "mcp_tool_call_end": MCP_CALL}

_VERBS = {"add": "Wrote", "update": "Edited", "delete": "Deleted"}
_STRING = re.compile(
    r"""(?P<command>\b(?:cmd|command)\s*:\s*|["'](?:cmd|command)["']\s*:\s*)?(?P<raw>String\.raw)?"""
    r"""(?P<literal>"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|`(?:\\.|[^`\\])*+`?)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_STILL_RUNNING = re.compile(r"Script running with cell ID (\w+)")
_EXIT_CODE = re.compile(r'"exit_code": ?(-?\d+)')


def item_events(kind: str, item: JsonObject, where: Where, turn: str, context: ReadingContext) -> Iterator[Event]:
    """Yield the events of a command, a patch or an MCP call that Codex reports as finished."""
    reported = context.state.setdefault("reported", [])
    if kind not in reported:
        reported.append(kind)
    key, status = f"{turn} {item.get('id') or item['call_id']}", item.get("status")
    if kind == MCP_CALL:
        yield _mcp_call(item.get("invocation") or item, item.get("result"), where, key)
    elif kind == PATCH and (status == "declined" or item.get("success", status != "failed")):
        for name, change in item["changes"].items():
            path, verb = os.path.join(where.cwd, change.get("move_path") or name), _VERBS[change["type"]]
            yield Edited(where, f"{key} {path}", path, _new_text(change), verb, status == "declined")
    elif kind == PATCH:
        yield codex_tools.NOT_APPLIED
    elif item.get("source") in ("user_shell", "unified_exec_interaction"):
        yield BOOKKEEPING
    else:
        output = item.get("aggregated_output") or f"{item.get('stdout') or ''}{item.get('stderr') or ''}"
        code = item.get("exit_code")
        output = f"Exit code {code}\n{output}" if code else output
        command = codex_tools.command_line(item["command"])
        yield Ran(where, key, command, output, bool(code) or status == "failed", refused=status == "declined")


def result(
    item: JsonObject, offset: int, line: JsonObject, where: Where, turn: str, context: ReadingContext
) -> Iterator[Event]:
    """Yield what a finished script did and no item told of. `line` has the script, and is at `offset`."""
    header, _, output = text_of(item["output"]).partition("Output:\n")
    if running := _STILL_RUNNING.match(header):
        context.await_result(f"cell {running[1]}", line, offset)
    if running or context.state.get("has every item"):
        yield TOOL_OUTPUT
        return
    reported = context.state.pop("reported", ())
    script, key = line["payload"]["input"], f"{turn} {line['payload']['call_id']}"
    strings = [(bool(match["command"]), _unquoted(match)) for match in _STRING.finditer(script)]
    has_failed = not header.startswith("Script completed")
    if COMMAND not in reported and any(f"tools.{name}(" in script for name in codex_tools.SHELLS):
        commands = [text for is_command, text in strings if is_command]
        # The output of several commands cannot be told apart.
        failed = has_failed or any(code != "0" for code in _EXIT_CODE.findall(output))
        if commands:
            yield Ran(where, key, "\n".join(commands), output.strip(), failed)
    if PATCH not in reported and "tools.apply_patch(" in script and not has_failed:
        for number, (_, text) in enumerate(strings):
            if text.lstrip().startswith("*** Begin Patch"):
                yield from patches.edits(text, where, f"{key} {number}")
    yield TOOL_OUTPUT


def _mcp_call(call: JsonObject, outcome: JsonObject | None, where: Where, key: str) -> Event:
    if not own_output.is_save(call["tool"]):
        return Acted(where, key, actions.called(f"{call['server']} {call['tool']}", call.get("arguments") or {}))
    outcome = (outcome or {}).get("Ok", outcome) or {}
    note_id = own_output.saved_note_id(text_of(outcome.get("content")))
    return SavedNote(where, note_id) if note_id else TOOL_OUTPUT


def _new_text(change: JsonObject) -> str:
    if change["type"] == "add":
        return str(change.get("content") or "")
    lines = (change.get("unified_diff") or "").splitlines()
    return "\n".join(line[1:] for line in lines if line.startswith("+") and not line.startswith("+++ "))


def _unquoted(match: re.Match[str]) -> str:
    """Return the value of a JavaScript string."""
    text = match["literal"][1:-1]
    return text if match["raw"] else _ESCAPE.sub(_unescaped, text)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
