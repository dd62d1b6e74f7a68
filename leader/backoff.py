"""How long to wait before starting another leader. All windows share it, so that together they cannot start many."""

import time
from pathlib import Path

from msgspec import Struct

from leader.records import read_record
from leader.timings import TIMINGS, Timings

FILE = "restarts"
_DEBT_WITHOUT_DELAY = 2
_GREATEST_DEBT = 20


class Backoff(Struct, frozen=True):
    debt: float = 0
    """The weighted count of the leaders that ended early. A crash counts as one."""
    at: float = 0
    """When the last leader ended."""
    cause: str = ""
    """Why the last leader failed; empty if it did not."""

    def after(self, lived: float, weight: float, cause: str, now: float, timings: Timings = TIMINGS) -> "Backoff":
        """Return the state after a leader has ended. One that had been healthy is replaced at once."""
        starts_afresh = lived > timings.healthy_after or not self.is_recent(now, timings)
        earlier_debt = 0 if starts_afresh else self.debt
        return Backoff(min(earlier_debt + weight, _GREATEST_DEBT), now, cause)

    def is_recent(self, now: float, timings: Timings = TIMINGS) -> bool:
        return abs(now - self.at) <= 4 * timings.longest_backoff

    def is_over(self, now: float, timings: Timings = TIMINGS) -> bool:
        """Tell whether the next leader may start. A clock that was set back does not prolong the wait."""
        if self.debt <= _DEBT_WITHOUT_DELAY:
            return True
        delay = min(timings.backoff_unit * 2 ** (self.debt - _DEBT_WITHOUT_DELAY), timings.longest_backoff)
        return not self.at <= now < self.at + delay


def read_backoff(folder: Path) -> Backoff:
    return read_record(folder / FILE, Backoff) or Backoff()


def recent_failure(folder: Path) -> str:
    """Return why the last leader failed, or an empty string if none has failed lately."""
    backoff = read_backoff(folder)
    return backoff.cause if backoff.is_recent(time.time()) else ""
