"""Turns one slice of a transcript into redacted memories, and commits them with the slice's offset."""

import os
import re
from collections.abc import Callable, Container, Iterator, Sequence
from datetime import datetime
from sqlite3 import Connection
from typing import NamedTuple

from indexer.runtime.crash_marker import NO_POSITION
from indexer.transcripts import abandoning, chunks, excerpts, unknown_kinds
from indexer.transcripts.events import (
    EMPTY,
    Abandoned,
    Edited,
    Event,
    FileCall,
    Looked,
    Ran,
    Said,
    SavedNote,
    Skipped,
    Titled,
    Where,
)
from indexer.transcripts.placing import Clones, Placer
from indexer.transcripts.source import BAD_SHAPE, Transcript
from indexer.transcripts.sources import SOURCES
from logs import clock, limits
from logs.db import memory_log, processed_log, session_log
from logs.db.processed_log import UNFINISHED, FileState, Progress
from logs.memory import Kind, Memory, derived_id, numbered_ids, subject_of
from logs.privacy.policy import Policy

SLICE_BYTES = 2 << 20
_WAS_LEFT_OUT = "was left out"
_STORED_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")

FileObserver = Callable[[Connection, FileCall, str], None]
"""Called with each file call and its project, in the transaction that commits the call's slice."""


class _EventMemories(NamedTuple):
    """The memories that one event makes: an action, or the chunks of a message."""

    position: int
    cwd: str
    memories: list[Memory]
    chunk_id: Callable[[int], str] | None
    """For a message, gives the id for a chunk's number."""


