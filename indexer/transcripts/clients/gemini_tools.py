"""Reads the tool calls of Gemini CLI, and of Qwen Code, which began as a copy of it and has the same tools."""

import json
import re
from collections.abc import Iterator

from indexer.transcripts import actions, tool_calls
from indexer.transcripts.events import Event, JsonObject, Where, between
from indexer.transcripts.tool_calls import ToolCall

_REFUSALS = ("User denied execution", "User did not allow tool call")
_OUTPUT_START = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
_LAST_FIELD = re.compile(r"(Error|Stderr|Exit Code|Signal|Background PIDs|Process Group PGID): (.*)")
_NOTHING = ("(none)", "(empty)", "0")


def events_of(
    where: Where, key: str, name: str, arguments: JsonObject, status: str, response: JsonObject
) -> Iterator[Event]:
    """Yield the events of a finished call. `response` is that of its `functionResponse`."""
    output = str(response.get("output") or response.get("error") or "")
    if output.startswith("<untrusted_context>"):
        output = between(output, "untrusted_context")
    refused = status == "cancelled" and any(refusal in output for refusal in _REFUSALS)
    failed = status != "success"
    if name == "run_shell_command":
        output, has_failed = _command_outcome(output)
        failed = failed or has_failed
    return tool_calls.events_of(
        ToolCall(where, key, name, arguments, output, failed, refused, name.startswith("mcp_")), _TOOLS
    )


def _command_outcome(report: str) -> tuple[str, bool]:
    """Return a command's output, without the fields that the client puts around it, and whether it failed."""
    if not (start := _OUTPUT_START.search(report)):
        return report, False
    lines = report[start.end() :].split("\n")
    fields: dict[str, str] = {}
    while len(lines) > 1 and (field := _LAST_FIELD.fullmatch(lines[-1])) and field[1] not in fields:
        fields[field[1]] = field[2]
        lines.pop()
    failures = [f"{name} {fields[name]}" for name in ("Exit Code", "Signal") if fields.get(name, "0") not in _NOTHING]
    errors = [f"{name}: {fields[name]}" for name in ("Stderr", "Error") if fields.get(name, "0") not in _NOTHING]
    return "\n".join([*failures, *([] if lines == ["(empty)"] else lines), *errors]), bool(failures)


def _fetch(call: ToolCall) -> Iterator[Event]:
    # Gemini CLI's tool takes its addresses within a prompt.
    address = call.arguments.get("url") or " ".join(re.findall(r"https?://\S+", call.arguments["prompt"]))
    return tool_calls.fetch(call._replace(arguments={"url": address}))


def _gemini_subagent(call: ToolCall) -> Iterator[Event]:
    return tool_calls.subagent(call._replace(output=call.output.partition("\nResult:\n")[2]))


def _gemini_answers(call: ToolCall) -> Iterator[Event]:
    answers = json.loads(call.output)["answers"] if call.output.startswith('{"answers"') else {}
    asked = [(call.arguments["questions"][int(number)], text) for number, text in answers.items() if text]
    texts = (actions.answer_to(one["question"], text.split(", "), one.get("options")) for one, text in asked)
    return tool_calls.answer(call, "\n".join(texts))


def _qwen_answers(call: ToolCall) -> Iterator[Event]:
    return tool_calls.answer(call, call.output.partition("User has provided the following answers:")[2])


def _plan_feedback(call: ToolCall) -> Iterator[Event]:
    feedback = call.output.partition("Plan rejected. User feedback:")[2]
    return tool_calls.answer(call, feedback.partition("\n\nThe plan is stored at:")[0])


_TOOLS: dict[str, tool_calls.Tool] = {
    "run_shell_command": tool_calls.command,
    "replace": tool_calls.edit,
    "edit": tool_calls.edit,
    "write_file": tool_calls.write,
    "read_file": tool_calls.read,
    "web_fetch": _fetch,
    "google_web_search": tool_calls.web_search,
    "web_search": tool_calls.web_search,
    "write_todos": tool_calls.to_do,
    "todo_write": tool_calls.to_do,
    "invoke_agent": _gemini_subagent,
    "agent": tool_calls.subagent,
    "task": tool_calls.subagent,
    "ask_user": _gemini_answers,
    "ask_user_question": _qwen_answers,
    "exit_plan_mode": _plan_feedback,
}
