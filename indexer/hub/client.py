"""The leader's one lasting connection to the hub, which its lane and the requests that wait take turns to use."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from indexer.hub.errors import PROBLEM_KEY, HubError
from indexer.hub.replicator import LinkChanged, Replicator
from indexer.hub.server import address, tables
from indexer.hub.server.connection import HubConnection, connect
from indexer.runtime import lane_names
from indexer.runtime.feature import LeaderContext
from logs.db.connection import snapshot
from logs.db.hub import link, outbox
from logs.db.hub.link import HubLink
from logs.problem import Problem

POLL_SECONDS = 10
"""How often the hub is asked for news. Where notifications get through, none waits that long."""

_LONGEST_RETRY_SECONDS = 15
_SYNCED_AT_SECONDS = 30
_LOCK_HOLDER_SECONDS = 600


class HubClient:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._replicator: Replicator | None = None
        self._lock = threading.Lock()
        self._waiters: set[int] = set()
        self._failures = 0
        self._has_worked = False
        """Whether everything was done since the last failure, so that the next is worth one more try at once."""
        self._retry_at = self._marked_at = float("-inf")

    def is_due(self) -> bool:
        """Tell whether the lane has work. This never waits for the network."""
        if time.monotonic() < self._retry_at or not self._lock.acquire(blocking=False):
            return False
        try:
            if (replicator := self._replicator) is None:
                return True
            with snapshot(self._leader.store) as db:
                if outbox.next_entries(db, 1):
                    return True
            with replicator.hub.explaining_errors():
                return self._needs_survey(replicator)
        except HubError:
            self._disconnect()
            return True
        finally:
            self._lock.release()

    def step(self) -> bool:
        """Do one step for the lane, unless a request wants the connection or a failure was too recent."""
        if self._waiters or time.monotonic() < self._retry_at or not self._lock.acquire(blocking=False):
            return False
        try:
            with suppress(HubError):  # it is reported, and tried again
                return self._step(self._leader.timings.hub_patience)
            return False
        finally:
            self._lock.release()

    def catch_up(self, notes_of: str | None = None, deadline: float | None = None) -> None:
        """Return once the store and the hub have each other's records, or only the notes of one project key.

        Raises `HubError` if the hub fails, or if the monotonic clock passes `deadline`.
        """
        usual = self._leader.timings.hub_patience
        with self._turn(deadline):
            if self._replicator:
                self._replicator.surveyed_at = None
            while self._step(usual if deadline is None else min(usual, _seconds_left(deadline)), notes_of, asked=True):
                pass

    def retry_set_aside(self) -> bool:
        """Try again the records that were set aside, and tell whether there were any."""
        with self._turn(None), suppress(LinkChanged):
            if replicator := self._replicator:
                with replicator.hub.explaining_errors():
                    return replicator.retry_set_aside()
        return False

    @contextmanager
    def holding_lock(self, joined: HubLink, name: tuple[str, ...], seconds: float) -> Iterator[None]:
        """Hold an advisory lock at the hub, on a connection of its own. Raises `HubError` after `seconds` without."""
        with ExitStack() as stack:
            with self._leader.watchdog.waiting():
                hub = self._connect(joined, seconds + 1)
                # Closing ends the transaction, and cannot fail or wait as a commit can.
                stack.callback(hub.close)
                with hub.explaining_errors():
                    tables.begin_holding(hub, name, seconds, _LOCK_HOLDER_SECONDS)
            yield

    def close(self) -> None:
        """Drop the connection, as soon as no step uses it."""
        with self._turn(None):
            self._disconnect()
            self._retry_at = float("-inf")

    @contextmanager
    def _turn(self, deadline: float | None) -> Iterator[None]:
        self._waiters.add(threading.get_ident())
        try:
            with self._leader.watchdog.waiting():
                if not self._lock.acquire(timeout=-1 if deadline is None else _seconds_left(deadline)):
                    raise _too_slow()
        finally:
            self._waiters.discard(threading.get_ident())
        try:
            yield
        finally:
            self._lock.release()

    def _step(self, patience: float, notes_of: str | None = None, *, asked: bool = False) -> bool:
        with snapshot(self._leader.store) as db:
            joined = link.current(db)
        if self._replicator and (joined is None or joined.joining != self._replicator.joined.joining):
            self._disconnect()
        if joined is None:
            return False
        was_connected, has_worked = self._replicator is not None, self._has_worked
        try:
            with self._leader.watchdog.waiting():
                replicator = self._replicator or Replicator(self._leader, joined, self._connect(joined, patience))
                self._replicator, replicator.hub.patience = replicator, patience
                with replicator.hub.explaining_errors():
                    # Whoever asks waits for the hub as it was then, and not for what others keep adding.
                    if not asked:
                        self._needs_survey(replicator)
                    has_more = replicator.step(notes_of)
            if not has_more and notes_of is None:
                self._mark_synced(replicator, at_once=asked or not was_connected or self._failures > 0)
        except LinkChanged:
            return True
        except HubError as error:
            self._disconnect()
            self._has_worked = False
            # An idle connection may have been cut long ago, which says nothing of the hub now.
            if was_connected and has_worked and not error.is_timeout:
                return True
            self._report(joined, error.problem)
            raise
        if has_more:
            self._leader.watchdog.busy.add(lane_names.HUB)
        else:
            self._has_worked = True
            self._report(joined, None)
            self._leader.watchdog.busy.discard(lane_names.HUB)
        return has_more

    def _needs_survey(self, replicator: Replicator) -> bool:
        age = time.monotonic() - (replicator.surveyed_at or 0)
        if age > POLL_SECONDS * self._leader.timings.lane_interval_factor:
            replicator.surveyed_at = None
        return replicator.has_news()

    def _mark_synced(self, replicator: Replicator, *, at_once: bool) -> None:
        # Each commit waits for the disk, which an idle store should seldom do.
        if at_once or time.monotonic() - self._marked_at > _SYNCED_AT_SECONDS:
            with replicator.transaction() as db:
                link.mark_synced(db)
            self._marked_at = time.monotonic()

    def _report(self, joined: HubLink, problem: Problem | None) -> None:
        self._failures = self._failures + 1 if problem else 0
        delay = min(2 ** min(self._failures - 1, 10), _LONGEST_RETRY_SECONDS) if problem else 0
        self._retry_at = time.monotonic() + delay * self._leader.timings.lane_interval_factor
        with snapshot(self._leader.store) as db:
            current = link.current(db)
        if current and current.joining == joined.joining:
            self._leader.report(PROBLEM_KEY, problem)
        if problem:
            self._leader.watchdog.busy.discard(lane_names.HUB)

    def _connect(self, joined: HubLink, patience: float) -> HubConnection:
        return connect(joined.address, address.saved_secrets(self._leader.store), patience)

    def _disconnect(self) -> None:
        replicator, self._replicator = self._replicator, None
        if replicator:
            replicator.hub.close()


def _seconds_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise _too_slow()
    return left


def _too_slow() -> HubError:
    return HubError("the hub did not answer in time", "`local-recall hub status` says why")
