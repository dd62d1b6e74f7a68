"""A window's candidacy: when nobody leads, start a leader as a child, and watch over it."""

import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from leader import backoff, members
from leader.lock import KernelLock
from leader.records import read_record, write_record
from leader.stamp import HEARTBEAT_FILE, STALLED_SECONDS, Heartbeat, Mode, holder, read_stamp

EXIT_LOCK_HELD = 75
EXIT_REFUSED = 78
"""The child cannot lead, and its last line on standard error says why."""

_POLL_SECONDS = 1 / 3
# Waits are counted in polls, not by the clock, so that waking from sleep ends none of them early.
_POLLS_TO_DEFER = 9
_POLLS_TO_KILL = 36

log = logging.getLogger(__name__)


class Candidate:
    def __init__(self, folder: Path, command: Sequence[str], mode: Mode, version: str) -> None:
        self.refusal = ""
        """Why the last leader that this candidate started could not lead."""
        self._folder, self._command, self._mode, self._version = folder, command, mode, version
        self._starting = KernelLock(folder / "starting.lock")
        self._backoff = backoff.Backoff()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._stand, name="candidate", daemon=True)

    def __enter__(self) -> "Candidate":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _stand(self) -> None:
        vacant_polls = 0
        while not self._stop.is_set():
            vacant_polls = 0 if self._is_led() else vacant_polls + 1
            has_hosted = False
            try:
                if vacant_polls and self._may_start(impatient=vacant_polls > _POLLS_TO_DEFER):
                    vacant_polls, has_hosted = 0, True
                    self._host_leader()
            except OSError as error:
                self.refusal = f"cannot start a leader: {error}"
                self._note_end(0, 1, self.refusal)
            finally:
                self._starting.release()
            # A window whose own leader has just ended looks again almost at once.
            self._stop.wait(_POLL_SECONDS / (10 if has_hosted else 1))

    def _is_led(self) -> bool:
        stamp = read_stamp(self._folder)
        return stamp is not None and stamp.status() is not None

    def _may_start(self, *, impatient: bool) -> bool:
        """Defer to a better candidate, or to one that is starting a leader, but not for ever."""
        now = time.time()
        if not self._backoff.is_over(now):
            return False
        if not impatient and members.betters(self._folder, self._mode, self._version):
            return False
        if not self._starting.try_acquire() and not impatient:
            return False
        # A command that someone is waiting on tries at once.
        return not self._is_led() and (self._mode == "index" or backoff.read_backoff(self._folder).is_over(now))

    def _host_leader(self) -> None:
        began = time.monotonic()
        # Its own session keeps it running when the terminal suspends or interrupts this window.
        child = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=self._folder,
            start_new_session=True,
        )
        last_words = [b""]
        ended = threading.Event()

        def drain() -> None:
            for line in child.stderr or ():
                last_words[0] = line
            ended.set()

        threading.Thread(target=drain, name="leader-stderr", daemon=True).start()
        with child:
            if self._await_stamp(child, ended):
                self.refusal = ""
                self._share(replace(backoff.read_backoff(self._folder), cause=""))
                self._starting.release()
                self._supervise(child, ended)
            _dismiss(child, ended)
        if not self._stop.is_set():
            self._judge(child, time.monotonic() - began, last_words[0].decode(errors="replace").strip())

    def _await_stamp(self, child: "subprocess.Popen[bytes]", ended: threading.Event) -> bool:
        silent_polls = 0.0
        while silent_polls < _POLLS_TO_KILL:
            if ended.wait(_POLL_SECONDS / 10) or self._stop.is_set():
                return False
            if self._is_led():
                return True
            # A long migration keeps beating, though it has not stamped yet.
            beat = read_record(self._folder / HEARTBEAT_FILE, Heartbeat)
            is_beating = beat and beat.pid == child.pid and time.monotonic() - beat.at < STALLED_SECONDS
            silent_polls = 0 if is_beating else silent_polls + 0.1
        log.error("leader %d did not start in time", child.pid)
        return False

    def _supervise(self, child: "subprocess.Popen[bytes]", ended: threading.Event) -> None:
        stalled_polls = 0
        while not self._stop.wait(_POLL_SECONDS) and not ended.is_set():
            current = holder(self._folder)
            is_well = current is not None and current.stamp.pid == child.pid and current.state != "stalled"
            stalled_polls = 0 if is_well else stalled_polls + 1
            if stalled_polls >= _POLLS_TO_KILL:
                log.error("killing leader %d: %s", child.pid, current.stall if current else "it lost its stamp")
                child.kill()
                return

    def _judge(self, child: "subprocess.Popen[bytes]", lived: float, last_words: str) -> None:
        code = child.returncode
        if code in (0, EXIT_LOCK_HELD):
            self._note_end(lived, 0.25, "")
        elif code == EXIT_REFUSED:
            self.refusal = last_words
            self._note_end(0, 1, last_words)
        elif sys.platform != "win32" and -code in (signal.SIGKILL, signal.SIGTERM):
            log.warning("leader %d was killed", child.pid)
            self._note_end(lived, 0.1, "")
        else:
            self._note_end(lived, 1, f"the leader ended with status {code}: {last_words[:300]}")

    def _note_end(self, lived: float, weight: float, cause: str) -> None:
        latest = max(self._backoff, backoff.read_backoff(self._folder), key=lambda state: state.at)
        if cause and cause != latest.cause:
            log.error("%s", cause)
        self._backoff = latest.after(lived, weight, cause, time.time())
        if self._mode == "index" and self._backoff.debt >= 8:
            self.refusal = cause or "leaders keep ending as soon as they start"
        self._share(self._backoff)

    def _share(self, state: backoff.Backoff) -> None:
        # On a full or read-only disk each window backs off alone.
        with suppress(OSError):
            write_record(self._folder / backoff.FILE, state)


def _dismiss(child: "subprocess.Popen[bytes]", ended: threading.Event) -> None:
    if child.stdin:
        child.stdin.close()
    ended.wait(2)
    try:
        child.wait(1)
    except subprocess.TimeoutExpired:
        child.kill()
