"""The daily cap, and the pause after a failure. Both are in the database, so they hold for the next leader."""

import time
import zlib
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from indexer.distillation.backends.errors import CallFailed
from logs import clock
from logs.db.connection import get_meta, set_meta
from logs.settings import Distill

_PAUSE = "distillation pause"
_FIRST_SECONDS, _LONGEST_SECONDS = 60, 6 * 3600


class Spent(NamedTuple):
    calls: int
    tokens: int

    def allows(self, settings: Distill, tokens: int) -> bool:
        return self.calls < settings.daily_calls and self.tokens + tokens <= settings.daily_tokens


class Pause(msgspec.Struct):
    backend: int = 0
    failures: int = 0
    since: float = 0
    until: float = 0
    is_rate_limit: bool = False

    @property
    def is_over(self) -> bool:
        return not self.since <= time.time() < self.until


def today() -> str:
    return clock.now()[:10]


def spent_today(db: Connection) -> Spent:
    row = db.execute("SELECT calls, tokens FROM distill_spending WHERE day = ?", (today(),)).fetchone()
    return Spent(*row or (0, 0))


def charge(db: Connection, day: str, calls: int, tokens: int) -> None:
    """Negative amounts give back what was set aside and not used."""
    db.execute(
        "INSERT INTO distill_spending VALUES (?1, ?2, ?3) "
        "ON CONFLICT DO UPDATE SET calls = calls + ?2, tokens = tokens + ?3",
        (day, calls, tokens),
    )


def pause(db: Connection, settings: Distill) -> Pause:
    """Changing the back end's settings ends a pause, since that is how most failures are repaired."""
    stored = msgspec.json.decode(get_meta(db, _PAUSE) or "{}", type=Pause)
    return stored if stored.backend == _fingerprint(settings) else Pause()


def back_off(db: Connection, settings: Distill, failure: CallFailed) -> None:
    failures, now = pause(db, settings).failures, time.time()
    seconds = min(max(_FIRST_SECONDS * 2 ** min(failures, 10), failure.retry_seconds), _LONGEST_SECONDS)
    longer = Pause(_fingerprint(settings), failures + 1, now, now + seconds, failure.fault == "rate limit")
    set_meta(db, _PAUSE, msgspec.json.encode(longer).decode())


def resume(db: Connection) -> None:
    set_meta(db, _PAUSE, None)


def _fingerprint(settings: Distill) -> int:
    names = ("backend", "model", "command", "endpoint", "api_key_env", "timeout_seconds")
    return zlib.crc32(msgspec.json.encode([getattr(settings, name) for name in names]))
