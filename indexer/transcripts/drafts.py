"""Makes redacted memories of a message or an action, and settles their ids against what is already stored."""

import re
from datetime import datetime
from sqlite3 import Connection

from msgspec import Struct

from indexer.transcripts import chunks, excerpts, memory_ids
from indexer.transcripts.events import Action, Edited, Ran, Said
from indexer.transcripts.source import Transcript
from logs import clock, limits
from logs.db import memory_log
from logs.memory import Kind, Memory, subject_of
from logs.privacy.policy import Policy

_STORED_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


class Draft(Struct, array_like=True):
    """The memories that one event makes: an action, or the chunks of a message."""

    position: int
    cwd: str
    memories: list[Memory]
    chunk_id: memory_ids.ChunkIds
    """Gives the id for a chunk's number."""
    own_chunk_id: memory_ids.ChunkIds | None = None
    """If the ids come from a shared key, this gives those of the event's own key."""
    supplement: "Draft | None" = None
    """The supplement of a message by itself, in case the message is stored without it."""
    parent: str = ""
    """The session of which these turns are also a thread."""

    def settled(self, db: Connection) -> list[Memory]:
        """Return the event's turns, under the ids that an earlier reading gave them if there was one."""
        memories, chunk_id, supplement = self.memories, self.chunk_id, self.supplement
        if self.own_chunk_id and memory_log.is_known(db, self.own_chunk_id(0)):
            chunk_id = self.own_chunk_id
            for number, memory in enumerate(memories):
                memory.id = chunk_id(number)
        if memories[0].kind == "action":
            return memories
        turns = chunks.reconcile(db, memories, chunk_id)
        if supplement and supplement.memories and _lacks(db, turns, supplement.memories[0].subject):
            return turns + supplement.settled(db)
        return turns


def _lacks(db: Connection, turns: list[Memory], opening: str) -> bool:
    """Tell whether a message is stored whole, but without the text that starts with `opening`."""
    stored = memory_log.by_ids(db, [turn.id for turn in turns])
    return len(stored) == len(turns) and opening.rstrip("…") not in "".join(memory.content for memory in stored)


class Drafter:
    """Drafts the events of one transcript."""

    def __init__(self, transcript: Transcript, policy: Policy) -> None:
        self._transcript, self._client, self._policy = transcript, transcript.client, policy
        self._place: tuple[str | None, ...] = ()
        """The last event's session, thread, folder and branch, which seldom change. `_fields` has them as stored."""
        self._fields: list[str] = []

    def message(self, said: Said, project: str, position: int) -> Draft:
        text = f"{said.text}\n{said.supplement}" if said.supplement else said.text
        draft = self._draft(said, said.kind, chunks.split(self._policy.redactor.text(text)), project, position)
        for number, memory in enumerate(draft.memories):
            if len(draft.memories) > 1:
                memory.details = {"chunk": number, "chunks": len(draft.memories)}
            if said.role:
                memory.details[said.role] = True
        if not said.supplement:
            return draft
        alone = Said(said.where, memory_ids.supplement_key(said), said.kind, said.supplement)
        draft.supplement = self.message(alone, project, position)
        return draft

    def action(self, event: Action, project: str, position: int) -> Draft:
        redactor = self._policy.redactor
        if isinstance(event, Edited):
            draft = self._draft(event, "action", [excerpts.of_edit(event, redactor)], project, position)
            draft.memories[0].files = [] if event.refused else [self.field(event.path)]
            return draft
        text = excerpts.of_command(event, redactor) if isinstance(event, Ran) else excerpts.of_action(event, redactor)
        draft = self._draft(event, "action", [text] if text else [], project, position)
        for memory in draft.memories:
            memory.failed = event.failed and not event.refused
        return draft

    def field(self, text: str) -> str:
        """Return a name or a path as it is stored."""
        return self._policy.label(text)[: limits.LABEL_CHARS]

    def _draft(self, event: Said | Action, kind: Kind, contents: list[str], project: str, position: int) -> Draft:
        chunk_id = memory_ids.ChunkIds(self._client, kind, event.shared_key or event.key)
        own_chunk_id = memory_ids.ChunkIds(self._client, kind, event.key) if event.shared_key else None
        if (place := event.where[:4]) != self._place:
            self._fields, self._place = [self.field(name or "") for name in place], place
        session_id, thread, cwd, branch = self._fields
        occurred_at = self._timestamp(event.where.timestamp)
        memories = [
            Memory(
                id=chunk_id(number),
                kind=kind,
                subject=subject_of(content),
                content=content,
                occurred_at=occurred_at,
                project=project,
                client=self._client,
                session_id=session_id,
                thread=thread,
                branch=event.where.branch and branch,
            )
            for number, content in enumerate(contents)
        ]
        parent = event.where.parent and self.field(event.where.parent)
        return Draft(position, cwd, memories, chunk_id, own_chunk_id, parent=parent)

    def _timestamp(self, timestamp: str) -> str:
        try:
            moment = datetime.fromisoformat(timestamp)
            return timestamp if _STORED_TIMESTAMP.fullmatch(timestamp) else clock.written(moment)
        except (ValueError, OverflowError):
            return clock.written(datetime.fromtimestamp(self._transcript.seen.mtime_ns / 1e9).astimezone())
