"""One process's term as leader: it takes the lock, writes the stamp and the heartbeat, and decides when to stop."""

import logging
import os
import signal
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from leader import members
from leader.lock import KernelLock
from leader.records import ProcessId, new_nonce, write_record
from leader.stamp import HEARTBEAT_FILE, LOCK_FILE, Mode, Stamp, read_stamp
from leader.timings import TIMINGS, Timings
from leader.watchdog import Watchdog

EXIT_HUNG = 70

log = logging.getLogger(__name__)


class Tenure:
    def __init__(
        self,
        folder: Path,
        mode: Mode,
        version: str,
        host_pid: int | None = None,
        timings: Timings = TIMINGS,
        nonce: str = "",
    ) -> None:
        self.mode = mode
        self.timings = timings
        self.watchdog = Watchdog(timings)
        self.lock = KernelLock(folder / LOCK_FILE)
        self.over = threading.Event()
        """Set when the leader should stop working."""
        self.reason = ""
        """Why the tenure ended."""
        self._folder, self._version, self._host_pid = folder, version, host_pid
        self._stamp: Stamp | None = None
        self._nonce = nonce or new_nonce()
        self._heartbeat_thread = threading.Thread(target=self._beat_until_over, name="heartbeat", daemon=True)

    def try_begin(self) -> bool:
        """Take the lock and start the heartbeat. Returns False if another process holds the lock."""
        if not self.lock.try_acquire():
            return False
        # At once, or the last leader's stamp and heartbeat would pass for this one's.
        self._beat_or_report()
        self._heartbeat_thread.start()
        return True

    def announce(self, epoch: int) -> None:
        """Write the stamp, by which other processes know that this one leads."""
        me = ProcessId.of(os.getpid())
        since = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self._stamp = Stamp(
            me.pid, me.started, me.since_boot, self._host_pid, self.mode, epoch, since, self._version, self._nonce
        )
        self.lock.write(self._stamp)
        log.info("took the lead: epoch %d, mode %s", epoch, self.mode)
        members.prune(self._folder)

    def end(self, reason: str) -> None:
        """Ask the leader to stop. This is safe to call from any thread, and from a signal handler."""
        self.reason = self.reason or reason
        self.over.set()

    def resign(self) -> None:
        """Give up the lock. Work still running in other threads is fenced from here on."""
        self.end("stopped")
        self._heartbeat_thread.join()
        _die_after_cpu_seconds(0)
        try:
            self.lock.write(None)
        finally:
            self.lock.release()
        if self._stamp:
            log.info("gave up the lead: %s", self.reason)

    def _beat_until_over(self) -> None:
        while not self.over.wait(self.timings.beat):
            self._beat_or_report()

    def _beat_or_report(self) -> None:
        _die_after_cpu_seconds(self.timings.hung_after)
        try:
            self._beat()
            self.watchdog.failures.pop("heartbeat", None)
        except OSError as error:
            if "heartbeat" not in self.watchdog.failures:
                log.error("cannot write the heartbeat: %s", error)
            self.watchdog.failures["heartbeat"] = str(error)

    def _beat(self) -> None:
        beat = self.watchdog.beat()
        if beat.stuck_seconds >= self.timings.hung_after:
            log.error("exiting: no progress in %s for %d s", beat.stuck_in, self.timings.hung_after)
            os._exit(EXIT_HUNG)
        if not self.lock.is_held():
            self.end("the lock file was deleted or replaced")
            return
        write_record(self._folder / HEARTBEAT_FILE, replace(beat, nonce=self._nonce))
        if read_stamp(self._folder) != self._stamp:
            self.lock.write(self._stamp)
        if member := members.claim_handover(self._folder, self.mode, self._version):
            self.end(f"handing over to {member.mode} {member.pid}, version {member.version}")


def _die_after_cpu_seconds(seconds: float) -> None:
    """Have the kernel end this process once it has used this much more processor time. Zero cancels that.

    An endless loop inside C code stops the heartbeat thread too, and this timer needs no thread to fire.
    """
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
