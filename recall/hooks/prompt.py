"""The prompt hook: renders the memories that bear on a prompt, within the budgets of the settings."""

from collections.abc import Mapping
from typing import NamedTuple

from logs.memory import KINDS
from logs.settings import Settings
from recall.hooks.render import (
    attribution,
    bytes_for_lines,
    clip,
    line_bytes,
    sanitize,
    text_with_subject,
    wrap_recalled,
)
from recall.hooks.shown_log import ShownLog
from recall.service.caller import Caller
from recall.service.prompt_context import RelevantMemory, select_for_prompt
from recall.service.relevance import SCORED_CHARS
from recall.service.snippets import passage

_MIN_LINE_BYTES, _FOLLOW_UP_BYTES = 240, 200
# For each of the two budgets. Past 10,000 characters, Claude Code passes on only a preview.
_MAX_TOKENS = 1200


class PromptAddition(NamedTuple):
    shown_log: ShownLog
    lines: dict[tuple[str, ...], str]
    """Each line, by the ids of the memories that it shows."""

    def deliver(self) -> str:
        """Record the memories as shown, and return the text of those that no other hook has shown meanwhile."""
        claimed = self.shown_log.claim(key for keys in self.lines for key in keys)
        return wrap_recalled([line for keys, line in self.lines.items() if keys[0] in claimed])


def recall_for(caller: Caller, prompt: str, session_id: str) -> PromptAddition:
    """Return what to add to a prompt. Nothing is recorded as shown until it is delivered."""
    settings, shown_log = caller.settings(), ShownLog(caller.store, session_id)
    kinds = [kind for kind in KINDS if _budget_bytes(settings, is_thinking=kind == "thinking") > 0]
    context = select_for_prompt(caller, prompt, shown_log.context(), kinds)
    lines: dict[tuple[str, ...], str] = {}
    for is_thinking in (False, True):
        group = [relevant for relevant in context.memories if (relevant.memory.kind == "thinking") == is_thinking]
        lines |= _lines(group, context.term_weights, _budget_bytes(settings, is_thinking=is_thinking))
    return PromptAddition(shown_log, lines)


def _budget_bytes(settings: Settings, *, is_thinking: bool) -> int:
    """Return the room for lines of thinking, or for those of every other kind."""
    if is_thinking:
        is_enabled, tokens = settings.thinking_enabled, settings.thinking_max_tokens
    else:
        is_enabled, tokens = settings.episodic_enabled, settings.episodic_max_tokens
    return bytes_for_lines(min(tokens, _MAX_TOKENS)) if is_enabled else 0


def _lines(memories: list[RelevantMemory], term_weights: Mapping[str, float], room: int) -> dict[tuple[str, ...], str]:
    """Render memories in `room` bytes. A small budget gives fewer memories, rather than scraps of many."""
    memories = memories[: max(room // _MIN_LINE_BYTES, 1)]
    ids = {relevant.memory.id for relevant in memories}
    lines = {}
    for number, (memory, follow_up) in enumerate(memories):
        share, label, then = room // (len(memories) - number), attribution(memory), ""
        keys = [memory.id]
        if follow_up and follow_up.id not in ids and share >= 2 * _FOLLOW_UP_BYTES:
            then = f" | Then the assistant: {clip(follow_up.content, _FOLLOW_UP_BYTES)}"
            keys.append(follow_up.id)
        if (size := share - line_bytes(f"{label} {then}") - 2) >= _MIN_LINE_BYTES // 4:
            lines[tuple(keys)] = line = f"{label} {_excerpt(text_with_subject(memory), term_weights, size)}{then}"
            room -= line_bytes(line)
    return lines


def _excerpt(text: str, term_weights: Mapping[str, float], size: int) -> str:
    """Return the matching passage in `size` bytes. It is cut by characters, so it may need a second cut."""
    text = text[:SCORED_CHARS]
    excerpt = sanitize(passage(text, term_weights, size))
    if (taken := len(excerpt.encode())) > size:
        excerpt = passage(text, term_weights, size * size // taken)
    return clip(excerpt, size)
