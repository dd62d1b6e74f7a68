"""Choosing what to forget. The choice is made here, so that only ids ever enter the inbox."""

import json
from collections.abc import Iterable
from itertools import chain
from sqlite3 import Connection
from typing import Any

from msgspec import Struct

from logs import inbox, memory_log, session_log
from logs.database import snapshot
from logs.errors import BadInput
from logs.memory import Memory
from logs.requests import Forget
from recall.caller import Caller
from recall.moments import parse_bound
from recall.reading import find_in

OUT_OF_REACH = "Copies that local-recall cannot reach remain: the client's own transcript, backups and exports."


class Selection(Struct):
    """The memories with these ids, and those that pass all the other conditions that are given."""

    ids: list[str] = []
    session: str | None = None
    project: str | None = None
    before: str | None = None
    matching: str | None = None

    @property
    def has_conditions(self) -> bool:
        return any(value is not None for value in (self.session, self.project, self.before, self.matching))


def choose(caller: Caller, selection: Selection) -> list[Memory]:
    """Everything that would go, including what was made from it."""
    for name in ("session", "project", "before", "matching"):
        if (value := getattr(selection, name)) is not None and not value.strip():
            raise BadInput(f"--{name} is empty")
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        queued = {create.note.id: create.note for create in pending.uncommitted(db)}
        ids = {key for named in selection.ids for key in _with_parts(db, find_in(caller, db, pending, named))}
        if selection.has_conditions:
            ids.update(_passing(caller, db, selection, queued.values()))
        ids = memory_log.with_derived(db, ids) - pending.hidden(db)
        clause = f"WHERE id {memory_log.AMONG} ORDER BY occurred_at"
        return [
            *memory_log.stored(db, clause, json.dumps(list(ids))),
            *(queued[key] for key in ids & queued.keys()),
        ]


def forget(caller: Caller, memories: list[Memory]) -> dict[str, Any]:
    """Hides them at once. The leader erases them."""
    ids = [memory.id for memory in memories]
    if ids:
        inbox.submit(caller.store, Forget(ids))
    return {"success": True, "forgotten": ids, "message": f"Hid {len(ids)} for erasure. {OUT_OF_REACH}"}


def _with_parts(db: Connection, memory: Memory) -> list[str]:
    """A topic's current version shows its earlier ones, and a merge its sources, so they go with it."""
    ids = [memory.id]
    if memory.topic and memory.state == "current" and memory.seq:
        ids = [version.id for version in memory_log.versions(db, memory.project, memory.topic)]
    absorbed = (
        "SELECT part.id FROM memories whole, json_each(whole.sources) source, memories part "
        "WHERE whole.id = ? AND part.id = source.value AND part.superseded_by = whole.id"
    )
    for key in ids:
        ids += [part for (part,) in db.execute(absorbed, (key,)) if part not in ids]
    return ids


def _passing(caller: Caller, db: Connection, selection: Selection, queued: Iterable[Memory]) -> list[str]:
    project = caller.scope(selection.project) if selection.project else None
    before = parse_bound("before", selection.before) if selection.before else None
    needle = " ".join((selection.matching or "").casefold().split())
    session = selection.session and session_log.full_id(db, selection.session)
    in_session = (
        "WHERE seq IN (SELECT seq FROM turns WHERE session_id = ?1 "
        "UNION SELECT seq FROM memories WHERE kind = 'note' AND session_id = ?1)"
    )
    stored = memory_log.stored(db, in_session, session) if session else memory_log.stored(db, "")
    return [
        memory.id
        for memory in chain(stored, (note for note in queued if session in (None, note.session_id)))
        if (not project or memory.project == project)
        and (not before or memory.occurred_at < before)
        and (not needle or needle in _all_text(memory))
    ]


def _all_text(memory: Memory) -> str:
    labels = (memory.subject, memory.topic or "", memory.applies_to.partition(":")[2], memory.branch or "")
    details = [value for value in memory.details.values() if isinstance(value, str)]
    return " ".join(" ".join((memory.content, *labels, *memory.keywords, *memory.files, *details)).casefold().split())
