"""The interface between the leader and its features."""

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
from logs.errors import BadInput
from logs.inbox.requests import Request, Result
from logs.memory import Memory
from logs.privacy.policy import Policy
from logs.privacy.redaction import Redactor
from logs.problem import Problem
from logs.settings import Settings, load_settings
from logs.signature import file_signature
from logs.store import Store


class LeaderContext:
    """What a feature may use in the leader: the store, the writing connection, the lanes and the settings."""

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
        """Return the current settings. Raise while `config.toml` cannot be read, so that no rule in it is missed."""
        signature = file_signature(self.store.config)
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
        """Set or clear a problem, writing only if that changes anything. Do not call this within a transaction."""
        with snapshot(self.store) as db:
            if problems.reported(db).get(key) == problem:
                return
        with self.db.transaction() as db:
            problems.report(db, key, problem)


@dataclass(frozen=True)
class PeriodicJob:
    """Work that runs every `seconds` in a lane of its own.

    `begin` is called once a tenure, and returns the lane's step.
    """

    name: str
    seconds: float
    begin: Callable[[LeaderContext], Callable[[], bool]]
    catches_up: bool = False
    """Whether `local-recall index` waits for it."""


@dataclass(frozen=True)
class Feature:
    """The handlers, jobs and callbacks that a feature adds to the leader. `indexer/registry.py` lists every feature."""

    handlers: Mapping[type[Request], Callable[[LeaderContext, Connection, Any], Result]] = field(default_factory=dict)
    """The function for each type of request. It runs exactly once, in arrival order.

    It runs in the transaction that issues the receipt. Raising `BadInput` refuses the request and undoes the
    handler's writes.
    """
    fallbacks: Mapping[type[Request], Callable[[LeaderContext, Connection, Any, str], Result]] = field(
        default_factory=dict
    )
    """Functions that run in place of a failed handler, to keep what was acknowledged. They are also given the cause."""
    tasks: Mapping[type[Request], Callable[[LeaderContext, Any], Result]] = field(default_factory=dict)
    """Longer work that follows the handler, outside any transaction. The next leader restarts an unfinished task."""
    jobs: Sequence[PeriodicJob] = ()
    on_erase: Callable[[LeaderContext, Connection, Sequence[Memory]], None] | None = None
    """Called with the memories just erased, to remove whatever the feature derived from them."""
    on_scrub: Callable[[LeaderContext, Connection], None] | None = None
    """Called when the redaction rules have changed, to redact any text in the feature's own tables."""
