"""Sets a hub up, joins and leaves it, shares a project on it, and syncs with it."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from indexer.hub.errors import NOT_JOINED, PROBLEM_KEY, HubError, require_driver
from indexer.hub.placement import Placement
from indexer.hub.requests import JoinHub, LeaveHub, ShareOnHub, SyncWithHub
from logs.db import problems, project_folders
from logs.db.connection import snapshot
from logs.db.hub import link, stored
from logs.db.hub.link import HubLink
from logs.errors import BadInput, RecallError
from logs.privacy.policy import Policy
from logs.problem import Problem
from logs.project_identity import REMOTE_PREFIX
from logs.settings import load_settings
from recall.service.caller import Caller
from recall.service.hub_status import HubStatus, hub_status, set_aside_problems
from recall.service.leader_client import LeaderClient, leader_present

if TYPE_CHECKING:
    from indexer.hub.probe import Admission

_BRIEF_SYNC_SECONDS = 5
_CLOCK_TOLERANCE_SECONDS = 300


class HubSetUp(Struct):
    hub: str
    format: int
    earlier_format: int
    """0 if the database had no schema of ours."""


class ProjectToSend(Struct):
    project: str
    notes: int
    turns: int
    left_out: str | None
    """Why nothing of it is sent."""
    shared: list[str]
    """The parts of it that this role already shares with teammates."""


class JoinPlan(Struct):
    """What joining would send."""

    hub: str
    role: str
    projects: list[ProjectToSend]
    only: list[str] | None
    """The projects that were named, or None for all."""
    notices: list[str]


class Synced(Struct):
    sent: int
    received: int
    problems: list[Problem]


class SetAsideRecord(Struct):
    author: str
    """Whose row at the hub it is. It is empty for a record that could not be sent."""
    kind: str
    id: str
    cause: str


class HubReport(Struct):
    joined: bool
    hub: HubStatus | None
    reachable: bool = False
    set_aside: list[SetAsideRecord] = []
    problems: list[Problem] = []


def set_up_hub(url: str) -> HubSetUp:
    """Create or upgrade the schema in the database that a connection string names."""
    require_driver()
    from indexer.hub import probe

    place, before, after = probe.set_up(url)
    return HubSetUp(place, after, before)


def join_hub(caller: Caller, url: str, projects: Sequence[str], confirm: Callable[[JoinPlan], bool]) -> JoinPlan:
    """Join a hub if `confirm` accepts the plan. The leader then replicates the named projects, or all."""
    require_driver()
    from indexer.hub import probe
    from indexer.hub.server import address

    only = [caller.resolve_project(project) for project in projects]
    admission = probe.admit(url)
    with leader_present(caller.store) as leader:
        leader.read_sources()
        plan = _plan(caller, admission, [folder for folder in only if folder] if only and all(only) else None)
        if confirm(plan):
            address.save_secrets(caller.store, admission.address.secrets)
            leader.ask(JoinHub(admission.address.public, admission.role, plan.only, caller.project))
    return plan


def _plan(caller: Caller, admission: "Admission", only: list[str] | None) -> JoinPlan:
    joined, listed, notices = HubLink("", admission.address.public, admission.role, only), [], []
    with snapshot(caller.store) as db:
        placement = Placement(db, joined, _policy(caller))
        for folder, notes, turns in stored.own_contents(db):
            shared: list[str] = sorted(part for key, part in admission.shared if key == placement.key_of(folder))
            listed.append(ProjectToSend(folder, notes, turns, placement.why_not_sent(folder), shared))
        if (earlier := link.current(db)) and (earlier.address, earlier.role) != (joined.address, joined.role):
            notices.append(f"This replaces the link to {earlier.address}.")
    if os.environ.get("PGPASSWORD") and not admission.address.secrets:
        notices.append("PGPASSWORD is not saved. A window without it needs the password in ~/.pgpass.")
    return JoinPlan(admission.place, admission.role, listed, only, notices)


def leave_hub(caller: Caller, warn: Callable[[str], None]) -> None:
    """Stop replicating, after one last try to send what waits. The store and the hub each keep their records."""
    _joined(caller)
    with leader_present(caller.store) as leader:
        sync_briefly(caller, leader, lambda cause: warn(f"Not everything has reached the hub: {cause}"))
        leader.ask(LeaveHub())
    caller.store.hub_password.unlink(missing_ok=True)


def share_on_hub(caller: Caller, *, conversation: bool, stop: bool, warn: Callable[[str], None]) -> HubStatus:
    """Start or stop sharing the caller's project. To start needs the hub, whereas to stop holds at once."""
    joined = _joined(caller)
    if stop:
        with leader_present(caller.store) as leader:
            leader.ask(ShareOnHub(caller.project, None if conversation else False, False))
            sync_briefly(caller, leader, lambda cause: warn(f"The hub is told before anything more is sent: {cause}"))
        return _status(caller)
    with snapshot(caller.store) as db:
        if reason := Placement(db, joined, _policy(caller)).why_not_sent(caller.project):
            raise BadInput(f"nothing was shared: {caller.project} is not replicated, because {reason}")
    with leader_present(caller.store) as leader:
        leader.ask(SyncWithHub(caller.project))
        leader.ask(ShareOnHub(caller.project, True, conversation))
        leader.ask(SyncWithHub(caller.project))
    with snapshot(caller.store) as db:
        if not project_folders.identity_of(db, caller.project).startswith(REMOTE_PREFIX):
            warn("This project has no git remote, so it matches only a teammate's folder with the same path.")
    return _status(caller)


