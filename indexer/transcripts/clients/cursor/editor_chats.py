"""Reads a chat from the database of Cursor's editor, which calls it a composer."""

import time
from collections.abc import Iterator
from functools import partial
from sqlite3 import Connection

from indexer.transcripts.chats import Chat, ChatMessage, Unfinished
from indexer.transcripts.client_database import database_signature
from indexer.transcripts.clients.cursor import bubbles, tables, workspaces
from indexer.transcripts.decoding import decode_object
from indexer.transcripts.events import Event, JsonObject, Skipped, Where
from indexer.transcripts.source import BAD_JSON, Transcript
from logs import clock

_IDLE_SECONDS, _LONGEST_TURN_SECONDS = 600, 3600
# A workspace saves its list of chats about once a minute. Until then, a new chat's project may be one that is left out.
_PROJECT_WAIT_SECONDS = 90


class EditorChat:
    """One chat, whose bubbles can be read while `db` is open."""

    def __init__(self, db: Connection, transcript: Transcript) -> None:
        self._db, self._id, self._file = db, transcript.session_id, transcript.file
        self._record = decode_object(tables.chat_record(db, self._id) or b"{}")
        # Old chats hold their bubbles themselves.
        self._is_inline = not self._record.get("fullConversationHeadersOnly")
        listed = self._record.get("conversation" if self._is_inline else "fullConversationHeadersOnly") or ()
        self._headers: list[JsonObject] = [header for header in listed if isinstance(header, dict)]
        self._signature = database_signature(self._file)

    def chat(self) -> Chat:
        if not self._headers:
            return Chat(Where(self._id, "", "", None, ""), [])
        workspace_id, listed = tables.header(self._db, self._id)
        about = decode_object(listed or b"{}") | {name: value for name, value in self._record.items() if value}
        prompt = first if isinstance(first := self._bubble(0), dict) else {}
        cwd, *other_folders = workspaces.folders_of(self._file, self._id, about, workspace_id, prompt) or [""]
        origin = about.get("subagentInfo") or {}
        parent = origin.get("rootParentConversationId") or origin.get("parentComposerId")
        written = clock.from_seconds(self._signature.mtime_ns / 1e9) if self._signature else ""
        began = bubbles.timestamp(about.get("createdAt")) or written
        where = Where(parent or self._id, self._id if parent else "", cwd, None, began)
        names = [str(header.get("bubbleId") or number) for number, header in enumerate(self._headers)]
        messages = [ChatMessage(name, partial(self._events, number, name, where)) for number, name in enumerate(names)]
        title = "" if parent else about.get("name") or ""
        return Chat(where, messages, title, drops_undone=True, other_folders=other_folders)

    def _bubble(self, number: int) -> JsonObject | Skipped:
        """Return a bubble, or the reason why it cannot be read."""
        header = self._headers[number]
        if self._is_inline:
            return header
        if (record := tables.bubble_record(self._db, self._id, header.get("bubbleId", ""))) is None:
            return Skipped("missing from the client's database")
        try:
            return header | decode_object(record)
        except ValueError:
            return BAD_JSON

    def _events(self, number: int, name: str, where: Where) -> Iterator[Event]:
        if not where.cwd and self._age("createdAt") < _PROJECT_WAIT_SECONDS and workspaces.any_listed(self._file):
            raise Unfinished
        bubble = self._bubble(number)
        if self._is_unfinished(bubble, number):
            raise Unfinished
        if isinstance(bubble, Skipped):
            yield bubble
        else:
            yield from bubbles.events(bubble, where, f"{self._id} {name}", partial(tables.content, self._db))

    def _is_unfinished(self, bubble: JsonObject | Skipped, number: int) -> bool:
        """Tell whether a bubble may still change. Waiting for the last one holds nothing up, so doubt means waiting."""
        later = range(number + 1, len(self._headers))
        if isinstance(bubble, Skipped):
            # A chat can list bubbles before their rows are written.
            return all(isinstance(self._bubble(other), Skipped) for other in later)
        if bubble["type"] != bubbles.ASSISTANT or any(self._headers[n].get("type") == bubbles.USER for n in later):
            return False
        if bubbles.is_calling(bubble):
            return not later or self._is_running()
        if bubble.get("bubbleId") in (self._record.get("generatingBubbleIds") or ()) and not self._is_idle():
            return True
        return not later and (self._is_running() or not any(map(bubble.get, ("text", "thinking", "toolFormerData"))))

    def _is_running(self) -> bool:
        """Tell whether the agent may be at work. Some versions save a chat as aborted until it is completed."""
        if self._record.get("status") == "aborted":
            return self._age("lastUpdatedAt", "conversationCheckpointLastUpdatedAt") < _LONGEST_TURN_SECONDS
        return self._record.get("status") == "generating" and not self._is_idle()

    def _is_idle(self) -> bool:
        return not self._signature or self._signature.idle_seconds > _IDLE_SECONDS

    def _age(self, *fields: str) -> float:
        """Return the seconds since the latest of these times of the chat."""
        times = [value for field in fields if isinstance(value := self._record.get(field), int | float)]
        return time.time() - max(times, default=0) / 1000
