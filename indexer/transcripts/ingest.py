"""Turns one slice of a transcript into redacted memories, and commits them with the slice's offset."""

import os
from collections import Counter
from collections.abc import Callable, Container, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from indexer.runtime.crash_marker import NO_POSITION
from indexer.transcripts import abandoning, unknown_kinds
from indexer.transcripts.drafts import Draft, Drafter
from indexer.transcripts.events import (
    EMPTY,
    Abandoned,
    Acted,
    Edited,
    FileCall,
    Located,
    Looked,
    Ran,
    Said,
    SavedNote,
    Skipped,
    Titled,
    Where,
)
from indexer.transcripts.placing import Clones, Placements, Placer
from indexer.transcripts.source import (
    BAD_JSON,
    BAD_SHAPE,
    NOT_UNDERSTOOD,
    Transcript,
    TranscriptReader,
    UnreadableTranscript,
)
from indexer.transcripts.sources import SOURCES
from indexer.transcripts.storing import TurnWriter
from logs.db import abandoned, processed_log, session_log, tombstones
from logs.db.processed_log import UNFINISHED, FileState, Progress
from logs.memory import subject_of
from logs.privacy.policy import Policy

SLICE_BYTES = 2 << 20
_WAS_LEFT_OUT = "was left out"

FileObserver = Callable[[Connection, FileCall, str], None]
"""Called with each file call and its project, in the transaction that commits the call's slice."""


_Other = tuple[int, Abandoned | Looked | Titled | SavedNote | FileCall, str]


