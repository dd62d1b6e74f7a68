"""Reading one memory, with its history and what it is linked to."""

import re
from collections import Counter
from sqlite3 import Connection
from typing import Any

from logs import entities, memory_log, origins, session_log
from logs.database import snapshot
from logs.errors import BadInput
from logs.memory import Memory
from logs.pending import Pending
from recall.caller import Caller

_ID_START = re.compile(r"[0-9a-f][0-9a-f-]{5,35}")
_RELATED = 5


def find(caller: Caller, key: str) -> Memory:
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        return find_in(caller, db, pending, key)


def find_in(caller: Caller, db: Connection, pending: Pending, key: str) -> Memory:
    """By its id, or by the first six or more characters of it."""
    key = key.strip().encode(errors="replace").decode()
    found = [memory] if (memory := memory_log.get(db, key)) else []
    if not found:
        is_start = _ID_START.fullmatch(key)
        found = list(memory_log.select(db, "WHERE id > ?1 AND id < ?1 || '~' LIMIT 2", key)) if is_start else []
        queued = (create.note for create in pending.uncommitted(db))
        found += [note for note in queued if note.id == key or (is_start and note.id.startswith(key))]
    if len(found) > 1:
        raise BadInput(f"several memories have an id that starts with {key}: give more of it")
    if not found or found[0].id in pending.hidden(db):
        was_forgotten = bool(found) or key in pending.forgotten or memory_log.is_forgotten(db, key)
        raise BadInput(f"memory {key} was forgotten" if was_forgotten else f"no memory has the id {key[:60]!r}")
    caller.check_reach(found[0].project)
    return found[0]


def summary(memory: Memory) -> dict[str, Any]:
    """The fields that every reply about a memory has, and those few others that are set."""
    always = (
        "id",
        "kind",
        "subject",
        "content",
        "keywords",
        "applies_to",
        "occurred_at",
        "project",
        "session_id",
    )
    fields = {name: getattr(memory, name) for name in always}
    fields |= {name: getattr(memory, name) for name in ("topic", "version") if getattr(memory, name)}
    if memory.kind == "note":
        fields |= {"client": memory.client, "origin": memory.origin}
    if memory.confidence is not None:
        fields["confidence"] = memory.confidence
    return fields | ({"failed": True} if memory.failed else {})


def as_shown(db: Connection, memory: Memory, hidden: set[str]) -> str:
    """The content; a thought comes with the text that followed it."""
    if memory.kind != "thinking" or memory.origin != origins.TRANSCRIPT:
        return memory.content
    output = session_log.adjacent_turn(db, memory, ("reply", "prompt"), after=True)
    is_output = output and output.kind == "reply" and output.id not in hidden
    return f"## Thought\n\n{memory.content}" + (f"\n\n## Output\n\n{output.content}" if output and is_output else "")


def whole(caller: Caller, key: str) -> dict[str, Any]:
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        memory, hidden = find_in(caller, db, pending, key), pending.hidden(db)
        memory = memory_log.without(db, memory, hidden)
        reply = summary(memory) | {"content": as_shown(db, memory, hidden), "client": memory.client}
        optional = ("branch", "files", "superseded_by", "parents", "sources", "details")
        reply |= {name: getattr(memory, name) for name in optional if getattr(memory, name)}
        if memory.state != "current" or not memory.seq:
            reply["state"] = memory.state if memory.seq else "queued"
        if memory.topic and memory.version:
            reply["history"] = [
                {name: getattr(earlier, name) for name in ("id", "version", "content", "occurred_at", "session_id")}
                for earlier in memory_log.versions(db, memory.project, memory.topic)
                if (earlier.occurred_at, earlier.id) < (memory.occurred_at, memory.id) and earlier.id not in hidden
            ]
        reply["related"] = [{"id": note.id, "subject": note.subject} for note in _related(db, memory, hidden)]
        return reply


def _related(db: Connection, memory: Memory, hidden: set[str]) -> list[Memory]:
    """The current notes of the same project that share the most, and the rarest, entities."""
    closeness: Counter[int] = Counter()
    for name in entities.of_memory(memory)[:50]:
        sharing = entities.notes_naming(db, name, most=200)
        closeness.update(dict.fromkeys(sharing, 1000 // max(len(sharing), 1)))
    ranked = [seq for seq, _ in closeness.most_common(200) if seq != memory.seq]
    notes = memory_log.by_seq(db, ranked)
    usable = (note for note in map(notes.__getitem__, ranked) if note.state == "current" and note.id not in hidden)
    return [note for note in usable if note.project == memory.project][:_RELATED]