class TranscriptSlice:
    """Up to `SLICE_BYTES` of one transcript, which `read` turns into memories and `commit` stores."""

    def __init__(
        self,
        transcript: Transcript,
        progress: Progress,
        policy: Policy,
        at_line: Callable[[int], None],
        clones: Clones | None = None,
    ) -> None:
        """`at_line` is called with each line's position before any work on it, so that a failure can be traced."""
        self.transcript = transcript
        self._at_line = at_line
        self._labels: dict[str, str] = {}
        self._placer = Placer(policy, clones or Clones(policy.store))
        self.bytes_read = 0
        self.at_end = False
        self.is_waiting = False
        self._session_id = transcript.session_id
        self._progress, self._policy, self._redact = progress, policy, policy.redactor.text
        self._pending: list[_EventMemories] = []
        self._others: list[tuple[int, Abandoned | Looked | Titled | SavedNote | FileCall, str]] = []

    def read(self, before: FileState | None, source_version: int, set_aside: Container[int]) -> None:
        """Read one slice, without the lines at the positions `set_aside`.

        `before` is the file as last read to its end, and `source_version` the source's version that read it.
        """
        source, progress = SOURCES[self.transcript.client], self._progress
        with source.open(self.transcript, progress) as reader:
            if reader.is_rewritten():
                progress.rewound += progress.offset
                self._start_over()
            elif source_version != source.version or (before and reader.is_changed_in_place(before)):
                self._start_over()
            start, self._labels = progress.offset, reader.labels

            def begin_line(offset: int) -> bool:
                self._at_line(progress.rewound + offset)
                return progress.rewound + offset not in set_aside

            for offset, event in reader.events(SLICE_BYTES, begin_line):
                try:
                    self._add_event(event, progress.rewound + offset)
                except (TypeError, AttributeError, ValueError, OverflowError):
                    self._count(BAD_SHAPE)
            self.bytes_read, self.at_end, self.is_waiting = progress.offset - start, reader.at_end, reader.is_waiting

    def commit(self, db: Connection, observers: Sequence[FileObserver]) -> int:
        """Store the slice's memories, turns and new offset, and return how many memories were new."""
        if self._is_copy(db):
            copy = Progress(skipped={"read from another of the client's files": 1})
            processed_log.record(db, self.transcript.path, self.transcript.client, self.transcript.seen, copy)
            self.at_end, self.is_waiting = True, False
            return 0
        self._placer.record(db, [made.memories[0] for made in self._pending])
        added = 0
        spans: dict[str | None, tuple[Memory, Memory, str]] = {}
        for position, memory, cwd in self._turns(db):
            is_new = memory_log.append(db, memory)
            if is_new:
                added += 1
            if not session_log.add_turn(db, memory, position):
                self._count(Skipped("forgotten"))
                # A fork repeats the title that was written from it.
                session_log.withhold_title(db, memory.session_id or "")
                continue
            if not is_new:
                self._count(Skipped("already stored"))
            for path in memory.files:
                session_log.add_file(db, memory.session_id or "", path, changed=True)
            first, last, first_cwd = spans.get(memory.session_id, (memory, memory, cwd))
            spans[memory.session_id] = (
                first,
                memory if memory.occurred_at >= last.occurred_at else last,
                first_cwd,
            )
        for span in spans.values():
            session_log.extend(db, *span)
        for position, event, project in self._others:
            self._at_line(position)
            self._commit_other(db, event, project, observers)
        self._at_line(NO_POSITION)
        self._progress.memories += added
        end = self._progress.rewound + self._progress.offset
        processed_log.clear_line_failures(db, self.transcript.path, end - self.bytes_read, end)
        self._record_progress(db)
        return added

    def _is_copy(self, db: Connection) -> bool:
        path, client, session_id = self.transcript.path, self.transcript.client, self._redacted_field(self._session_id)
        return SOURCES[client].keeps_copies and processed_log.is_read_elsewhere(db, path, client, session_id)

    def _record_progress(self, db: Connection) -> None:
        path, client, seen = self.transcript.path, self.transcript.client, self.transcript.seen
        seen = seen if self.at_end else UNFINISHED._replace(extractor=seen.extractor)
        session_id = self._redacted_field(self._session_id) if self._session_id and self._progress.offset else None
        processed_log.record(db, path, client, seen, self._progress, session_id=session_id, is_waiting=self.is_waiting)
        # A forgotten session's file can turn up under a new name, as when it is archived.
        if session_id and session_log.is_withheld(db, session_id) and not session_log.has_turns(db, session_id):
            processed_log.conceal_paths(db, session_id)

    def _turns(self, db: Connection) -> Iterator[tuple[int, Memory, str]]:
        for position, cwd, memories, chunk_id in self._pending:
            self._at_line(position)
            for memory in chunks.reconcile(db, memories, chunk_id) if chunk_id else memories:
                yield position, memory, cwd

    def _commit_other(
        self,
        db: Connection,
        event: Abandoned | Looked | Titled | SavedNote | FileCall,
        project: str,
        observers: Sequence[FileObserver],
    ) -> None:
        session_id, client = self._redact(event.where.session_id), self.transcript.client
        if isinstance(event, SavedNote):
            session_log.credit_save(db, event.key, session_id, client)
        elif isinstance(event, Abandoned):
            abandoning.mark(db, client, event)
        elif isinstance(event, FileCall):
            for observer in observers:
                observer(db, event, project)
        elif not session_log.has_turns(db, session_id):
            self._count(Skipped("of a session that is not kept"))
        elif isinstance(event, Titled):
            rank = session_log.CHOSEN_TITLE if event.chosen_by_user else session_log.GENERATED_TITLE
            session_log.set_title(db, session_id, client, event.title, rank)
        elif not session_log.is_withheld(db, session_id):
            session_log.add_file(db, session_id, event.path, changed=False)

    def _start_over(self) -> None:
        """Read the file again from its start. Ids are derived from the lines, so nothing is stored twice."""
        progress = self._progress
        progress.offset, progress.state, progress.skipped = 0, {}, {}
        progress.unknown = {}
        progress.left_out = [folder for folder in progress.left_out if not self._policy.records(folder)]
        if progress.left_out:
            progress.state[_WAS_LEFT_OUT] = progress.left_out[0]

    def _count(self, skipped: Skipped) -> None:
        self._progress.skipped[skipped.reason] = self._progress.skipped.get(skipped.reason, 0) + 1
        if skipped.kind:
            unknown_kinds.count(self._progress.unknown, skipped, self._policy.label)

    def _add_event(self, event: Event, position: int) -> None:
        if isinstance(event, Skipped):
            self._count(event)
            return
        self._session_id = self._session_id or event.where.session_id
        if (project := self._project(event.where)) is None:
            self._count(Skipped("project left out"))
        elif isinstance(event, Said):
            self._add_message(event, project, position)
        elif isinstance(event, Ran):
            text = excerpts.of_command(event, self._policy.redactor)
            self._add_action(event, project, position, text).failed = event.failed
        elif isinstance(event, Edited):
            text, files = excerpts.of_edit(event, self._policy.redactor), [self._redacted_field(event.path)]
            self._add_action(event, project, position, text).files = [] if event.refused else files
        elif isinstance(event, Abandoned):
            self._add_mark(abandoning.in_stored_terms(event, self._progress.rewound), project, position)
        elif isinstance(event, Titled):
            self._others.append((position, event._replace(title=subject_of(self._redact(event.title), 200)), project))
        elif isinstance(event, Looked):
            self._others.append((position, event._replace(path=self._redacted_field(event.path)), project))
        elif isinstance(event, SavedNote):
            self._others.append((position, event._replace(key=self._redacted_field(event.key)), project))
        else:
            self._others.append((position, event, project))

    def _project(self, where: Where) -> str | None:
        """Return the project that an event belongs to, or None if that project is not recorded."""
        if not where.cwd:
            return os.path.dirname(self.transcript.file) if not self._policy.settings.include else None
        project, left_out = self._placer.place(where.cwd, self._labels)
        # A worktree that was removed since the last reading no longer leads to the project that left it out.
        if not left_out and _WAS_LEFT_OUT in self._progress.state and not os.path.isdir(where.cwd):
            left_out = self._progress.state[_WAS_LEFT_OUT]
        if left_out and left_out not in self._progress.left_out:
            self._progress.left_out.append(left_out)
        return None if left_out else project

    def _add_message(self, said: Said, project: str, position: int) -> None:
        chunk_id = numbered_ids(self.transcript.client, said.kind, said.key)
        pieces = chunks.split(self._redact(said.text))
        memories = [self._memory(chunk_id(n), said.kind, piece, said.where, project) for n, piece in enumerate(pieces)]
        if len(memories) > 1:
            for number, memory in enumerate(memories):
                memory.details = {"chunk": number, "chunks": len(memories)}
        self._add(_EventMemories(position, self._redacted_field(said.where.cwd), memories, chunk_id))

    def _add_action(self, event: Ran | Edited, project: str, position: int, text: str) -> Memory:
        memory_id = derived_id(self.transcript.client, "action", event.key)
        memory = self._memory(memory_id, "action", text, event.where, project)
        self._add(_EventMemories(position, self._redacted_field(event.where.cwd), [memory], None))
        if event.refused:
            self._add_mark(Abandoned(event.where, [event.key]), project, position)
        return memory

    def _add_mark(self, event: Abandoned, project: str, position: int) -> None:
        session_id, thread = self._redacted_field(event.where.session_id), self._redacted_field(event.where.thread)
        where = event.where._replace(session_id=session_id, thread=thread)
        self._others.append((position, event._replace(where=where), project))

    def _add(self, made: _EventMemories) -> None:
        if not made.memories:
            self._count(EMPTY)
        elif made.memories[0].occurred_at < self._policy.kept_since:
            self._count(Skipped("older than keep_days"))
        else:
            self._pending.append(made)

    def _memory(self, memory_id: str, kind: Kind, content: str, where: Where, project: str) -> Memory:
        return Memory(
            id=memory_id,
            kind=kind,
            subject=subject_of(content),
            content=content,
            occurred_at=self._timestamp(where.timestamp),
            project=project,
            client=self.transcript.client,
            session_id=self._redacted_field(where.session_id),
            thread=self._redacted_field(where.thread),
            branch=where.branch and self._redacted_field(where.branch),
        )

    def _redacted_field(self, text: str) -> str:
        return self._policy.label(text)[: limits.LABEL_CHARS]

    def _timestamp(self, timestamp: str) -> str:
        try:
            moment = datetime.fromisoformat(timestamp)
            return timestamp if _STORED_TIMESTAMP.fullmatch(timestamp) else clock.written(moment)
        except (ValueError, OverflowError):
            return clock.written(datetime.fromtimestamp(self.transcript.seen.mtime_ns / 1e9).astimezone())
