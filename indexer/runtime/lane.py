"""A lane: one kind of work, run by the scheduler on an interval and whenever it is woken."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.schedulers.base import BaseScheduler

from indexer.runtime.schedule import Every
from leader.tenure import Tenure
from logs.errors import Fenced, NewerFormat, RecallError, StoreDamaged, describe

log = logging.getLogger(__name__)

FATAL = (Fenced, NewerFormat, StoreDamaged)


class LaneFailed(RecallError):
    """A run that someone waited for ended in an error. The lane tries again by itself."""


class Lane:
    """Calls `step` until it returns False, whenever the lane is due or woken.

    `step` does a bounded piece of work and returns whether more is waiting. It never runs twice at once.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[], bool],
        scheduler: BaseScheduler,
        tenure: Tenure,
        on_fatal: Callable[[RecallError], None],
        executor: str = "default",
    ) -> None:
        self._name, self._step, self._scheduler, self._tenure = name, step, scheduler, tenure
        self._on_fatal, self._executor = on_fatal, executor
        self._changed = threading.Condition()
        self._requested = self._awaited = self._done = 0
        self._is_running = False

    @property
    def is_awaited(self) -> bool:
        """Tell whether someone waits in `run_and_wait`, in which case no work may be put off."""
        return self._awaited > self._done

    @property
    def is_over(self) -> bool:
        """Tell whether the tenure has ended, so that the lane never runs again."""
        return self._tenure.over.is_set()

    def every(self, seconds: float) -> None:
        """Run the lane now, and then at this interval."""
        now = datetime.now(UTC)
        tick = self._tick if self._executor == "default" else self.wake
        self._scheduler.add_job(tick, Every(seconds), next_run_time=now, name=self._name, max_instances=2)

    def _tick(self) -> None:
        if self._request_run()[1]:
            self._run()

    def wake(self) -> int:
        """Have the lane run soon, and return the number of this request."""
        ticket, must_start = self._request_run()
        if must_start:
            self._scheduler.add_job(self._run, executor=self._executor, name=self._name)
        return ticket

    def _request_run(self) -> tuple[int, bool]:
        """Count a request to run, and return its number and whether the caller must start the lane.

        The scheduler drops a trigger for a job that is running, so requests are counted here instead.
        """
        with self._changed:
            self._requested += 1
            must_start = not self._is_running and not self._tenure.over.is_set()
            self._is_running |= must_start
            return self._requested, must_start

    def run_and_wait(self) -> None:
        """Return once a run that began after this call has finished. Raises if that run failed."""
        with self._changed:
            self._awaited = ticket = self.wake()
            self._changed.wait_for(lambda: self._done >= ticket)
        if self._tenure.over.is_set():
            raise Fenced(self._tenure.reason)
        if failure := self._tenure.watchdog.failures.get(self._name):
            raise LaneFailed(failure)

    def _run(self) -> None:
        while True:
            with self._changed:
                if self._done == self._requested:
                    self._is_running = False
                    return
                ticket = self._requested
            self._run_steps()
            with self._changed:
                self._done = ticket
                self._changed.notify_all()

    def _run_steps(self) -> None:
        watchdog = self._tenure.watchdog
        try:
            with watchdog.watching(self._name):
                while not self._tenure.over.is_set() and self._step():
                    watchdog.advance()
        except FATAL as error:
            self._on_fatal(error)
        except Exception as error:  # one lane's trouble must not stop the others; it is tried again
            if watchdog.failures.get(self._name) != (failure := describe(error)):
                log.error("%s failed: %s", self._name, failure)
            watchdog.failures[self._name] = failure
        else:
            if watchdog.failures.pop(self._name, None):
                log.info("%s works again", self._name)
        finally:
            watchdog.busy.discard(self._name)
