"""Forgets memories. Every front end shows a plan from `plan_forget`, and carries out that plan with `forget`.

The choice is made here and not by the leader, so that only ids ever enter the inbox.
"""

import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from logs.db import selection as rows
from logs.db.selection import Conditions, SessionLabels
from logs.errors import BadInput, Conflict, RecallError
from logs.inbox import queue
from logs.inbox.requests import AwaitErasure, Forget
from logs.memory import USER_FOLDER, Memory
from logs.privacy import leftovers, repair_copies
from logs.projects import project_of, real_path
from logs.view import ReadView
from recall.service.caller import ALL_PROJECTS, Caller
from recall.service.dates import parse_bound
from recall.service.forget_effects import (
    copies_in_other_clones,
    files_to_delete,
    named_with,
    notices_for,
    project_notices,
)
from recall.service.hub import sync_briefly
from recall.service.leader_client import leader_present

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

    def check_not_empty(self, choices: str) -> None:
        """Raise `BadInput` if nothing is selected. `choices` says what the front end lets one select by."""
        if not self.ids and not self.has_conditions:
            raise BadInput(f"say what to forget: {choices}")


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


class ForgetOutcome(Struct):
    plan: ForgetPlan
    forgotten: Forgotten
    is_erased: bool
    """Whether the erasure has finished. If not, the memories are hidden until it does."""


class PlanChanged(Conflict):
    """Nothing was forgotten, because the plan is no longer the one that was confirmed."""

    def __init__(self, plan: ForgetPlan) -> None:
        super().__init__("nothing was forgotten, because the list has changed")
        self.plan = plan


def plan_forget(caller: Caller, selection: Selection) -> ForgetPlan:
    """Return everything that forgetting a selection would erase. This changes nothing."""
    with caller.view() as view:
        conditions = _conditions(view, selection)
        queued = {create.note.id: create.note for create in view.pending.uncommitted(view.db)}
        ids = {key for named in selection.ids for key in named_with(view, view.find(named))}
        if selection.has_conditions:
            ids |= rows.ids_matching(view.db, conditions, queued.values())
        ids = rows.with_dependants(view.db, ids | copies_in_other_clones(view, ids))
        memories = [*view.by_ids(ids), *view.visible(queued[key] for key in ids & queued.keys())]
        memories.sort(key=lambda memory: (memory.occurred_at, memory.seq))
        if any(memory.project == USER_FOLDER for memory in memories):
            # A confined agent reads the notes that apply to the user, but erasing one would reach every project.
            view.check_project(None)
        notices = [*notices_for(caller, view.db, memories, conditions), *project_notices(view, conditions)]
        labels = rows.sessions_matching(view.db, conditions)
    files = files_to_delete(caller, memories, conditions)
    notices += [f"{path} holds some of this, and is deleted with everything else in it." for path in files]
    return ForgetPlan(memories, labels, files, notices, conditions.matching)


def plan_after_reading(caller: Caller, selection: Selection, warn: Callable[[str], None]) -> ForgetPlan:
    """Return the plan once the transcripts on disk are read, so that the selection's conditions cover them."""
    if selection.has_conditions:
        # A bad argument is refused before any wait.
        with caller.view() as view:
            _conditions(view, selection)
            for named in selection.ids:
                view.find(named)
        try:
            with leader_present(caller.store) as leader:
                leader.read_sources(patient=False)
        except RecallError as error:
            warn(f"{error}; transcripts that are not yet read were not searched")
    return plan_forget(caller, selection)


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
    ids, notices = forget(caller, plan).forgotten, list(plan.notices)
    _await_erasure(caller, notices.append)
    return Forgotten(ids, " ".join((f"Erased {len(ids)}.", *notices, OUT_OF_REACH)))


def forget_and_try_erasing(
    caller: Caller, plan: ForgetPlan, warn: Callable[[str], None], wait_seconds: float | None = None
) -> ForgetOutcome:
    """Forget the plan's memories and wait for their erasure. A failure to erase is only a warning.

    After `wait_seconds`, the erasure goes on in the background.
    """
    forgotten, erased = forget(caller, plan), threading.Event()

    def erase() -> None:
        # Even if the plan is empty, an earlier erasure of the same text may not be finished.
        try:
            _await_erasure(caller, warn)
            erased.set()
        except RecallError as error:
            warn(f"{error}; `local-recall index` will erase them")

    if wait_seconds is None:
        erase()
    else:
        (thread := threading.Thread(target=erase, name="erasure", daemon=True)).start()
        thread.join(wait_seconds)
    return ForgetOutcome(plan, forgotten, erased.is_set())


def forget_confirmed(
    caller: Caller,
    selection: Selection,
    fingerprint: str | None,
    warn: Callable[[str], None],
    *,
    read_first: bool = False,
    wait_seconds: float | None = None,
) -> ForgetOutcome:
    """Plan again, and do as `forget_and_try_erasing` does if the plan still has the confirmed `fingerprint`.

    Raises `PlanChanged` otherwise: a live session can have grown, or a note been corrected, since it was shown.
    `read_first` has the transcripts read, for a plan that did not come from `plan_after_reading`.
    """
    plan = plan_after_reading(caller, selection, warn) if read_first else plan_forget(caller, selection)
    if plan.fingerprint != fingerprint:
        raise PlanChanged(plan)
    return forget_and_try_erasing(caller, plan, warn, wait_seconds)


def _await_erasure(caller: Caller, warn: Callable[[str], None]) -> None:
    """Return once no file of the store holds forgotten text. Raises with the cause if the leader cannot see to that.

    A hub is told too. If it cannot be reached, that is only a warning, since the outbox keeps the tombstones.
    """
    with leader_present(caller.store) as leader:
        leader.ask(AwaitErasure(), patient=False)
        sync_briefly(caller, leader, lambda cause: warn(f"The hub will be told later: {cause}."))


def _conditions(view: ReadView, selection: Selection) -> Conditions:
    for name in ("session", "project", "before", "matching"):
        if (value := getattr(selection, name)) is not None and not value.strip():
            raise BadInput(f"--{name} is empty")
    project = None
    if selection.project and selection.project != ALL_PROJECTS:
        # A folder that is gone, or mistyped, stands for itself, and never for the repository around it.
        path = os.path.expanduser(selection.project)
        project = project_of(path) if os.path.isdir(path) else real_path(path)
    return Conditions(
        selection.session and view.full_session_id(selection.session),
        project,
        selection.before and parse_bound("before", selection.before),
        selection.matching,
        view.folders(project),
    )
