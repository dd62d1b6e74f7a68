"""The leader that `local-recall daemon` runs without a window. It stands by while another process leads."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from indexer.lead import lead
from leader import members
from leader.stamp import holder
from leader.tenure import Tenure
from logs.errors import RecallError, StoreUnavailable
from logs.store import Store
from logs.version import VERSION

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class Daemon:
    def __init__(self, store: Store, tell: Callable[[str], None]) -> None:
        self._store, self._tell = store, tell
        self._tenure = Tenure(store.home, "daemon", VERSION)
        self._signal: int | None = None
        self._signalled = threading.Event()

    def run(self) -> NoReturn:
        os.umask(0o077)
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP"):
            number = getattr(signal, name, None)
            # `nohup` asks for SIGHUP to stay ignored.
            if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
                signal.signal(number, self._on_signal)
        try:
            self._lead_when_possible()
        except RecallError as error:
            log.error("%s", error)
            self._tell(f"local-recall: {error}")
            self._exit(1)
        if sys.platform != "win32" and self._signal == signal.SIGTSTP:
            self._tell("Gave up the lead; suspending.")
            self._suspend()
        self._exit(0)

    def _lead_when_possible(self) -> None:
        while self._stand_by():
            try:
                lead(
                    self._store,
                    self._tenure,
                    lambda: self._tell(f"Leading as PID {os.getpid()}. Ctrl-C stops."),
                )
            except StoreUnavailable as error:
                self._tell(f"{error}; trying again")
                self._signalled.wait(_RETRY_SECONDS)
                self._tenure = Tenure(self._store.home, "daemon", VERSION)
                continue
            if self._signal is None:
                self._tell(f"Gave up the lead: {self._tenure.reason}")
                self._restart()

    def _stand_by(self) -> bool:
        """Wait for the leader lock. Return True once it is held, or False if a signal came first."""
        last_leader, vacant_since = None, time.monotonic()
        while self._signal is None:
            if current := holder(self._store.home):
                vacant_since = time.monotonic()
                if last_leader != current.stamp.pid:
                    last_leader = current.stamp.pid
                    self._tell(f"Standing by: PID {last_leader} leads ({current.stamp.mode}).")
            is_newly_vacant = time.monotonic() - vacant_since < self._tenure.timings.wait_for_higher_rank
            must_defer = is_newly_vacant and members.outranking(self._store.home, "daemon", VERSION)
            if not must_defer and self._tenure.try_begin():
                return True
            self._signalled.wait(_POLL_SECONDS)
        return False

    def _on_signal(self, number: int, _: object) -> None:
        self._signal = number
        self._signalled.set()
        self._tenure.end(f"it got {signal.Signals(number).name}")

    def _restart(self) -> NoReturn:
        """Replace this process with a new one that has the same PID, which ends the last tenure's threads."""
        members.leave(self._store.home)
        os.execv(sys.executable, sys.orig_argv)

    def _suspend(self) -> NoReturn:
        """Stop until continued, and then restart.

        A shell is stopped in this process's place, since a lane that was stopped here could keep the database locked.
        """
        members.leave(self._store.home)
        os.execv("/bin/sh", ["sh", "-c", 'kill -s STOP $$ && exec "$@"', "sh", sys.executable, *sys.orig_argv[1:]])

    def _exit(self, code: int) -> NoReturn:
        with suppress(OSError):
            members.leave(self._store.home)
        os._exit(code)
