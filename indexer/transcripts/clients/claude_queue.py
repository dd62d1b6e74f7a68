"""Follows the queue of messages that were typed while Claude Code worked.

An entry leaves the queue by `dequeue`, and becomes an ordinary line, or by `remove`, and is handed to the running turn.
Only some versions then write an attachment, which can come after lines that the model wrote earlier. So a removed
entry counts as said once the model answers it, unless its attachment has come by then.
"""

import re
from collections.abc import Iterator

from indexer.transcripts.clients import claude_prompts
from indexer.transcripts.events import Event, JsonObject, ReadingContext, Said, Where, text_of

_MOST_ENTRIES = 50
_DELIVERED = (None, "absorbed_mid_turn")
_ATTACHED = "attached"
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
# Other agents and channels use the queue too, and wrap their messages in an element.
_ELEMENT = re.compile(r"\s*<(?!pasted_content)([a-z]+[-_][\w-]+|channel)[ >].*</\1>", re.DOTALL)


class Queue:
    """Its state is three lists. Each entry starts with the offset of its `enqueue` line."""

    def __init__(self, context: ReadingContext) -> None:
        self._context = context
        state = context.state.setdefault("queue", {})
        self._waiting: list[tuple[int, str]] = state.setdefault("waiting", [])
        """Each may be marked as attached already."""
        self._removed: list[tuple[int, str, int]] = state.setdefault("removed", [])
        """Each has the time and the offset of its removal."""
        self._said: list[tuple[int]] = state.setdefault("said", [])

    def apply(self, record: JsonObject) -> None:
        """Apply a `queue-operation` line."""
        operation, text = record.get("operation"), text_of(record.get("content"))
        if operation == "enqueue":
            self._waiting.append((self._context.offset, ""))
            del self._waiting[:-_MOST_ENTRIES]
        elif operation == "popAll":
            self._waiting.clear()
        elif entry := self._leaving(text, is_absorbed=operation == "remove"):
            self._waiting.remove(entry)
            if operation == "remove" and record.get("reason") in _DELIVERED and entry[1] != _ATTACHED:
                self._removed.append((entry[0], str(record.get("timestamp") or ""), self._context.offset))
                del self._removed[:-_MOST_ENTRIES]
            elif operation == "dequeue":
                self._context.state["dequeued"] = True

    def attached(self, text: str) -> str:
        """Note that an attachment gave this text. If it was already taken as said, return its key."""
        for removed in self._removed:
            if self._is_text_of(removed[0], text):
                self._removed.remove(removed)
                return ""
        for number, (offset, mark) in enumerate(self._waiting):
            if not mark and self._is_text_of(offset, text):
                self._waiting[number] = offset, _ATTACHED
                return ""
        return next((_key(self._line(offset)) for (offset,) in self._said if self._is_text_of(offset, text)), "")

    def begin_turn(self, where: Where) -> None:
        """Drop what the last turn left unanswered. A client that is closed leaves its entries behind, too."""
        self._removed.clear()
        self._said.clear()
        if not self._context.state.pop("dequeued", False):
            self._waiting[:] = [e for e in self._waiting if str(self._line(e[0]).get("timestamp")) > where.timestamp]

    def answered(self, where: Where, *, follows_result: bool) -> Iterator[Event]:
        """Yield the entries that were removed before the model wrote the line at `where`.

        Entries are handed over only together with the result of a tool.
        """
        for entry in [entry for entry in self._removed if entry[1] <= where.timestamp]:
            self._removed.remove(entry)
            line = self._line(entry[0])
            text = text_of(line.get("content"))
            if follows_result and (text.startswith(claude_prompts.NOTIFICATION) or not _ELEMENT.match(text)):
                self._said[:] = [*self._said[-_MOST_ENTRIES:], (entry[0],)]
                typed_at = where._replace(timestamp=str(line.get("timestamp") or where.timestamp))
                for event in claude_prompts.typed(text, line, typed_at, _key(line), self._context):
                    yield event._replace(offset=entry[2]) if isinstance(event, Said) else event

    def _leaving(self, text: str, *, is_absorbed: bool) -> tuple[int, str] | None:
        """Return the entry that an operation means. Only later versions give its text."""
        if text:
            return next((entry for entry in self._waiting if self._is_text_of(entry[0], text)), None)

        def rank(entry: tuple[int, str]) -> int:
            # A slash command waits for the turn's end, and what the user typed goes before a notification.
            opening = text_of(self._line(entry[0]).get("content")).lstrip()
            return 2 if is_absorbed and _COMMAND.match(opening) else opening.startswith(claude_prompts.NOTIFICATION)

        return min(self._waiting, key=rank, default=None)

    def _is_text_of(self, offset: int, text: str) -> bool:
        return text_of(self._line(offset).get("content")).strip() == text.strip()

    def _line(self, offset: int) -> JsonObject:
        return next((line for line in self._context.records_at(offset) if line.get("operation") == "enqueue"), {})


def _key(line: JsonObject) -> str:
    return f"queued {line.get('timestamp')} {text_of(line.get('content'))}"
