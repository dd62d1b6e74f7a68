"""A window or a command as a candidate: when nobody leads, it starts a leader as its child and supervises it.

Waits are counted in polls, not by the clock, so that waking the machine from sleep ends none of them early.
"""

import logging
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from leader import backoff, members
from leader.child import EXIT_LOCK_HELD, EXIT_REFUSED, LeaderChild
from leader.load import is_held_up
from leader.lock import KernelLock
from leader.probe import is_locked
from leader.records import write_record
from leader.stamp import LOCK_FILE, Mode, Stamp, holder, read_heartbeat, read_stamp
from leader.timings import TIMINGS, Timings

# While a leader is starting, or has just ended, the candidate polls this many times as often.
_QUICK_POLLS = 10
# What each way of ending adds to the back-off's debt.
_FAILED, _ENDED_CLEANLY, _KILLED = 1, 0.25, 0.1
_DEBT_AT_WHICH_COMMANDS_GIVE_UP = 8

log = logging.getLogger(__name__)


class Candidate:
    """Runs in a thread of its own for the length of a `with` block, and stops its leader at the end."""

    def __init__(
        self, folder: Path, command: Sequence[str], mode: Mode, version: str, timings: Timings = TIMINGS
    ) -> None:
        self.refusal = ""
        """Why the last leader that this candidate started could not lead."""
        self._folder, self._command, self._mode, self._version = folder, command, mode, version
        self._timings = timings
        self._starting = KernelLock(folder / "starting.lock")
        self._backoff = backoff.Backoff()
        self._child: LeaderChild | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="candidate", daemon=True)

    def __enter__(self) -> "Candidate":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def started(self, stamp: Stamp) -> bool:
        """Tell whether a stamp is that of this candidate's latest child."""
        return self._child is not None and self._child.wrote(stamp)

    def _run(self) -> None:
        timings, vacant_polls = self._timings, 0
        while not self._stop.is_set():
            vacant_polls = 0 if self._has_leader() else vacant_polls + 1
            pause = timings.poll
            try:
                if vacant_polls and self._may_start(
                    is_overdue=vacant_polls > timings.polls_in(timings.wait_for_higher_rank)
                ):
                    vacant_polls, pause = 0, timings.poll / _QUICK_POLLS
                    self._run_leader()
            except OSError as error:
                self.refusal = f"cannot start a leader: {error}"
                self._back_off(0, _FAILED, self.refusal)
            finally:
                self._starting.release()
            self._stop.wait(pause)

    def _has_leader(self) -> bool:
        return is_locked(self._folder / LOCK_FILE)

    def _may_start(self, *, is_overdue: bool) -> bool:
        """Tell whether to start a leader now.

        Until a leader is overdue, that is left to a candidate that outranks this one or is already starting one.
        """
        now = time.time()
        if not self._backoff.is_over(now, self._timings):
            return False
        if not is_overdue and members.outranking(self._folder, self._mode, self._version):
            return False
        if not self._starting.try_acquire() and not is_overdue:
            return False
        if self._has_leader():
            return False
        # Someone is waiting on a command, so it ignores the failures of other candidates.
        return self._mode == "index" or backoff.read_backoff(self._folder).is_over(now, self._timings)

    def _run_leader(self) -> None:
        """Start a leader, and return when it has ended."""
        with LeaderChild(self._command, self._folder) as child:
            self._child = child
            if self._await_stamp(child):
                self.refusal = ""
                self._share_backoff(replace(backoff.read_backoff(self._folder), cause=""))
                self._starting.release()
                self._supervise(child)
        if not self._stop.is_set():
            self._record_exit(child)

    def _await_stamp(self, child: LeaderChild) -> bool:
        """Wait until the child leads. Returns False if it ends or stays silent first."""
        timings, last_beat, silent_polls, excused_polls = self._timings, None, 0, 0
        while silent_polls < _QUICK_POLLS * timings.polls_in(timings.start_limit):
            if child.ended.wait(timings.poll / _QUICK_POLLS) or self._stop.is_set():
                return False
            if (stamp := read_stamp(self._folder)) and child.wrote(stamp):
                return True
            # During a long migration the child has a heartbeat, but no stamp yet.
            if (beat := read_heartbeat(self._folder)) and child.wrote(beat) and beat != last_beat:
                last_beat, silent_polls, excused_polls = beat, 0, 0
            elif excused_polls < _QUICK_POLLS * timings.polls_in(timings.busy_patience) and is_held_up(
                child.process.pid, last_beat.cpu if last_beat else 0, timings
            ):
                excused_polls += 1
            else:
                silent_polls += 1
        log.error("leader %d did not start in time", child.process.pid)
        return False

    def _supervise(self, child: LeaderChild) -> None:
        """Wait until the child ends, and kill it if it stays stalled."""
        timings, current, stalled_polls, silent_polls = self._timings, None, 0, 0
        while not self._stop.wait(timings.poll) and not child.ended.is_set():
            earlier, current = current, holder(self._folder, timings, earlier=current)
            silent_polls = silent_polls + 1 if earlier and current and earlier.beat == current.beat else 0
            is_healthy = current is not None and child.wrote(current.stamp) and current.state != "stalled"
            stalled_polls = 0 if is_healthy else stalled_polls + 1
            # On a busy machine an endless loop is recognised late, and that must not put off its end.
            is_overdue = stalled_polls and silent_polls >= timings.polls_in(timings.stalled_after + timings.kill_after)
            if is_overdue or stalled_polls >= timings.polls_in(timings.kill_after):
                log.error("killing leader %d: %s", child.process.pid, current.stall if current else "it lost its stamp")
                child.process.kill()
                return

    def _record_exit(self, child: LeaderChild) -> None:
        code = child.process.returncode
        if code in (0, EXIT_LOCK_HELD):
            self._back_off(child.age(), _ENDED_CLEANLY, "")
        elif code == EXIT_REFUSED:
            self.refusal = child.last_error_line
            self._back_off(0, _FAILED, self.refusal)
        elif sys.platform != "win32" and -code in (signal.SIGKILL, signal.SIGTERM):
            log.warning("leader %d was killed", child.process.pid)
            self._back_off(child.age(), _KILLED, "")
        else:
            self._back_off(child.age(), _FAILED, f"the leader ended with status {code}: {child.last_error_line[:300]}")

    def _back_off(self, lived: float, weight: float, cause: str) -> None:
        latest = max(self._backoff, backoff.read_backoff(self._folder), key=lambda state: state.at)
        if cause and cause != latest.cause:
            log.error("%s", cause)
        self._backoff = latest.after(lived, weight, cause, time.time(), self._timings)
        if self._mode == "index" and self._backoff.debt >= _DEBT_AT_WHICH_COMMANDS_GIVE_UP:
            self.refusal = cause or "leaders keep ending as soon as they start"
        self._share_backoff(self._backoff)

    def _share_backoff(self, state: backoff.Backoff) -> None:
        # On a full or read-only disk each window backs off alone.
        with suppress(OSError):
            write_record(self._folder / backoff.FILE, state)
