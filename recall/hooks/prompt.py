"""The prompt hook: renders the memories that bear on a prompt, within the budgets of the settings."""

from typing import NamedTuple

from logs.memory import KINDS
from logs.settings import Settings
from recall.hooks.prompt_lines import lines_for
from recall.hooks.render import bytes_for_lines, wrap_recalled
from recall.service.caller import Caller
from recall.service.prompt_context import select_for_prompt
from recall.service.shown_log import ShownLog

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
        lines |= lines_for(group, context.term_weights, _budget_bytes(settings, is_thinking=is_thinking))
    return PromptAddition(shown_log, lines)


def _budget_bytes(settings: Settings, *, is_thinking: bool) -> int:
    """Return the room for lines of thinking, or for those of every other kind."""
    if is_thinking:
        is_enabled, tokens = settings.thinking_enabled, settings.thinking_max_tokens
    else:
        is_enabled, tokens = settings.episodic_enabled, settings.episodic_max_tokens
    return bytes_for_lines(min(tokens, _MAX_TOKENS)) if is_enabled else 0
