"""Tells whose text a memory is, and who besides its author may be given it through a hub."""

from typing import Literal

from logs import origins
from logs.memory import USER_FOLDER, Memory

Part = Literal["notes", "conversation", "private"]
"""A project's records are divided into these. The first two can each be shared with a team."""

AUTHOR = "author"
"""The key in `details` of the teammate who wrote a memory or, in the user's own merge, of those whose text it has."""
IS_MERGE = "merge"
"""The key in `details` that marks a teammate's note as a merge of its sources."""
AUTHOR_SEPARATOR = ", "


def author_of(memory: Memory) -> str | None:
    """Return the teammate whose text a memory is, or None if it is the user's own."""
    if memory.origin not in (origins.TEAMMATE, origins.MERGED):
        return None
    return str(memory.details.get(AUTHOR) or "") or None


def is_merge(memory: Memory) -> bool:
    """Tell whether consolidation made a note, here or on a teammate's machine."""
    return memory.origin == origins.MERGED or (memory.origin == origins.TEAMMATE and IS_MERGE in memory.details)


def part_of(memory: Memory) -> Part:
    """Return the part of its project that one of the user's own memories belongs to."""
    if memory.project == USER_FOLDER or not origins.traits_of(memory.origin).shareable:
        return "private"
    return "notes" if memory.kind == "note" else "conversation"


def label_of(memory: Memory) -> str:
    """Return where a note, or text that is not the user's, came from, as it is described to a model."""
    if author := author_of(memory):
        article = "an" if memory.kind == "action" else "a"
        return f"{article} {memory.kind} by the teammate {author}, not by the user"
    return origins.traits_of(memory.origin).label
