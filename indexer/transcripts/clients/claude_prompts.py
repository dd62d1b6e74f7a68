"""Tells what the user typed from what Claude Code sends in the user's name."""

import re
from collections.abc import Iterator

from indexer.transcripts.clients.claude_lines import blocks_of, key_of, shared_with_original
from indexer.transcripts.events import (
    INJECTED,
    Event,
    JsonObject,
    Ran,
    ReadingContext,
    Said,
    Skipped,
    Titled,
    Where,
    between,
    without_elements,
)
from indexer.transcripts.excerpts import trimmed
from indexer.transcripts.tool_calls import subagent_reply
from logs.memory import RECALL_TAG

INJECTED_ELEMENTS = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "session-start-hook",
    RECALL_TAG,
)
SUMMARY_START = "This session is being continued from a previous conversation"
NOTIFICATION = "<task-notification>"
BARE_COMMAND = Skipped("a command without arguments")

_INJECTED_STARTS = (
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-notification>",
    "<teammate-message",
    "<agent-message",
    "<cross-session-message",
    "<channel source=",
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "Tool loaded.",
)
_SUMMARY_END = re.compile(
    r"\n(?:If you need specific details from before compaction|Please continue the conversation from where"
    r"|Continue the conversation from where|The messages after this summary)"
)
_PASTE_TAG = re.compile(r'</?pasted_content(?: id="[^"]{0,40}")?>')
_HANDOFF_START, _HANDOFF_END = (
    "Implement the following plan:\n",
    "If you need specific details from before exiting plan",
)
_HANDOFF_FEEDBACK = "\nUser feedback on this plan:"
_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)


def typed(raw: str, record: JsonObject, where: Where, key: str, context: ReadingContext) -> list[Event]:
    """Return the events of a text that reached the model as the user's. A prompt comes first."""
    text = without_elements(raw, INJECTED_ELEMENTS)
    opening = text.lstrip()
    if opening.startswith(NOTIFICATION):
        return list(_notified(text, where, context))
    if opening.startswith(_INJECTED_STARTS) or (record.get("origin") or {}).get("kind", "human") != "human":
        return [INJECTED]
    if opening.startswith(_HANDOFF_START) and ("planContent" in record or _HANDOFF_END in opening):
        return list(_handoff(opening, where, key))
    if opening.startswith(("<command-name>", "<command-message>")):
        if not (arguments := between(text, "command-args")):
            return [BARE_COMMAND]
        text = f"{between(text, 'command-name')} {arguments}"
    elif opening.startswith("<bash-input>"):
        text = f"! {between(text, 'bash-input')}"
    text = _PASTE_TAG.sub("", text)
    return [Said(where, key, "prompt", text if text == raw else trimmed(text))]


def summary(text: str) -> str:
    """Return a compaction's summary without the stock paragraphs around it."""
    text = without_elements(text, INJECTED_ELEMENTS)
    if "Summary:" in text:
        text = text.partition("Summary:")[2]
    elif text.startswith(SUMMARY_START):
        text = text.partition("\n")[2]
    return _SUMMARY_END.split(text, maxsplit=1)[0].strip()


def _handoff(text: str, where: Where, key: str) -> Iterator[Event]:
    """Yield the plan that the user approved for a new session, and its heading as that session's title."""
    plan, _, footer = text.removeprefix(_HANDOFF_START).partition(_HANDOFF_END)
    feedback = footer.partition(_HANDOFF_FEEDBACK)[2].strip()
    yield Said(where, key, "prompt", trimmed(f"{plan.rstrip()}\n\n{feedback}"), "handoff")
    if heading := _HEADING.search(plan):
        yield Titled(where, heading[1], False)


def _notified(text: str, where: Where, context: ReadingContext) -> Iterator[Event]:
    """Yield the report of a subagent, or the failure of a command, that ran in the background."""
    status = between(text, "status")
    for line in context.take_call(f"task {between(text, 'task-id')}")[1] if status else ():
        for number, block in enumerate(blocks_of(line) if status == "failed" else ()):
            if "command" in (arguments := block.get("input") or {}):
                key, purpose = f"{key_of(line, where, context)} {number} failed", arguments.get("description") or ""
                failure = Ran(where, key, arguments["command"], between(text, "summary"), True, purpose)
                yield from shared_with_original([failure], line)
    yield subagent_reply(where, between(text, "result"))
