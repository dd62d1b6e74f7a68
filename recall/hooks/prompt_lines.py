"""Renders the prompt hook's lines: one for each memory, with its response and revisions, in a number of bytes."""

import re

from recall.hooks.render import attribution, line_bytes, text_with_subject
from recall.quoting import clip
from recall.service.relevance import SCORED_CHARS, RelevantMemory
from recall.service.snippets import snippet

_SMALLEST_LINE, _RESPONSE_BYTES, _REVISION_BYTES = 240, 200, 420
_SMALLEST_EXCERPT = _SMALLEST_LINE // 4
_PART_SEPARATOR = re.compile(r"[|｜¦](?= ?(?:later|then the assistant))", re.IGNORECASE)


def lines_for(memories: list[RelevantMemory], wanted: dict[str, float], room: int) -> dict[tuple[str, ...], str]:
    """Return each line by the ids of the memories that it shows. A small budget gives fewer lines, not scraps."""
    memories = memories[: max(room // _SMALLEST_LINE, 1)]
    ids = {relevant.memory.id for relevant in memories}
    # A longer memory gets a larger share, and a revision needs room of its own.
    claims = [len(one.memory.content[:700]) + _SMALLEST_LINE * (1 + len(one.revisions)) for one in memories]
    lines: dict[tuple[str, ...], str] = {}
    for number, relevant in enumerate(memories):
        if any(relevant.memory.id in keys for keys in lines):
            continue
        share = room * claims[number] // sum(claims[number:])
        has_response = relevant.response and relevant.response.id not in ids and share >= 2 * _RESPONSE_BYTES
        shown = _line(relevant if has_response else relevant._replace(response=None), wanted, share)
        if not shown and relevant.revisions:
            # With no room for both, the later one is given.
            shown = _line(RelevantMemory(relevant.revisions[-1:], None, []), wanted, share)
        if shown:
            keys, line = shown
            lines[keys] = line
            room -= line_bytes(line)
    return lines


def _line(relevant: RelevantMemory, wanted: dict[str, float], size: int) -> tuple[tuple[str, ...], str] | None:
    """Return the ids that a memory's line shows and the line, or None if it does not fit in `size` bytes."""
    memory = relevant.memory
    label, ending, keys = attribution(memory), "", [memory.id]
    if relevant.response:
        ending = f" | Then the assistant: {_quoted(relevant.response.content, _RESPONSE_BYTES)}"
        keys.append(relevant.response.id)
    for revision in relevant.revisions:
        excerpt = _quoted(
            revision.text[revision.key_start :], min(size // (2 + len(relevant.revisions)), _REVISION_BYTES)
        )
        ending += f" | Later {attribution(revision.memory).removeprefix('- ')} {excerpt}"
        keys.append(revision.memory.id)
    if (left := size - line_bytes(f"{label} {ending}") - 2) < _SMALLEST_EXCERPT:
        return None
    excerpt = snippet(text_with_subject(memory)[:SCORED_CHARS], memory, relevant.passages, wanted, left)
    return tuple(keys), f"{label} {_quoted(excerpt, left)}{ending}"


def _quoted(text: str, size: int) -> str:
    """Return text in at most `size` bytes, such that it cannot pass for a further part of its line."""
    return _PART_SEPARATOR.sub("/", clip(text, size))
