"""What a feature gives the leader, and what the leader gives it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

from indexer.runtime.lane import Lane
from leader.stamp import Mode
from leader.timings import TIMINGS, Timings
from leader.watchdog import Watchdog
from logs.db import problems
from logs.db.connection import Writer, snapshot
from logs.db.problems import Problem
from logs.errors import BadInput
from logs.inbox.requests import Request, Result
from logs.memory import Memory
from logs.privacy.policy import Policy
from logs.privacy.redaction import Redactor
from logs.settings import Settings, load_settings
from logs.store import Store


class LeaderContext:
    def __init__(
        self,
        store: Store,
        db: Writer,
        watchdog: Watchdog,
        mode: Mode,
        features: Sequence["Feature"],
        timings: Timings = TIMINGS,
    ) -> None:
        self.store, self.db, self.watchdog, self.mode, self.features = store, db, watchdog, mode, features
        self.timings = timings
        self.lanes: dict[str, Lane] = {}
        self._settings: tuple[object, Settings] | None = None

    def settings(self) -> Settings:
        """As `config.toml` stands now. Raises while it cannot be read, so that no rule in it is missed."""
        found = self.store.config.stat() if self.store.config.exists() else None
        signature = found and (found.st_mtime_ns, found.st_size, found.st_ino)
        if self._settings is None or self._settings[0] != signature:
            self._settings = (signature, load_settings(self.store))
        return self._settings[1]

    def redactor(self) -> Redactor:
        """Return the redaction rules in force: while `config.toml` cannot be read, the last that could."""
        # The lanes that need the settings report that file, and saves must not wait for its repair.
        with suppress(BadInput):
            self.settings()
        return Redactor(self._settings[1].redact if self._settings else ())

    def policy(self) -> Policy:
        return Policy(self.store, self.settings())

    def report(self, key: str, problem: Problem | None) -> None:
        """Set or clear a problem, writing only if that changes anything. Not within a transaction."""
        with snapshot(self.store) as db:
            if problems.reported(db).get(key) == problem:
                return
        with self.db.transaction() as db:
            problems.report(db, key, problem)


@dataclass(frozen=True)
class PeriodicJob:
    """Periodic work in a lane of its own. `begin` makes the lane's step, once per tenure."""

    name: str
    seconds: float
    begin: Callable[[LeaderContext], Callable[[], bool]]
    catches_up: bool = False
    """Whether `local-recall index` waits for it."""


@dataclass(frozen=True)
class Feature:
    handlers: Mapping[type[Request], Callable[[LeaderContext, Connection, Any], Result]] = field(default_factory=dict)
    """Run exactly once, in arrival order, in the transaction that issues the receipt.

    Raising `BadInput` refuses the request and undoes the handler's writes.
    """
    fallbacks: Mapping[type[Request], Callable[[LeaderContext, Connection, Any, str], Result]] = field(
        default_factory=dict
    )
    """Run in place of a handler that failed, to keep what was acknowledged. The last argument is the cause."""
    tasks: Mapping[type[Request], Callable[[LeaderContext, Any], Result]] = field(default_factory=dict)
    """Longer work, run after that transaction and outside any. The next leader starts an unfinished one again."""
    jobs: Sequence[PeriodicJob] = ()
    on_erase: Callable[[LeaderContext, Connection, Sequence[Memory]], None] | None = None
    """Told of memories just erased, to remove whatever the feature derived from them."""
    on_scrub: Callable[[LeaderContext, Connection], None] | None = None
    """Told that the redaction rules changed, to scrub any text in the feature's own tables."""
