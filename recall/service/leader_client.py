"""Takes part in the election of a leader, and waits for the leader's result of a request."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from indexer.runtime import lane_names
from indexer.transcripts import roots
from leader import members
from leader.stamp import Holder, Mode, holder
from leader.timings import TIMINGS
from logs.db import erase, receipts
from logs.db.connection import snapshot
from logs.errors import RecallError, StoreUnavailable
from logs.event_log import start_logging
from logs.inbox import doorbell, queue
from logs.inbox.requests import AwaitErasure, CatchUp, Opened, Request, Result
from logs.privacy import opt_outs
from logs.settings import load_settings
from logs.store import Store
from logs.version import VERSION

if TYPE_CHECKING:
    from leader.candidate import Candidate


def enrol(store: Store, mode: Mode, project: str = "") -> None:
    """Make this process, and the transcript folders that it sees, known to whoever leads."""
    settings = load_settings(store)
    if not store.is_embedded:
        start_logging(store, mode, settings)
    store.create()
    try:
        roots.register(store)
        # A command joins too, so that the leader of an earlier release hands over to the one that it starts.
        members.join(store.home, mode, VERSION, project)
        if project:
            opt_outs.remember(store, project, project)
    except OSError as error:
        raise StoreUnavailable(f"cannot write to the store at {store.home}: {error.strerror}") from error


def candidate(store: Store, mode: Mode) -> "Candidate":
    """Return this process's candidate, which starts a leader as a child whenever nobody leads."""
    from indexer.lead import child_command
    from leader.candidate import Candidate

    return Candidate(store.home, child_command(store, mode), mode, VERSION)


def await_result(
    store: Store, request_id: str, seconds: float, meanwhile: Callable[[], None] | None = None
) -> Result | None:
    """Return a request's result, or None if no leader has answered in time. The request then stays queued."""
    began = time.monotonic()
    doorbell.ring(store)
    while True:
        if (result := _result_of(store, request_id)) is not None:
            return result
        if (waited := time.monotonic() - began) > seconds:
            return None
        if meanwhile:
            meanwhile()
        time.sleep(min(0.002 + waited / 10, 0.05))


def _result_of(store: Store, request_id: str) -> Result | None:
    # Each snapshot of a missing database builds an empty one, which would slow the start of the first leader.
    if store.database.exists():
        # A database that is busy, or being migrated, has no receipt yet.
        with suppress(StoreUnavailable), snapshot(store) as db:
            return receipts.result_of(db, request_id)
    return None


class _SharedCandidacy:
    """The one candidate that a process has for a store, for as long as any of its threads needs a leader.

    With one each, the first thread to finish would end the leader that the others wait for, and remove the process's
    member record.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._candidate: Candidate | None = None
        self._cleanup = ExitStack()

    def acquire(self, store: Store) -> "Candidate":
        with self._lock:
            enrol(store, "index")
            if self._candidate is None:
                self._candidate = self._cleanup.enter_context(candidate(store, "index"))
            self._users += 1
            return self._candidate

    def release(self, store: Store) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._candidate = None
                self._cleanup.close()
                with suppress(OSError):
                    members.leave(store.home)


_candidacies: dict[tuple[int, str], _SharedCandidacy] = {}
"""By process id, since a forked child inherits no thread, and by the store's real path."""


@contextmanager
def leader_present(store: Store) -> Iterator["LeaderClient"]:
    """Make sure that there is a leader until the block ends, by starting one whenever nobody leads."""
    candidacy = _candidacies.setdefault((os.getpid(), os.path.realpath(store.home)), _SharedCandidacy())
    own_candidate = candidacy.acquire(store)
    try:
        _await_handover(store)
        yield LeaderClient(store, own_candidate)
    finally:
        candidacy.release(store)


def _await_handover(store: Store) -> None:
    """Give a leader of an earlier release time to hand over, or it would answer by that release's rules."""
    deadline = time.monotonic() + TIMINGS.handover_patience
    while (current := holder(store.home)) and members.is_earlier(current.stamp.version, VERSION):
        if current.state == "stalled" or time.monotonic() > deadline:
            return
        time.sleep(0.05)


def commit_acknowledged(store: Store) -> None:
    """Return once every save and forget that was acknowledged has reached the tables, so that they can be copied."""
    if queue.waiting(store):
        with leader_present(store) as leader:
            leader.wait_for_inbox()
    with snapshot(store) as db:
        is_erasing = bool(erase.next_queued(db))
    if is_erasing:
        with leader_present(store) as leader:
            leader.ask(AwaitErasure())


class LeaderClient:
    """Sends requests to the leader, and waits for their results."""

    def __init__(self, store: Store, own_candidate: "Candidate") -> None:
        self._store, self._candidate = store, own_candidate
        self._leader: Holder | None = None
        self._checked_at, self._unhealthy_seconds = time.monotonic(), 0.0

    def ask(self, request: Request, meanwhile: Callable[[], None] = lambda: None, *, patient: bool = True) -> Result:
        """Wait as long as the leader makes progress and, if `patient`, for a stalled one to be replaced.

        Raises if the leader refuses the request, or cannot work.
        """

        def check() -> None:
            # Just after a sleep, a healthy leader looks stalled until its next beat.
            self._check_leader(TIMINGS.stall_patience if patient else 2 * TIMINGS.beat)
            meanwhile()

        result = await_result(self._store, queue.submit(self._store, request), float("inf"), check) or {}
        if "error" in result:
            raise RecallError(result["error"])
        return result

    def wait_for_inbox(self) -> None:
        """Return once every waiting request has committed. They commit in order, so an empty one marks the end."""
        self.ask(Opened({}))

    def read_sources(self, *, patient: bool = True) -> None:
        """Return once the transcripts and memory files on disk are stored. Other lanes' failures do not count."""
        failures = self.ask(CatchUp(), patient=patient).get("failures", {})
        if cause := failures.get(lane_names.TRANSCRIPTS) or failures.get(lane_names.MEMORY_FILES):
            raise RecallError(cause)

    def _check_leader(self, patience: float) -> None:
        """Raise if no leader can start, or if the leader has been stalled or failing for too long."""
        if self._candidate.refusal:
            raise RecallError(self._candidate.refusal)
        self._leader = current = holder(self._store.home, earlier=self._leader)
        checked_before, self._checked_at = self._checked_at, time.monotonic()
        # A longer gap between two checks is time for which the machine slept, or this process was suspended.
        self._unhealthy_seconds += min(self._checked_at - checked_before, TIMINGS.beat)
        if current and current.state == "stalled":
            if self._unhealthy_seconds > patience:
                raise RecallError(f"leader {current.stamp.pid} is stalled ({current.stall}): resume or end it")
        # Every request passes the inbox lane. A request that needs another lane is told of its failure.
        elif current and (failure := current.failures.get(lane_names.INBOX)):
            if self._unhealthy_seconds > TIMINGS.failure_patience:
                raise RecallError(failure)
        else:
            self._unhealthy_seconds = 0
