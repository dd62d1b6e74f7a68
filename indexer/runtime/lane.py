"""A lane: one kind of work, run by the scheduler on an interval and whenever it is woken."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.schedulers.base import BaseScheduler

from leader.tenure import Tenure
from logs.errors import Fenced, NewerFormat, RecallError, StoreDamaged, describe

log = logging.getLogger(__name__)

FATAL = (Fenced, NewerFormat, StoreDamaged)


class LaneFailed(RecallError):
    """A run that someone waited for ended in an error. The lane tries again by itself."""


class Lane:
    """`step` does a bounded piece of work and says whether more is waiting. It never runs twice at once."""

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
        self._asked = self._awaited = self._done = 0
        self._is_running = False

    @property
    def is_awaited(self) -> bool:
        """Whether someone waits in `run_through`, so that work which could be put off must not be."""
        return self._awaited > self._done

    def every(self, seconds: float) -> None:
        now = datetime.now(UTC)
        tick = self._tick if self._executor == "default" else self.wake
        self._scheduler.add_job(tick, "interval", seconds=seconds, next_run_time=now, name=self._name, max_instances=2)

    def _tick(self) -> None:
        if self._ask()[1]:
            self._run()

    def wake(self) -> int:
        ticket, must_start = self._ask()
        if must_start:
            self._scheduler.add_job(self._run, executor=self._executor, name=self._name)
        return ticket

    def _ask(self) -> tuple[int, bool]:
        """The scheduler drops a trigger for a running job, so requests are counted here instead."""
        with self._changed:
            self._asked += 1
            must_start = not self._is_running and not self._tenure.over.is_set()
            self._is_running |= must_start
            return self._asked, must_start

    def run_through(self) -> None:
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
                if self._done == self._asked:
                    self._is_running = False
                    return
                ticket = self._asked
            self._work()
            with self._changed:
                self._done = ticket
                self._changed.notify_all()

    def _work(self) -> None:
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
