"""Cuts one memory's text, and its earlier versions, into pages of a size in bytes."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from logs.errors import BadInput
from logs.limits import BYTES_PER_TOKEN
from logs.memory import Memory
from logs.teammates import author_of
from logs.view import ReadView

# What the fields of an earlier version take in a reply, besides its text.
_CONFLICTS_SHOWN, _CONFLICT_BYTES = 5, 2000
_VERSION_OVERHEAD_BYTES = 180
_ADDITION_START = "\n\n["


class EarlierVersion(Struct, omit_defaults=True):
    """One entry in a topic's history, with the text that was written in that version."""

    id: str
    version: int
    content: str
    occurred_at: str
    session_id: str | None
    cut: bool = False
    """Whether `content` is only the start of the text. Get the version by its own id to read the rest."""
    author: str | None = None
    """The teammate who wrote it."""


class MemoryCursor(NamedTuple):
    """Where the next page of a memory begins."""

    is_topic_text: bool
    """Whether the text is a topic's additions. Later pages keep to that, even if the topic has changed meanwhile."""
    offset: int = 0
    """How many characters of the text were on earlier pages."""
    below_version: int = 0
    """The number of the last version that was on an earlier page, or 0."""

    @classmethod
    def parse(cls, text: str) -> "MemoryCursor":
        numbers = text.split(":")
        if len(numbers) != 3 or not all(number.isdecimal() and len(number) < 18 for number in numbers):
            raise BadInput("cursor must be the next_cursor of an earlier page of this memory")
        return cls(numbers[0] == "1", int(numbers[1]), int(numbers[2]))

    def __str__(self) -> str:
        return f"{self.is_topic_text:d}:{self.offset}:{self.below_version}"


class MemoryPage(NamedTuple):
    content: str
    history: list[EarlierVersion]
    next_cursor: str | None
    has_more_text: bool = False


def memory_page(text: str, versions: Iterator[Memory], start: MemoryCursor, max_tokens: int | None) -> MemoryPage:
    """Return the text from the cursor on, and then as many of the earlier versions as still fit."""
    text = text[start.offset :]
    if max_tokens is None:
        return MemoryPage(text, [_earlier_version(version) for version in versions], None)
    budget = max_tokens * BYTES_PER_TOKEN
    upcoming = next(versions, None)
    # The first page of a long topic shows some history too.
    content = _start_of(text, budget * 3 // 4 if upcoming else budget)
    room = budget - len(content.encode())
    history: list[EarlierVersion] = []
    while upcoming:
        entry = _earlier_version(upcoming)
        size = len(entry.content.encode()) + _VERSION_OVERHEAD_BYTES
        if size > room:
            if history or content:
                break
            # The version would not fit on any page, so it is cut.
            entry.content, entry.cut = _start_of(entry.content, room - _VERSION_OVERHEAD_BYTES), True
        history.append(entry)
        room -= size
        upcoming = next(versions, None)
    if content == text and upcoming is None:
        return MemoryPage(content, history, None)
    below_version = history[-1].version if history else start.below_version
    next_cursor = MemoryCursor(start.is_topic_text, start.offset + len(content), below_version)
    return MemoryPage(content, history, str(next_cursor), has_more_text=content != text)


def _start_of(text: str, max_bytes: int) -> str:
    """Return as much of a text as fits, and at least one character. If it can, it ends between additions."""
    start = text[: max(max_bytes, 0)].encode()[: max(max_bytes, 0)].decode(errors="ignore") or text[:1]
    if start != text and (border := start.rfind(_ADDITION_START)) > len(start) // 2:
        return start[: border + len(_ADDITION_START) - 1]
    return start


def conflicting_versions(view: ReadView, memory: Memory) -> list[EarlierVersion]:
    """Return the start of each version that is in conflict with a topic's current one, as its writer saw the topic."""
    entries = []
    for rival in view.conflicts_with(memory)[:_CONFLICTS_SHOWN]:
        entry = _earlier_version(rival if rival.base == memory.base else view.with_topic_text(rival, _CONFLICT_BYTES))
        start = _start_of(entry.content, _CONFLICT_BYTES)
        entry.content, entry.cut = start, start != entry.content
        entries.append(entry)
    return entries


def _earlier_version(memory: Memory) -> EarlierVersion:
    version = memory.version or 0
    return EarlierVersion(
        memory.id, version, memory.content, memory.occurred_at, memory.session_id, author=author_of(memory)
    )
