"""The leader's part of the hub. Until the store joins one, it does nothing and loads no driver."""

import threading
import time
from collections.abc import Sequence
from functools import cache
from sqlite3 import Connection
from typing import TYPE_CHECKING

from indexer.exchange import tables as exchange_tables
from indexer.hub.errors import NOT_JOINED, PROBLEM_KEY, HubError, require_driver
from indexer.hub.requests import CreateCheckedAtHub, JoinHub, LeaveHub, ShareOnHub, SyncWithHub
from indexer.notes.jobs import create
from indexer.privacy.forget import await_erasure
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs import origins
from logs.db import problems, project_folders, topic_conflicts
from logs.db.connection import snapshot
from logs.db.hub import link, outbox, seen
from logs.errors import BadInput, RecallError
from logs.inbox.requests import AwaitErasure, Result
from logs.memory import Memory
from logs.project_identity import on_disk

if TYPE_CHECKING:
    from indexer.hub.client import HubClient

_WATCH_SECONDS = 0.1


class HubJob:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._client: HubClient | None = None
        self._lock = threading.Lock()
        self._watcher: threading.Thread | None = None
        self._may_be_joined = True
        """Saves a query at every step. Only `JoinHub` joins, and `refresh` then resets this."""

    def client(self) -> "HubClient":
        """Return the client, or raise `HubError` if the driver is missing."""
        with self._lock:
            if self._client is None:
                require_driver()
                from indexer.hub.client import HubClient

                self._client = HubClient(self._leader)
            return self._client

    def step(self) -> bool:
        if not self._may_be_joined:
            return False
        with self._lock, snapshot(self._leader.store) as db:
            self._may_be_joined = link.current(db) is not None
        if not self._may_be_joined:
            return False
        try:
            with self._leader.watchdog.computing():
                client = self.client()
        except HubError as error:
            self._leader.report(PROBLEM_KEY, error.problem)
            return False
        if not (self._watcher and self._watcher.is_alive()):
            self._watcher = threading.Thread(target=self._watch, args=(client,), name="hub watcher", daemon=True)
            self._watcher.start()
        return client.step()

    def refresh(self) -> None:
        """Take up a link that was just made, or drop the connection of one that was just removed."""
        with self._lock:
            self._may_be_joined, client = True, self._client
        if client:
            client.close()
        if lane := self._leader.lanes.get(lane_names.HUB):
            lane.wake()

    def _watch(self, client: "HubClient") -> None:
        """Wake the lane as soon as there is something to send or to fetch. Its interval alone would be enough."""
        lane = self._leader.lanes[lane_names.HUB]
        while self._may_be_joined:
            time.sleep(_WATCH_SECONDS)
            if lane.is_over:
                client.close()  # A daemon outlives its tenure.
                return
            try:
                is_due = client.is_due()
            except RecallError:
                return  # The lane meets the same fault, reports it, and starts this again.
            # After any other failure of the lane, its own interval sets the pace.
            if is_due and lane_names.HUB not in self._leader.watchdog.failures:
                lane.wake()


@cache
def job_of(leader: LeaderContext) -> HubJob:
    """Return the one job that a leader's lane and its requests all use."""
    return HubJob(leader)


def _observe(leader: LeaderContext, db: Connection, folder: str | None) -> None:
    """Record a folder's remote, so that its project's records from elsewhere are stored under it."""
    if folder and leader.policy().records(folder):
        project_folders.observe(db, on_disk(folder), leader.redactor().text)


def _observe_clone(leader: LeaderContext, db: Connection, folder: str | None) -> None:
    """Observe the folder in which a command happened to be run, unless it is not a clone."""
    if folder and on_disk(folder).remote:
        _observe(leader, db, folder)


def _join(leader: LeaderContext, db: Connection, request: JoinHub) -> Result:
    earlier = link.current(db)
    if earlier and (earlier.address, earlier.role) != (request.address, request.role):
        # What was shared with one team must not be shared with another unasked.
        link.remove(db)
        earlier = None
    for folder in request.projects or ():
        _observe(leader, db, folder)
    _observe_clone(leader, db, request.project)
    link.create(db, request.address, request.role, request.projects)
    problems.report(db, PROBLEM_KEY, None)
    outbox.start_recording(db)
    if earlier is None:
        outbox.resend_everything(db)
    return {}


def _leave(leader: LeaderContext, db: Connection, request: LeaveHub) -> Result:
    outbox.stop_recording(db)
    link.remove(db)
    problems.report(db, PROBLEM_KEY, None)
    return {}


def _refresh(leader: LeaderContext, request: JoinHub | LeaveHub) -> Result:
    job_of(leader).refresh()
    return {}


def _share(leader: LeaderContext, db: Connection, request: ShareOnHub) -> Result:
    _check_joined(db)
    _observe(leader, db, request.project)
    project = link.key_of_folder(db, request.project)
    if request.notes is not None:
        link.want_share(db, project, "notes", wanted=request.notes)
    if request.conversation is not None:
        link.want_share(db, project, "conversation", wanted=request.conversation)
    return {}


def _begin_sync(leader: LeaderContext, db: Connection, request: SyncWithHub) -> Result:
    _check_joined(db)
    _observe_clone(leader, db, request.project)
    return {}


def _check_joined(db: Connection) -> None:
    if link.current(db) is None:
        raise BadInput(NOT_JOINED)


def _sync(leader: LeaderContext, request: SyncWithHub) -> Result:
    client = job_of(leader).client()
    if request.seconds:
        client.catch_up(deadline=time.monotonic() + request.seconds)
        return {}
    client.catch_up()
    if client.retry_set_aside():
        client.catch_up()
    return await_erasure(leader, AwaitErasure())


def _create_checked(leader: LeaderContext, request: CreateCheckedAtHub) -> Result:
    from indexer.hub.locking import checked_write

    def commit() -> Result:
        with leader.db.transaction() as db:
            return create(leader, db, request.create)

    return checked_write(leader, job_of(leader).client, request, commit)


def _on_erase(leader: LeaderContext, db: Connection, erased: Sequence[Memory]) -> None:
    seen.drop_memories(db, [memory.seq for memory in erased])
    topic_conflicts.remove(db, (memory.id for memory in erased if memory.topic))
    for memory in erased:
        if memory.origin == origins.TEAMMATE:
            # Once the note is gone, nothing would tell that these links have only a teammate's rights.
            exchange_tables.stop_awaiting(db, memory.parents, memory.id)
    if link.current(db):
        from indexer.hub import forgetting

        forgetting.after_erasure(db, erased)


FEATURE = Feature(
    handlers={JoinHub: _join, LeaveHub: _leave, ShareOnHub: _share, SyncWithHub: _begin_sync},
    tasks={JoinHub: _refresh, LeaveHub: _refresh, SyncWithHub: _sync, CreateCheckedAtHub: _create_checked},
    jobs=[PeriodicJob(lane_names.HUB, 5, lambda leader: job_of(leader).step)],
    on_erase=_on_erase,
)
