"""Choosing what to forget. The choice is made here, so that only ids ever enter the inbox."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from sqlite3 import Connection
from typing import Any

from msgspec import Struct

from logs import inbox, memory_log, session_log
from logs.database import snapshot
from logs.errors import BadInput
from logs.memory import Memory
from logs.projects import project_of
from logs.requests import Forget
from recall.caller import ALL_PROJECTS, Caller
from recall.folders import forgetting_notice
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
            ids.update(_passing(db, selection, queued.values()))
        ids = memory_log.with_derived(db, ids) - pending.hidden(db)
        clause = f"WHERE id {memory_log.AMONG} ORDER BY occurred_at"
        return [
            *memory_log.stored(db, clause, json.dumps(list(ids))),
            *(queued[key] for key in ids & queued.keys()),
        ]


def notice(caller: Caller, memories: list[Memory]) -> str | None:
    """What forgetting these does beyond this store."""
    with snapshot(caller.store) as db:
        return forgetting_notice(caller.store, db, memories)


def forget(caller: Caller, memories: list[Memory], labels_of: Sequence[str] = ()) -> dict[str, Any]:
    """Hides them at once. The leader erases them."""
    ids, beyond = [memory.id for memory in memories], notice(caller, memories)
    if ids or labels_of:
        inbox.submit(caller.store, Forget(ids, list(labels_of)))
    message = " ".join(filter(None, (f"Hid {len(ids)} for erasure.", beyond, OUT_OF_REACH)))
    return {"success": True, "forgotten": ids, "message": message}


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


def _passing(db: Connection, selection: Selection, queued: Iterable[Memory]) -> list[str]:
    project = _project(selection)
    before = parse_bound("before", selection.before) if selection.before else None
    needle = _folded(selection.matching or "")
    session = selection.session and session_log.full_id(db, selection.session)
    in_session = (
        "WHERE seq IN (SELECT seq FROM turns WHERE session_id = ?1 "
        "UNION SELECT seq FROM memories WHERE kind = 'note' AND session_id = ?1)"
    )
    stored = memory_log.stored(db, in_session, session) if session else memory_log.stored(db, "")
    candidates = (
        memory
        for memory in chain(stored, (note for note in queued if session in (None, note.session_id)))
        if (not project or memory.project == project) and (not before or memory.occurred_at < before)
    )
    return list(_containing(candidates, needle)) if needle else [memory.id for memory in candidates]


def _containing(memories: Iterable[Memory], needle: str) -> Iterator[str]:
    """Also both chunks of a long message, if the text runs across their border."""
    earlier, ending = None, ""
    for memory in memories:
        if needle in (text := _all_text(memory)):
            yield memory.id
        if (
            earlier
            and needle[1:]
            and (earlier.session_id, earlier.occurred_at) == (memory.session_id, memory.occurred_at)
        ):
            start = text[: len(needle) - 1]
            if needle in f"{ending} {start}" or needle in ending + start:
                yield from (earlier.id, memory.id)
        earlier, ending = memory, _folded(memory.content[-2 * len(needle) - 20 :])[1 - len(needle) :]


def labelled_with(caller: Caller, selection: Selection) -> list[str]:
    """The sessions whose title, or a file that they read, has the matching text."""
    if not (needle := _folded(selection.matching or "")):
        return []
    query = (
        "SELECT id, project, coalesce(title, '') || ' ' || coalesce((SELECT group_concat(path, ' ') "
        "FROM session_files WHERE session_id = id AND NOT changed), '') FROM sessions WHERE started_at < ?"
    )
    project = _project(selection)
    with snapshot(caller.store) as db:
        session = selection.session and session_log.full_id(db, selection.session)
        rows = db.execute(query, (parse_bound("before", selection.before) if selection.before else "9999",))
        return [
            key
            for key, its, text in rows
            if needle in _folded(text) and session in (None, key) and project in (None, its)
        ]


def _project(selection: Selection) -> str | None:
    """A folder that is gone, or mistyped, stands for itself, and never for the repository around it."""
    if not selection.project or selection.project == ALL_PROJECTS:
        return None
    path = os.path.realpath(os.path.expanduser(selection.project))
    return project_of(path) if os.path.isdir(path) else path


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _all_text(memory: Memory) -> str:
    labels = (memory.subject, memory.topic or "", memory.applies_to.partition(":")[2], memory.branch or "")
    details = [value for value in memory.details.values() if isinstance(value, str)]
    return _folded(" ".join((memory.content, *labels, *memory.keywords, *memory.files, *details)))