def sync_with_hub(caller: Caller) -> Synced:
    """Return once the store, with the transcripts on disk, and the hub have all of each other's records."""
    before = _joined(caller)
    with leader_present(caller.store) as leader:
        leader.read_sources()
        leader.ask(SyncWithHub(caller.project))
    after = _joined(caller)
    with snapshot(caller.store) as db:
        return Synced(after.sent - before.sent, after.received - before.received, set_aside_problems(db))


def sync_briefly(caller: Caller, leader: LeaderClient, on_failure: Callable[[str], None]) -> None:
    """Give the hub, if there is one, a few seconds to take what waits. `on_failure` gets the cause if it does not."""
    with snapshot(caller.store) as db:
        is_joined = link.current(db) is not None
    try:
        if is_joined:
            leader.ask(SyncWithHub(seconds=_BRIEF_SYNC_SECONDS), patient=False)
    except RecallError as error:
        on_failure(str(error))


def ask_hub(caller: Caller) -> HubReport:
    """Return the status together with what the hub says now. A failure is listed among the problems."""
    with snapshot(caller.store) as db:
        if (joined := link.current(db)) is None or (status := hub_status(db)) is None:
            return HubReport(joined=False, hub=None)
        records = [SetAsideRecord(*record) for record in link.records_set_aside(db)]
        report = HubReport(joined=True, hub=status, set_aside=records, problems=set_aside_problems(db))
        failure = problems.reported(db).get(PROBLEM_KEY)
    try:
        require_driver()
        from indexer.hub import probe

        standing = probe.standing(caller.store, joined, _policy(caller))
    except HubError as error:
        status.cause = error.problem.problem
        report.problems.append(error.problem)
        return report
    report.reachable, status.to_fetch = True, standing.to_fetch
    if failure:
        # The leader also writes, and may lack this shell's password, so it can fail where this command does not.
        report.problems.append(Problem(f"the hub answers, but the last sync failed: {failure.problem}", failure.repair))
    if abs(ahead := standing.clock_ahead_seconds) > _CLOCK_TOLERANCE_SECONDS:
        problem = (
            f"this machine's clock is {abs(ahead) / 60:,.0f} minutes {'ahead of' if ahead > 0 else 'behind'} the hub's"
        )
        report.problems.append(Problem(problem, "set the clock: replication is unharmed, but notes get wrong dates"))
    return report


def _policy(caller: Caller) -> Policy:
    return Policy(caller.store, load_settings(caller.store))


def _joined(caller: Caller) -> HubLink:
    with snapshot(caller.store) as db:
        if (joined := link.current(db)) is None:
            raise BadInput(NOT_JOINED)
    return joined


def _status(caller: Caller) -> HubStatus:
    with snapshot(caller.store) as db:
        if (status := hub_status(db)) is None:
            raise BadInput(NOT_JOINED)
    return status
