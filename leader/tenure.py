"""One process's time in the lead: the stamp, the heartbeat, and the reasons to stop."""

import logging
import os
import signal
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

from leader import members
from leader.lock import KernelLock
from leader.records import ProcessId, write_record
from leader.stamp import HEARTBEAT_FILE, LOCK_FILE, Mode, Stamp, read_stamp
from leader.watchdog import BEAT_SECONDS, Watchdog

HUNG_SECONDS = 20
EXIT_HUNG = 70

log = logging.getLogger(__name__)


class Tenure:
    def __init__(self, folder: Path, mode: Mode, version: str, host_pid: int | None = None) -> None:
        self.mode = mode
        self.watchdog = Watchdog()
        self.lock = KernelLock(folder / LOCK_FILE)
        self.over = threading.Event()
        self.reason = ""
        self._folder, self._version, self._host_pid = folder, version, host_pid
        self._stamp: Stamp | None = None
        self._began = 0.0
        self._heart = threading.Thread(target=self._beat_until_over, name="heartbeat", daemon=True)

    def try_begin(self) -> bool:
        if not self.lock.try_acquire():
            return False
        self._began = time.time()
        self._heart.start()
        return True

    def announce(self, epoch: int) -> None:
        me = ProcessId.of(os.getpid())
        since = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self._stamp = Stamp(me.pid, me.started, me.since_boot, self._host_pid, self.mode, epoch, since, self._version)
        self.lock.stamp(self._stamp)
        log.info("took the lead: epoch %d, mode %s", epoch, self.mode)
        members.prune(self._folder)

    def end(self, reason: str) -> None:
        """Safe from any thread, and from a signal handler."""
        self.reason = self.reason or reason
        self.over.set()

    def resign(self) -> None:
        """Give up the lock. Work still running in other threads is fenced from here on."""
        self.end("stopped")
        self._heart.join()
        _die_after_cpu_seconds(0)
        try:
            self.lock.stamp(None)
        finally:
            self.lock.release()
        if self._stamp:
            log.info("gave up the lead: %s", self.reason)

    def _beat_until_over(self) -> None:
        while True:
            _die_after_cpu_seconds(HUNG_SECONDS)
            try:
                self._beat()
                self.watchdog.failures.pop("heartbeat", None)
            except OSError as error:
                if "heartbeat" not in self.watchdog.failures:
                    log.error("cannot write the heartbeat: %s", error)
                self.watchdog.failures["heartbeat"] = str(error)
            if self.over.wait(BEAT_SECONDS):
                return

    def _beat(self) -> None:
        beat = self.watchdog.beat()
        if beat.stuck_seconds >= HUNG_SECONDS:
            log.error("exiting: no progress in %s for %d s", beat.stuck_in, HUNG_SECONDS)
            os._exit(EXIT_HUNG)
        if not self.lock.is_held():
            self.end("the lock file was deleted or replaced")
            return
        if self._stamp and read_stamp(self._folder) != self._stamp:
            self.lock.stamp(self._stamp)
        # Those who joined earlier were offered the lead and did not take it. Yielding again would loop.
        for better in members.betters(self._folder, self.mode, self._version):
            if better.joined > self._began - 1:
                self.end(f"handing over to {better.mode} {better.pid}, version {better.version}")
        write_record(self._folder / HEARTBEAT_FILE, beat)


def _die_after_cpu_seconds(seconds: float) -> None:
    """A spin inside C code starves the heartbeat thread too. This timer needs no thread to fire."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


def die_with_parent() -> None:
    """Have Linux kill this process when the thread that started it ends."""
    if sys.platform == "linux":
        import ctypes

        pr_set_pdeathsig = 1
        ctypes.CDLL(None).prctl(pr_set_pdeathsig, signal.SIGKILL)


def end_with_host(tenure: Tenure) -> None:
    """End the tenure when the process that started this one closes our standard input, or dies."""

    def wait_for_close() -> None:
        while os.read(0, 64):
            pass
        tenure.end("its host closed")

    # A stopped leader reads no pipe, and would keep the lock for ever.
    die_with_parent()
    threading.Thread(target=wait_for_close, name="host", daemon=True).start()
