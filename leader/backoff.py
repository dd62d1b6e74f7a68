"""How long to wait before starting another leader. Shared by all windows, so that none can cause a storm."""

import time
from pathlib import Path

from msgspec import Struct

from leader.records import read_record

FILE = "restarts"
_HEALTHY_SECONDS = 10
_FREE_DEBT = 2
_LONGEST_SECONDS = 15


class Backoff(Struct, frozen=True):
    debt: float = 0
    at: float = 0
    cause: str = ""
    """Why the last leader failed; empty if it did not."""

    def after(self, lived: float, weight: float, cause: str, now: float) -> "Backoff":
        """The state once a leader has ended. One that had been healthy is replaced at once."""
        forgiven = lived > _HEALTHY_SECONDS or now - self.at > 4 * _LONGEST_SECONDS
        return Backoff(min((0 if forgiven else self.debt) + weight, 20), now, cause)

    def is_over(self, now: float) -> bool:
        delay = 0 if self.debt <= _FREE_DEBT else min(0.25 * 2 ** (self.debt - _FREE_DEBT), _LONGEST_SECONDS)
        return not self.at <= now < self.at + delay


def read_backoff(folder: Path) -> Backoff:
    return read_record(folder / FILE, Backoff) or Backoff()


def recent_failure(folder: Path) -> str:
    backoff = read_backoff(folder)
    return backoff.cause if time.time() - backoff.at < 4 * _LONGEST_SECONDS else ""