class Reading(NamedTuple):
    """What `TranscriptSlice.read` found, in a form that can pass to another process."""

    progress: Progress
    drafts: list[Draft]
    others: list[_Other]
    placements: Placements
    session_id: str
    at_end: bool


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
        self._placer = Placer(policy, clones or Clones(policy.store))
        self.bytes_read = 0
        self.at_end = False
        self.is_waiting = False
        self._session_id = transcript.session_id
        self._progress, self._policy, self._redact = progress, policy, policy.redactor.text
        self.withheld_ids: Sequence[str] = ()
        """The memories that must never be stored, because they could give away what was forgotten."""
        self._drafter = Drafter(transcript, policy)
        self._pending: list[Draft] = []
        self._others: list[_Other] = []

    def read(self, before: FileState | None, source_version: int, set_aside: Container[int], size: int = 0) -> None:
        """Read one slice, or about `size` bytes, without the lines at the positions `set_aside`.

        `before` is the file as last read to its end, and `source_version` the source's version that read it.
        """
        source, progress = SOURCES[self.transcript.client], self._progress
        progress.rewound = max(progress.rewound, source.first_position(self.transcript))
        with source.open(self.transcript, progress) as reader:
            if reader.is_rewritten():
                progress.rewound += progress.offset
                self._start_over()
            elif source_version != source.version or (before and reader.is_changed_in_place(before)):
                self._start_over()
            start = progress.offset

            def begin_line(offset: int) -> bool:
                self._at_line(position := progress.rewound + offset)
                return position not in set_aside

            for offset, event in reader.events(size or SLICE_BYTES, begin_line):
                if isinstance(event, Skipped):
                    self._count(event)
                    continue
                try:
                    self._add_event(event, progress.rewound + offset, reader)
                except (TypeError, AttributeError, ValueError, OverflowError):
                    self._count(BAD_SHAPE)
            self.bytes_read, self.at_end, self.is_waiting = progress.offset - start, reader.at_end, reader.is_waiting
        if self.at_end and not self._pending and (not start or not progress.memories) and _is_all_damage(progress):
            raise UnreadableTranscript(self.transcript.path, NOT_UNDERSTOOD)

    def reading(self) -> Reading:
        placements = self._placer.placements
        return Reading(self._progress, self._pending, self._others, placements, self._session_id, self.at_end)

    def adopt(self, reading: Reading) -> bool:
        """Take a reading from the transcript's start in place of `read`, unless a project has since opted out or in."""
        if not self._placer.agrees_with(reading.placements):
            return False
        self._progress, self._pending, self._others, _, self._session_id, self.at_end = reading
        self.bytes_read = self._progress.offset
        return True

    def commit(self, db: Connection, observers: Sequence[FileObserver]) -> int:
        """Store the slice's memories, turns and new offset, and return how many memories were new."""
        if self._is_copy(db):
            copy = Progress(skipped={"read from another of the client's files": 1})
            processed_log.record(db, self.transcript.path, self.transcript.client, self.transcript.seen, copy)
            self.at_end, self.is_waiting = True, False
            return 0
        self._placer.record(db, [made.memories[0] for made in self._pending])
        tombstones.add_local(db, self.withheld_ids)
        writer = TurnWriter(db, self._at_line)
        writer.store(self._pending)
        self._progress.skipped = dict(Counter(self._progress.skipped) + writer.skipped)
        for position, event, project in self._others:
            self._at_line(position)
            self._commit_other(db, event, project, observers)
        has_marks = any(isinstance(event, Abandoned) for _, event, _ in self._others)
        if self._session_id and (has_marks or any(draft.memories[0].thread for draft in self._pending)):
            abandoned.mark_subagents(db, self._drafter.field(self._session_id))
        self._at_line(NO_POSITION)
        self._progress.memories += writer.added
        end = self._progress.rewound + self._progress.offset
        processed_log.clear_line_failures(db, self.transcript.path, end - self.bytes_read, end)
        self._record_progress(db)
        return writer.added

    def _is_copy(self, db: Connection) -> bool:
        path, client, session_id = self.transcript.path, self.transcript.client, self._drafter.field(self._session_id)
        return SOURCES[client].keeps_copies and processed_log.is_read_elsewhere(db, path, client, session_id)

    def _record_progress(self, db: Connection) -> None:
        path, client, seen = self.transcript.path, self.transcript.client, self.transcript.seen
        seen = seen if self.at_end else UNFINISHED._replace(extractor=seen.extractor)
        session_id = self._drafter.field(self._session_id) if self._session_id and self._progress.offset else None
        processed_log.record(db, path, client, seen, self._progress, session_id=session_id, is_waiting=self.is_waiting)
        # A forgotten session's file can turn up under a new name, as when it is archived.
        if session_id and session_log.is_withheld(db, session_id) and not session_log.has_turns(db, session_id):
            processed_log.conceal_paths(db, session_id)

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

    def _add_event(self, event: Located, position: int, reader: TranscriptReader) -> None:
        self._session_id = self._session_id or event.where.session_id
        if (project := self._project(event.where, reader)) is None:
            self._count(Skipped("project left out"))
        elif isinstance(event, Said) and event.text == "":
            self._count(EMPTY)
        elif isinstance(event, Said):
            own_position = position if event.offset is None else self._progress.rewound + event.offset
            self._add(self._drafter.message(event, project, own_position))
        elif isinstance(event, Ran | Edited | Acted):
            self._add(self._drafter.action(event, project, position))
            if event.refused:
                keys = [key for key in (event.key, event.shared_key) if key]
                self._add_mark(Abandoned(event.where, keys, kinds=("action",)), project, position)
        elif isinstance(event, Abandoned):
            self._add_mark(abandoning.in_stored_terms(event, self._progress.rewound), project, position)
        elif isinstance(event, Titled):
            self._others.append((position, event._replace(title=subject_of(self._redact(event.title), 200)), project))
        elif isinstance(event, Looked):
            self._others.append((position, event._replace(path=self._drafter.field(event.path)), project))
        elif isinstance(event, SavedNote):
            self._others.append((position, event._replace(key=self._drafter.field(event.key)), project))
        else:
            self._others.append((position, event, project))

    def _project(self, where: Where, reader: TranscriptReader) -> str | None:
        """Return the project that an event belongs to, or None if that project is not recorded."""
        if not where.cwd:
            return os.path.dirname(self.transcript.file) if not self._policy.settings.include else None
        project, left_out = self._placer.place(where.cwd, reader.labels)
        for folder in reader.other_folders:
            left_out = left_out or self._placer.place(folder, {})[1]
        # A worktree that was removed since the last reading no longer leads to the project that left it out.
        if not left_out and _WAS_LEFT_OUT in self._progress.state and not os.path.isdir(where.cwd):
            left_out = self._progress.state[_WAS_LEFT_OUT]
        if left_out and left_out not in self._progress.left_out:
            self._progress.left_out.append(left_out)
        return None if left_out else project

    def _add_mark(self, event: Abandoned, project: str, position: int) -> None:
        session_id, thread = self._drafter.field(event.where.session_id), self._drafter.field(event.where.thread)
        where = event.where._replace(session_id=session_id, thread=thread)
        self._others.append((position, event._replace(where=where), project))

    def _add(self, draft: Draft) -> None:
        if not draft.memories:
            self._count(EMPTY)
        elif draft.memories[0].occurred_at < self._policy.kept_since:
            self._count(Skipped("older than keep_days"))
        else:
            self._pending.append(draft)


def _is_all_damage(progress: Progress) -> bool:
    """Tell whether some lines were not JSON, and no line was skipped for a better reason."""
    return BAD_JSON.reason in progress.skipped and progress.skipped.keys() <= {BAD_JSON.reason, BAD_SHAPE.reason}
