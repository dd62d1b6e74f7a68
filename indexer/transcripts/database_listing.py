"""Lists the sessions in a client's database as transcripts, and opens it only when it has changed."""

import os
import time
from collections.abc import Callable, Collection
from sqlite3 import Connection
from typing import NamedTuple

from indexer.transcripts.client_database import DatabaseSignature, database_signature, reading
from indexer.transcripts.source import BusyTranscript, Source, Transcript, UnreadableTranscript, understood
from logs.db.processed_log import FileState

# A commit shows in the files' times before readers can see it, and two commits can share one time. So a database
# is taken as unchanged only once it has been read this long after its signature was first seen.
_SETTLING_SECONDS = 2.0


class SessionToken(NamedTuple):
    """The change token of a session's rows. See `FileState`."""

    size: int
    mtime_ns: int
    checksum: int


Tokens = dict[str, SessionToken]


class _Reading(NamedTuple):
    signature: DatabaseSignature
    first_seen: float
    is_settled: bool
    tokens: Tokens


class DatabaseListing:
    """Gives a source its `transcripts` and its `poll`, for any number of databases of one kind."""

    def __init__(
        self, tables: Collection[str], every: Callable[[Connection], Tokens], recent: Callable[[Connection], Tokens]
    ) -> None:
        """`every` and `recent` map session ids to tokens. The cost of `recent` must not grow with the messages."""
        self._tables, self._every, self._recent = tables, every, recent
        self._listed: dict[str, _Reading] = {}
        self._polled: dict[str, _Reading] = {}

    def transcripts(self, source: Source, path: str, unreadable: list[OSError]) -> list[Transcript]:
        try:
            if (current := self._next_reading(self._listed, path)) is None:
                return []
            if self._listed.get(path) is not current:
                current = self._listed[path] = current._replace(tokens=self._read(path, self._every))
        except OSError as error:
            unreadable.append(error)
            return []
        return _transcripts(source, path, current.tokens)

    def databases(self) -> list[str]:
        """Return the databases that have been listed."""
        return list(self._listed)

    def poll(self, source: Source, path: str) -> list[Transcript]:
        """Return the sessions that were written last, if the database has changed. Errors are left to the next scan."""
        try:
            if (current := self._next_reading(self._polled, path)) is None or self._polled.get(path) is current:
                return []
            try:
                tokens = self._read(path, self._recent)
            except BusyTranscript:
                return []
            except UnreadableTranscript:
                tokens = {}
        except OSError:
            return []
        self._polled[path] = current
        return _transcripts(source, path, tokens)

    def _next_reading(self, readings: dict[str, _Reading], path: str) -> _Reading | None:
        """Return the last reading if it still holds, or else one without tokens. None stands for no database."""
        if (signature := database_signature(path)) is None:
            readings.pop(path, None)
            return None
        last, now = readings.get(path), time.monotonic()
        if last is None or last.signature != signature:
            return _Reading(signature, now, False, {})
        if last.is_settled:
            return last
        return _Reading(signature, last.first_seen, now - last.first_seen >= _SETTLING_SECONDS, {})

    def _read(self, path: str, query: Callable[[Connection], Tokens]) -> Tokens:
        with reading(path, self._tables) as db, understood(path):
            return query(db)


def _transcripts(source: Source, path: str, tokens: Tokens) -> list[Transcript]:
    return [
        Transcript(f"{path}{os.sep}{key}", source.client, FileState(size, mtime, source.version, checksum), path, key)
        for key, (size, mtime, checksum) in tokens.items()
    ]
