"""Reading one memory, with its history and what it is linked to."""

import re
from collections import Counter
from sqlite3 import Connection
from typing import Annotated, Any

from msgspec import Meta, Struct

from logs import limits, origins
from logs.db import memory_log, mentions, session_log, topics
from logs.db.connection import snapshot
from logs.errors import BadInput
from logs.inbox.pending import Pending
from logs.memory import Memory
from recall.service.caller import Caller
from recall.service.memory_pages import Cursor, memory_page

_ID_START = re.compile(r"[0-9a-f][0-9a-f-]{5,35}")
_RELATED = 5
_TOPIC_PAGE_TOKENS = 10_000


class GetArguments(Struct, forbid_unknown_fields=True):
    id: str
    cursor: Annotated[str, Meta(description="next_cursor of an earlier page")] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None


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
        found = list(memory_log.stored(db, "WHERE id > ?1 AND id < ?1 || '~' LIMIT 2", key)) if is_start else []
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


def whole(caller: Caller, key: str, cursor: str | None = None, max_tokens: int | None = None) -> dict[str, Any]:
    """Return a memory with its history and related notes.

    A topic comes in pages, and so does any memory if `max_tokens` is given: the pages' `content` concatenates to
    the text, and their `history` to the earlier versions.
    """
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        memory, hidden = find_in(caller, db, pending, key), pending.hidden(db)
        memory = pending.saves(db).lookup(memory.id) or memory
        start = Cursor.parse(cursor) if cursor else Cursor(is_topic_text=memory.state == "current")
        shown = topics.with_additions(db, memory, hidden) if memory.version and start.is_topic_text else memory
        reply = summary(shown) | {"client": memory.client}
        optional = ("branch", "files", "superseded_by", "parents", "sources", "details")
        reply |= {name: getattr(memory, name) for name in optional if getattr(memory, name)}
        if memory.state != "current" or not memory.seq:
            reply["state"] = memory.state if memory.seq else "queued"
        earlier = topics.earlier_versions(db, memory, start.below_version) if memory.version else iter(())
        budget = max_tokens or (_TOPIC_PAGE_TOKENS if memory.topic else None)
        page = memory_page(as_shown(db, shown, hidden), (v for v in earlier if v.id not in hidden), start, budget)
        reply["content"] = page.content
        if memory.version:
            reply["history"] = page.history
            reply["keywords"] = shown.keywords[: limits.KEYWORDS]
        if page.next_cursor:
            reply["next_cursor"] = page.next_cursor
        related = [] if cursor else _related(db, memory, pending.unlisted(db))
        return reply | {"related": [{"id": note.id, "subject": note.subject} for note in related]}


def _related(db: Connection, memory: Memory, hidden: set[str]) -> list[Memory]:
    """Return the current notes of the same project that share the most, and the rarest, entities."""
    closeness: Counter[int] = Counter()
    for name in mentions.of_memory(memory)[:50]:
        sharing = mentions.notes_naming(db, name, most=200)
        closeness.update(dict.fromkeys(sharing, 1000 // max(len(sharing), 1)))
    ranked = [seq for seq, _ in closeness.most_common(200)]
    notes = memory_log.by_seq(db, ranked)
    related: dict[str, Memory] = {}
    for note in (notes[seq] for seq in ranked if notes[seq].project == memory.project):
        # A topic's current version stands for its earlier additions.
        current = topics.current_version(db, note.project, note.topic) if note.topic else note
        if current and current.state == "current" and current.base == note.base and current.id not in hidden:
            related[current.id] = current
    related.pop(memory.id, None)
    return list(related.values())[:_RELATED]
