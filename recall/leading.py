"""Standing for leader, and waiting for a leader's verdict."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from indexer.sources import roots
from leader import members
from leader.stamp import Mode, holder
from logs import doorbell, inbox, receipts
from logs.database import snapshot
from logs.errors import RecallError, StoreUnavailable
from logs.event_log import start_logging
from logs.layout import Store
from logs.requests import Request, Verdict
from logs.settings import load_settings
from logs.version import VERSION

if TYPE_CHECKING:
    from leader.candidate import Candidate

# Longer than a window takes to replace its stalled leader.
_STALL_PATIENCE_SECONDS = 30
_FAILURE_PATIENCE_SECONDS = 5


def enrol(store: Store, mode: Mode, project: str = "") -> None:
    """Make this process, and the transcript folders that it sees, known to whoever leads."""
    start_logging(store, mode, load_settings(store))
    store.create()
    try:
        roots.register(store)
        if mode != "index":
            members.join(store.home, mode, VERSION, project)
    except OSError as error:
        raise StoreUnavailable(f"cannot write to the store at {store.home}: {error.strerror}") from error


def candidate(store: Store, mode: Mode) -> "Candidate":
    from indexer.lead import child_command
    from leader.candidate import Candidate

    return Candidate(store.home, child_command(store, mode), mode, VERSION)


def await_verdict(
    store: Store, request_id: str, seconds: float, meanwhile: Callable[[], None] | None = None
) -> Verdict | None:
    """None if no leader has answered in time. The request stays queued."""
    began = time.monotonic()
    doorbell.ring(store)
    while True:
        # A database that is busy, or being migrated, has no receipt yet.
        with suppress(StoreUnavailable), snapshot(store) as db:
            if (verdict := receipts.verdict_of(db, request_id)) is not None:
                return verdict
        if (waited := time.monotonic() - began) > seconds:
            return None
        if meanwhile:
            meanwhile()
        time.sleep(min(0.002 + waited / 10, 0.05))


@contextmanager
def leader_present(store: Store) -> Iterator["Errand"]:
    """For a command that needs the leader: lead for its duration if nobody does."""
    enrol(store, "index")
    with candidate(store, "index") as standing:
        yield Errand(store, standing)


class Errand:
    def __init__(self, store: Store, standing: "Candidate") -> None:
        self._store, self._standing = store, standing
        self._well_at = time.monotonic()

    def ask(self, request: Request, meanwhile: Callable[[], None] = lambda: None, *, patient: bool = True) -> Verdict:
        """Wait as long as the leader makes progress and, if `patient`, for a stalled one to be replaced.

        Raises if the leader refuses the request, or cannot work.
        """

        def check() -> None:
            self._check_leader(_STALL_PATIENCE_SECONDS * patient)
            meanwhile()

        verdict = await_verdict(self._store, inbox.submit(self._store, request), float("inf"), check) or {}
        if "error" in verdict:
            raise RecallError(verdict["error"])
        return verdict

    def _check_leader(self, patience: float) -> None:
        if self._standing.refusal:
            raise RecallError(self._standing.refusal)
        current, troubled_for = holder(self._store.home), time.monotonic() - self._well_at
        if current and current.state == "stalled":
            if troubled_for > patience:
                raise RecallError(f"leader {current.stamp.pid} is stalled ({current.stall}): resume or end it")
        elif current and current.failures:
            if troubled_for > _FAILURE_PATIENCE_SECONDS:
                raise RecallError(next(iter(current.failures.values())))
        else:
            self._well_at = time.monotonic()
