"""The daily cap, and the pause after a failure. Both are in the database, so they hold for the next leader."""

import time
import zlib
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from indexer.distillation import tables
from indexer.distillation.backends.errors import CallFailed
from logs import clock
from logs.db.connection import get_meta, set_meta
from logs.settings import Distill

_PAUSE_KEY = "distillation pause"
_FIRST_PAUSE_SECONDS = 60
_MAX_PAUSE_SECONDS = 6 * 3600


class Spending(msgspec.Struct, frozen=True):
    calls: int
    tokens: int

    def allows_call(self, settings: Distill, tokens: int) -> bool:
        """Tell whether one more call of this many tokens stays within the daily cap."""
        return self.calls < settings.daily_calls and self.tokens + tokens <= settings.daily_tokens


class Reservation(NamedTuple):
    """The charge for a call that is about to be made. It stays if the leader dies during the call."""

    day: str
    tokens: int

    def settle(self, db: Connection, *, tokens: int) -> None:
        """Charge the tokens that the call used in place of those reserved."""
        tables.add_spending(db, self.day, calls=0, tokens=tokens - self.tokens)

    def cancel(self, db: Connection) -> None:
        """Give back both the call and its tokens."""
        tables.add_spending(db, self.day, calls=-1, tokens=-self.tokens)


class Pause(msgspec.Struct):
    """A wait after failed calls. It is stored as JSON."""

    backend: int = 0
    """A fingerprint of the settings with which the calls failed."""
    failures: int = 0
    since: float = 0
    until: float = 0
    is_rate_limit: bool = False

    @property
    def is_active(self) -> bool:
        # With `since`, a clock that is set back ends the pause, and does not lengthen it.
        return self.since <= time.time() < self.until


def spent_today(db: Connection) -> Spending:
    return Spending(*tables.spending(db, _today()))


def reserve(db: Connection, tokens: int) -> Reservation:
    """Charge today for one call of this many tokens."""
    reservation = Reservation(_today(), tokens)
    tables.add_spending(db, reservation.day, calls=1, tokens=tokens)
    return reservation


def last_pause(db: Connection, settings: Distill) -> Pause:
    """Return the latest pause. A change of the back end's settings cancels it, since that repairs most failures."""
    stored = msgspec.json.decode(get_meta(db, _PAUSE_KEY) or "{}", type=Pause)
    return stored if stored.backend == _fingerprint(settings) else Pause()


def back_off(db: Connection, settings: Distill, failure: CallFailed) -> None:
    """Start a pause that is twice as long as the last, or as long as the service asked for."""
    failures, now = last_pause(db, settings).failures, time.time()
    seconds = min(max(_FIRST_PAUSE_SECONDS * 2 ** min(failures, 10), failure.retry_seconds), _MAX_PAUSE_SECONDS)
    pause = Pause(_fingerprint(settings), failures + 1, now, now + seconds, failure.fault == "rate limit")
    set_meta(db, _PAUSE_KEY, msgspec.json.encode(pause).decode())


def clear_pause(db: Connection) -> None:
    set_meta(db, _PAUSE_KEY, None)


def _today() -> str:
    return clock.now()[:10]


def _fingerprint(settings: Distill) -> int:
    names = ("backend", "model", "command", "endpoint", "api_key_env", "timeout_seconds")
    return zlib.crc32(msgspec.json.encode([getattr(settings, name) for name in names]))
