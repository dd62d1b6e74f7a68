"""Cuts one memory's text, and its earlier versions, into pages of a size in bytes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from logs.errors import BadInput
from logs.limits import BYTES_PER_TOKEN
from logs.memory import Memory

# What the fields of a history entry take in a reply, besides its text.
_ENTRY_BYTES = 180
_ADDITION_START = "\n\n["


class Cursor(NamedTuple):
    is_topic_text: bool
    """Whether the text is a topic's additions. Later pages keep to it, even if the topic has moved on meanwhile."""
    offset: int = 0
    """How many characters of the text were given."""
    below_version: int = 0
    """The last version of the history that was given, or 0."""

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        numbers = text.split(":")
        if len(numbers) != 3 or not all(number.isdecimal() and len(number) < 18 for number in numbers):
            raise BadInput("cursor must be the next_cursor of an earlier page of this memory")
        return cls(numbers[0] == "1", int(numbers[1]), int(numbers[2]))

    def __str__(self) -> str:
        return f"{self.is_topic_text:d}:{self.offset}:{self.below_version}"


class MemoryPage(NamedTuple):
    content: str
    history: list[dict[str, Any]]
    next_cursor: str | None


def memory_page(text: str, versions: Iterator[Memory], start: Cursor, max_tokens: int | None) -> MemoryPage:
    """Return the text from the cursor on, and then as many of the earlier versions as still fit."""
    text = text[start.offset :]
    if max_tokens is None:
        return MemoryPage(text, [_entry(version, version.content) for version in versions], None)
    budget = max_tokens * BYTES_PER_TOKEN
    upcoming = next(versions, None)
    # The first page of a long topic shows some history too.
    content = _start_of(text, budget * 3 // 4 if upcoming else budget)
    room = budget - len(content.encode())
    history: list[dict[str, Any]] = []
    while upcoming:
        if (size := len(upcoming.content.encode()) + _ENTRY_BYTES) <= room:
            history.append(_entry(upcoming, upcoming.content))
        elif not (history or content):
            # It fits on no page. Its own id reads it whole.
            history.append(_entry(upcoming, _start_of(upcoming.content, room - _ENTRY_BYTES)) | {"cut": True})
        else:
            break
        room -= size
        upcoming = next(versions, None)
    if content == text and upcoming is None:
        return MemoryPage(content, history, None)
    below_version = history[-1]["version"] if history else start.below_version
    return MemoryPage(content, history, str(Cursor(start.is_topic_text, start.offset + len(content), below_version)))


def _start_of(text: str, max_bytes: int) -> str:
    """Return as much of a text as fits, and at least one character. If it can, it ends between additions."""
    start = text[: max(max_bytes, 0)].encode()[: max(max_bytes, 0)].decode(errors="ignore") or text[:1]
    if start != text and (border := start.rfind(_ADDITION_START)) > len(start) // 2:
        return start[: border + len(_ADDITION_START) - 1]
    return start


def _entry(version: Memory, content: str) -> dict[str, Any]:
    fields = {"id": version.id, "version": version.version, "content": content}
    return fields | {"occurred_at": version.occurred_at, "session_id": version.session_id}
