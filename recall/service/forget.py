"""Forgets memories. Every front end shows a plan from `plan_forget`, and carries out that plan with `forget`.

The choice is made here and not by the leader, so that only ids ever enter the inbox.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from logs.db import memory_log, session_log
from logs.db import selection as rows
from logs.db.selection import Conditions, SessionLabels
from logs.errors import BadInput, RecallError
from logs.inbox import queue
from logs.inbox.requests import AwaitErasure, Forget
from logs.memory import Memory
from logs.privacy import leftovers, repair_copies
from logs.projects import project_of, real_path
from logs.view import ReadView
from recall.service.caller import ALL_PROJECTS, Caller
from recall.service.dates import parse_bound
from recall.service.leader_client import leader_present
from recall.service.shared_folder import forgetting_notice

OUT_OF_REACH = "Copies that local-recall cannot reach remain: the client's own transcript, backups and exports."
_IDS_FOR_AN_AGENT = 500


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


class ForgetPlan(Struct):
    """Everything that forgetting a selection would erase."""

    memories: list[Memory]
    """In the order in which they were said."""
    labels: SessionLabels
    files: list[Path]
    """The rejected requests and repair copies that would be deleted."""
    notices: list[str]
    """What else someone should know before confirming."""
    matching: str | None

    @property
    def is_empty(self) -> bool:
        return not (self.memories or any(self.labels) or self.files)

    @property
    def fingerprint(self) -> str:
        """Return a digest that changes if the plan does, or if one of its notes is corrected or added to."""
        memories = [(memory.id, memory.state, memory.superseded_by) for memory in self.memories]
        return hashlib.sha256(ascii((sorted(memories), self.labels, self.files)).encode()).hexdigest()[:16]


class Forgotten(Struct):
    forgotten: list[str]
    """The ids of the memories, which are hidden from now on."""
    message: str


def read_new_conversation(caller: Caller) -> str | None:
    """Have the transcripts on disk read, so that conditions cover them. Return a warning if that fails."""
    try:
        with leader_present(caller.store) as leader:
            leader.read_sources(patient=False)
    except RecallError as error:
        return f"{error}; transcripts that are not yet read were not searched"
    return None


def plan_forget(caller: Caller, selection: Selection) -> ForgetPlan:
    """Return everything that forgetting a selection would erase. This changes nothing."""
    with caller.view() as view:
        conditions = _conditions(view.db, selection)
        queued = {create.note.id: create.note for create in view.pending.uncommitted(view.db)}
        ids = {key for named in selection.ids for key in _named_with(view, view.find(named))}
        if selection.has_conditions:
            ids |= rows.ids_matching(view.db, conditions, queued.values())
        ids = rows.with_dependants(view.db, ids)
        memories = [*view.by_ids(ids), *view.visible(queued[key] for key in ids & queued.keys())]
        memories.sort(key=lambda memory: (memory.occurred_at, memory.seq))
        notices = list(_notices(caller, view.db, memories, conditions))
        labels = rows.sessions_matching(view.db, conditions)
    files = _files_to_delete(caller, memories, conditions)
    notices += [f"{path} holds some of this, and is deleted with everything else in it." for path in files]
    return ForgetPlan(memories, labels, files, notices, conditions.matching)


def forget(caller: Caller, plan: ForgetPlan) -> Forgotten:
    """Hide the plan's memories from every reader at once. The leader then erases them."""
    ids = [memory.id for memory in plan.memories]
    leftovers.remove(plan.files)
    repair_copies.erase(caller.store, plan.memories, plan.matching)
    if ids or any(plan.labels):
        queue.submit(caller.store, Forget(ids, plan.labels.titles_and_files, plan.labels.folders))
    message = " ".join((f"Hid {len(ids)} for erasure.", *plan.notices, OUT_OF_REACH))
    if caller.is_agent and len(ids) > _IDS_FOR_AN_AGENT:
        return Forgotten(ids[-_IDS_FOR_AN_AGENT:], f"{message} Only the last {_IDS_FOR_AN_AGENT} ids are listed.")
    return Forgotten(ids, message)


def forget_and_erase(caller: Caller, plan: ForgetPlan) -> Forgotten:
    """Forget the plan's memories, and return once they are erased. If erasing fails, they stay hidden."""
    ids = forget(caller, plan).forgotten
    await_erasure(caller)
    return Forgotten(ids, " ".join((f"Erased {len(ids)}.", *plan.notices, OUT_OF_REACH)))


def await_erasure(caller: Caller) -> None:
    """Return once no file of the store holds forgotten text. Raises with the cause if the leader cannot see to that."""
    with leader_present(caller.store) as leader:
        leader.ask(AwaitErasure(), patient=False)


def _named_with(view: ReadView, memory: Memory) -> set[str]:
    """Return the ids that go with a memory that was named, counting the corrections that are still queued."""
    ids: set[str] = set()
    waiting = [memory]
    while waiting:
        ids |= rows.ids_forgotten_with(view.db, note := waiting.pop())
        for earlier in view.queued.superseded_by(note.id) if memory.state == "current" else ():
            waiting.append(msgspec.structs.replace(earlier, state="current"))
    return ids


def _conditions(db: Connection, selection: Selection) -> Conditions:
    for name in ("session", "project", "before", "matching"):
        if (value := getattr(selection, name)) is not None and not value.strip():
            raise BadInput(f"--{name} is empty")
    project = None
    if selection.project and selection.project != ALL_PROJECTS:
        # A folder that is gone, or mistyped, stands for itself, and never for the repository around it.
        path = os.path.expanduser(selection.project)
        project = project_of(path) if os.path.isdir(path) else real_path(path)
    return Conditions(
        selection.session and session_log.full_id(db, selection.session),
        project,
        selection.before and parse_bound("before", selection.before),
        selection.matching,
    )


def _notices(caller: Caller, db: Connection, memories: list[Memory], conditions: Conditions) -> Iterator[str]:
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


def _files_to_delete(caller: Caller, memories: list[Memory], conditions: Conditions) -> list[Path]:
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
