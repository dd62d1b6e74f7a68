"""Works out what else forgetting a memory affects: other versions, forks, and files in the store."""

import os
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

import msgspec

from logs import origins
from logs.db import memory_log, shared_notes
from logs.db import selection as rows
from logs.db.hub import link
from logs.db.selection import Conditions
from logs.memory import USER_FOLDER, Memory
from logs.privacy import leftovers, repair_copies
from logs.teammates import author_of
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.project_names import known_folders, listed, unknown_project
from recall.service.shared_folder import forgetting_notice


def named_with(view: ReadView, memory: Memory) -> set[str]:
    """Return the ids that go with a memory that was named, counting the corrections that are still queued."""
    ids: set[str] = set()
    waiting = [memory]
    while waiting:
        ids |= rows.ids_forgotten_with(view.db, note := waiting.pop())
        for earlier in view.queued.superseded_by(note.id) if memory.state == "current" else ():
            waiting.append(msgspec.structs.replace(earlier, state="current"))
    return ids


def copies_in_other_clones(view: ReadView, ids: set[str]) -> set[str]:
    """Return the other folders' copies of the shared notes among these. Readers see a note and its copies as one."""
    notes = view.by_ids(shared_notes.ids_among(view.db, ids))
    return {key for note in notes for key in shared_notes.copies_of(view.db, note.id, view.folders(note.project) or [])}


def project_notices(view: ReadView, conditions: Conditions) -> Iterator[str]:
    """Yield what forgetting by project covers beyond the folder that was named, and what it leaves."""
    if not conditions.project or not conditions.folders:
        return
    if known_folders(view).isdisjoint(conditions.folders):
        if not os.path.isdir(conditions.project):
            yield f"Note that {unknown_project(view, conditions.project)}."
        return
    if others := conditions.folders[1:]:
        yield f"The project's other folders are included: {listed(others)}."
    if memory_log.has_project(view.db, USER_FOLDER):
        yield "Notes that apply to the user are in no project, and stay. `local-recall search --scope user` has them."


def notices_for(caller: Caller, db: Connection, memories: list[Memory], conditions: Conditions) -> Iterator[str]:
    """Yield what else someone should know before forgetting these memories."""
    ids = {memory.id for memory in memories}
    if shared := rows.sessions_sharing(db, (memory.seq for memory in memories)):
        own = {conditions.session_id} if conditions.session_id else {memory.session_id for memory in memories}
        if forks := sorted(set().union(*shared.values()) - own):
            yield f"Shared with a fork, and so erased from it too: {len(shared):,}. Sessions: {', '.join(forks[:10])}."
    successors = {memory.superseded_by for memory in memories if memory.superseded_by} - ids
    if staying := sorted(key for key in successors if not memory_log.is_forgotten(db, key)):
        yield f"Only an earlier version is forgotten. The later one stays: {', '.join(staying[:10])}."
    for project in rows.projects_named(db, conditions.matching) if conditions.matching else ():
        yield f"The text is also in the path of the project {project}, which stays until `forget --project` erases it."
    if sharing := forgetting_notice(caller.store, db, memories):
        yield sharing
    if link.current(db) and not all(origins.traits_of(memory.origin).foreign for memory in memories):
        yield "It is also erased from the hub, and from every other machine when that next syncs."
    if teammates := sorted({author for memory in memories if (author := author_of(memory))}):
        yield f"What {', '.join(teammates[:10])} wrote is forgotten only for you: the others keep it."


def files_to_delete(caller: Caller, memories: list[Memory], conditions: Conditions) -> list[Path]:
    """Return the rejected requests and repair copies that hold some of what is forgotten."""
    values = {text for memory in memories for text in (memory.id, memory.content)}
    if conditions.matching:
        return leftovers.holding(caller.store, values, conditions.matching)
    if not any(conditions):
        return leftovers.holding(caller.store, values)
    # A repair copy can hold memories that pass the conditions and are in no other place, so it cannot be edited.
    # Conditions are always confirmed, so nobody loses a copy unasked.
    name = conditions.session_id or conditions.project
    copies = [copy for copy in repair_copies.folders(caller.store) if not name or repair_copies.holds(copy, name)]
    return leftovers.holding(caller.store, values.union(filter(None, [name]))) + copies
