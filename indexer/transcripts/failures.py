"""Blames a transcript, or one of its lines, for an error or a crash, and sets it aside so that the rest are read."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection

from indexer.runtime import lane_names
from indexer.runtime.crash_marker import NO_POSITION, CrashMarker
from indexer.runtime.feature import LeaderContext
from indexer.transcripts import roots
from indexer.transcripts.source import BusyTranscript, Transcript, UnreadableTranscript
from logs import clock
from logs.db import problems, processed_log
from logs.db.connection import is_storage_fault, snapshot
from logs.errors import RecallError, describe
from logs.memory import derived_id
from logs.problem import Problem

_RETRY_SECONDS = 3600

log = logging.getLogger(__name__)


class FileFailed(Exception):
    def __init__(self, transcript: Transcript, position: int) -> None:
        self.transcript, self.position = transcript, position


class TranscriptFailures:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self.marker = CrashMarker(leader.store.working / lane_names.TRANSCRIPTS)
        self._set_aside: dict[str, str | None] = {}

    def load_set_aside(self, db: Connection) -> None:
        """Read which files are set aside. Those that failed over an hour ago are left out, to be tried again."""
        self._set_aside = processed_log.set_aside_tokens(db, since=clock.shifted(clock.now(), -_RETRY_SECONDS))

    def is_set_aside(self, transcript: Transcript) -> bool:
        return transcript.path in self._set_aside and self._set_aside[transcript.path] in (None, _token(transcript))

    def mark_read(self, path: str) -> None:
        self._set_aside.pop(path, None)

    @contextmanager
    def blaming(self, transcript: Transcript) -> Iterator[None]:
        """Blame this file, and the line that is being worked on, for an error or the death of the process."""
        with self.marker.working_on(os.fsencode(transcript.path)):
            try:
                yield
            except Exception as error:  # whatever is wrong with one file, the rest go on
                # A disk error while reading is this file's own; one while writing is not.
                if isinstance(error, RecallError) or (is_storage_fault(error) and not isinstance(error, OSError)):
                    raise
                position = NO_POSITION if isinstance(error, OSError) else self.marker.position
                raise FileFailed(transcript, position) from error

    def count(self, transcript: Transcript, position: int, error: BaseException) -> None:
        """Record an error in the processed-log, which may set the file or the line aside."""
        cause = str(error.strerror) if isinstance(error, UnreadableTranscript) else describe(error)
        log.warning("cannot read %s: %s", transcript.path, cause)
        with self._leader.db.transaction() as db:
            if isinstance(error, UnreadableTranscript):
                # No token is empty, so what is busy is tried again though it has not changed.
                token = "" if isinstance(error, BusyTranscript) else _token(transcript)
                processed_log.set_aside_while(db, transcript.path, cause, token)
            else:
                _record_failure(db, transcript.path, position, cause)
            self.load_set_aside(db)

    def blame_last_crash(self) -> None:
        """Count a failure against the file that the last leader was reading when it died, if any."""
        if work := self.marker.left_behind():
            with self._leader.db.transaction() as db:
                _record_failure(db, os.fsdecode(work.item), work.position, "the leader died or hung while reading it")
            self.marker.reset()

    def clear_for_unread_clients(self) -> None:
        """Stop reporting the transcripts of a client that the user has since left out."""
        settings = self._leader.settings()
        unread = [root.folder for root in roots.registered(self._leader.store) if not settings.reads(root.client)]
        with snapshot(self._leader.store) as db:
            paths = [path for path in processed_log.set_aside(db) if path.startswith(tuple(f + os.sep for f in unread))]
        for path in paths:
            with self._leader.db.transaction() as db:
                processed_log.clear_failures(db, path)


def _token(transcript: Transcript) -> str:
    return str(tuple(transcript.seen))


def _record_failure(db: Connection, path: str, position: int, cause: str) -> None:
    """Count a failure against one line if it can be traced to one, so that the rest of the file is still read."""
    if position == NO_POSITION:
        processed_log.count_failure(db, path, cause)
    else:
        processed_log.count_line_failure(db, path, position)


def report_lines(db: Connection, path: str) -> None:
    """Report the lines of a file that are set aside, or withdraw the report if there are none."""
    problem = None
    if positions := processed_log.lines_set_aside(db, path):
        lines = f"the line at byte {min(positions):,}" if len(positions) == 1 else f"{len(positions):,} lines"
        shown = os.fsencode(path).decode(errors="backslashreplace")
        cause = f"part of {shown} is set aside, because reading it kept failing: {lines}"
        problem = Problem(cause, "`local-recall index` tries it again")
    problems.report(db, f"transcript line {derived_id(path)}", problem)
