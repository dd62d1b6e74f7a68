"""Tells what the user typed from what Codex sends in the user's name."""

import html
import re
from collections.abc import Iterator

from indexer.transcripts.events import INJECTED, Event, JsonObject, Said, Where, between, text_of
from indexer.transcripts.excerpts import trimmed

# A prompt's key is made of the blocks that this lets through, so further wrappers belong in `_CONTEXT`.
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|</?(?:environment_context|user_instructions|turn_aborted|image|skill"
    r"|subagent_notification|user_action|user_shell_command|permissions|recommended_plugins|hook_prompt)\b)"
)
_CONTEXT = re.compile(
    r"\s*<(codex_internal_context|goal_context|in-app-browser-context|local-recall-memory)\b.*?</\1>", re.DOTALL
)
_GOAL = re.compile(r'\s*<(?:codex_internal_context source="goal"|goal_context)>.*?<(\w*objective)>', re.DOTALL)
_EDITOR_CONTEXT = "# Context from my IDE setup"
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?: ?", re.MULTILINE)
_COMMENTS_HEADING = re.compile(r"^# \w+ comments:", re.MULTILINE)
_HANDOFF_START = "A previous agent produced the plan below"


def events(message: JsonObject, where: Where, turn: str) -> Iterator[Event]:
    """Yield the events of a message whose role is `user`."""
    blocks = all_blocks = message["content"]
    kinds = (message.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds")
    if kinds and len(kinds) == len(blocks):
        blocks = [block for block, kind in zip(blocks, kinds, strict=True) if kind in ("user.text", "unknown")]
    text = text_of([block for block in blocks if not _INJECTED.match(block.get("text", ""))])
    key = f"{turn} prompt {_key_text(text)}"
    if (typed := _without_context(text)).strip():
        is_handoff = typed.startswith(_HANDOFF_START)
        plan = trimmed(typed.partition("\n\n")[2])
        yield Said(where, key, "prompt", plan, "handoff") if is_handoff else Said(where, key, "prompt", typed)
        return
    whole = text_of(all_blocks)
    if goal := _GOAL.match(whole):
        # Codex repeats the goal at every turn until it is reached.
        objective = html.unescape(between(whole, goal[1]))
        yield Said(
            where,
            key if text else f"{turn} goal",
            "prompt",
            objective,
            shared_key=f"goal {where.session_id} {objective}",
        )
    elif whole.lstrip().startswith("<user_shell_command>"):
        command = whole.partition("<command>")[2].partition("</command>")[0].strip()
        yield Said(where, f"{turn} shell {command}", "prompt", f"! {command}" if command else "")
    else:
        yield INJECTED


def begins_turn(message: JsonObject, said: list[Event]) -> bool:
    """Tell whether Codex counts a message, which gave these events, when it rolls turns back."""
    if any(block.get("type") == "input_image" for block in message["content"]):
        return True
    return any(isinstance(e, Said) and not e.shared_key and not e.text.startswith("! ") for e in said)


def _key_text(text: str) -> str:
    return (text.startswith(_EDITOR_CONTEXT) and text.partition("## My request for Codex:")[2]) or text


def _without_context(text: str) -> str:
    """Return a message without the context that the client put before it."""
    start = 0
    while context := _CONTEXT.match(text, start):
        start = context.end()
    text = text[start:].lstrip() if start else text
    if not text.lstrip().startswith("# "):
        return text
    if heading := _REQUEST_HEADING.search(text):
        # Comments on a diff or a page are the user's own.
        comments = _COMMENTS_HEADING.search(text, 0, heading.start())
        return trimmed(text[comments.start() if comments else heading.end() :])
    return "" if text.lstrip().startswith(_EDITOR_CONTEXT) else text
