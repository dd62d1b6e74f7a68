"""The brief for a session that starts. It reads the database alone, so it loads neither the index nor a model."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

from indexer.claude_memory.tables import seqs_with_tracked_text
from indexer.transcripts.excerpts import READING_COMMAND
from logs import clock, origins
from logs.db import memory_log, session_log, topics
from logs.db.session_log import Session
from logs.inbox.pending import Pending
from logs.memory import Memory
from logs.view import ReadView
from recall.hooks.render import attribution, clipped, day, short_id, size_of, text_of
from recall.service.lost import lost_notes

_NOTES, _SESSIONS, _LOST, _TURNS, _FILES = 40, 5, 3, 150, 5
_NOTE_BYTES, _OUTCOME_BYTES, _PROMPT_BYTES, _COMMAND_BYTES = 320, 220, 260, 130
_MORE = "- (more not shown)"


class Entry(NamedTuple):
    line: str
    keys: tuple[str, ...] = ()
    """What the ledger notes as given: the note or session, and any turn that the line quotes whole."""


@dataclass
class Section:
    heading: str
    entries: list[Entry]
    """The most important first."""
    is_story: bool = False
    """Shown in order of time, though chosen as the first and then the latest."""
    shown: list[Entry] = field(default_factory=list)

    def size(self) -> int:
        return sum(map(size_of, self.lines()))

    def lines(self) -> list[str]:
        lines = [entry.line for entry in self.shown]
        more = [_MORE] * (len(self.shown) < len(self.entries))
        body = [*lines[:1], *more, *reversed(lines[1:])] if self.is_story else [*lines, *more]
        return [self.heading, *body] if lines else []


def fill(sections: list[Section], room: int) -> None:
    """The smallest section grows next, so each gets an equal share and none wastes what another could use."""
    sizes = [0] * len(sections)
    growing = [number for number, section in enumerate(sections) if section.entries]
    while growing:
        number = min(growing, key=sizes.__getitem__)
        section = sections[number]
        section.shown.append(section.entries[len(section.shown)])
        if is_over := sum(sizes) - sizes[number] + section.size() > room:
            section.shown.pop()
        sizes[number] = section.size()
        if is_over or len(section.shown) == len(section.entries):
            growing.remove(number)


class Brief:
    def __init__(self, db: Connection, pending: Pending, project: str, session_id: str) -> None:
        self._db, self._pending, self._project, self._session_id = db, pending, project, session_id
        self._hidden = pending.hidden(db)
        self._hidden_seqs = memory_log.seqs_of(db, self._hidden)

    def notes(self) -> Section:
        current_here = "kind = 'note' AND state = 'current' AND project = ?1"
        clause = (
            # A repository could date its notes in the future, to keep the user's own out of the brief.
            f"WHERE {current_here} AND (occurred_at <= ?2 OR origin != '{origins.REPOSITORY}') "
            # A graph is for looking things up in, and what a memory file holds is in the context already.
            f"AND origin NOT IN (SELECT value FROM json_each(?3)) AND seq NOT IN (SELECT value FROM json_each(?4)) "
            "ORDER BY occurred_at DESC"
        )
        tracked = json.dumps(list(seqs_with_tracked_text(self._db, self._project)))
        stored = memory_log.stored(
            self._db, clause, self._project, clock.now(), json.dumps(origins.NOT_IN_BRIEF), tracked
        )
        queued = [note for note in self._pending.notes(self._db) if note.project == self._project]
        unlisted = self._pending.unlisted(self._db)
        current = islice((note for note in stored if note.id not in unlisted), _NOTES)
        notes = [topics.as_shown(self._db, n, self._hidden, _NOTE_BYTES) for n in (*queued[::-1][:_NOTES], *current)]
        distinct = {note.content: note for note in reversed(notes)}
        entries = [_of_note(note) for note in notes if distinct[note.content] is note]
        return Section("Notes on this project, newest first (episodic_search finds more):", entries)

    def lost(self) -> Section:
        notes = lost_notes(ReadView(self._db, self._pending), self._project)
        heading = (
            f"Entries that MEMORY.md lost when a session overwrote it: {len(notes)}. "
            "Tell the user that `local-recall lost` lists them, and `local-recall lost --restore` puts them back."
        )
        return Section(heading, [_of_note(note) for note in notes[:_LOST]])

    def last_sessions(self) -> Section:
        recent = filter(self._is_shown, session_log.recent(self._db, self._project, 30))
        entries = [self._outline(session) for session in islice(recent, _SESSIONS)]
        return Section("Latest sessions (session_read opens one):", entries)

    def before_compaction(self) -> list[Section]:
        asked = [_of_turn(turn, turn.content, _PROMPT_BYTES) for turn in self._latest_turns("prompt")]
        ran = [
            _of_turn(turn, turn.content.partition("\n")[0], _COMMAND_BYTES)
            for turn in self._latest_turns("action")
            if turn.content.startswith("$ ") and (turn.failed or not READING_COMMAND.match(turn.content, 2))
        ]
        session = session_log.get(self._db, self._session_id)
        files = session and not self._is_being_forgotten(session.id) and self._files(session, 3 * _FILES)
        return [
            Section("Before the compaction, the user asked in this session:", _as_story(asked), is_story=True),
            Section("Before the compaction, the assistant ran:", _as_story(ran), is_story=True),
            Section("Before the compaction, the assistant changed:", [Entry(f"- {files}")] if files else []),
        ]

    def _latest_turns(self, kind: str) -> Iterator[Memory]:
        """The first one and the latest, in order."""
        rows = self._db.execute(
            "SELECT min(seq) FROM turns t CROSS JOIN memories USING (seq) WHERE t.session_id = ? AND t.thread = '' "
            # A long prompt is several turns at one position, of which the first is wanted.
            "AND kind = ? GROUP BY position, iif(kind = 'prompt', 0, seq) ORDER BY position",
            (self._session_id, kind),
        )
        seqs = [seq for (seq,) in rows if seq not in self._hidden_seqs]
        del seqs[1:-_TURNS]
        return map(memory_log.by_seq(self._db, seqs).__getitem__, seqs)

    def _is_shown(self, session: Session) -> bool:
        if session.id == self._session_id or self._is_being_forgotten(session.id):
            return False
        return any(session_log.edge_turn(self._db, session.id, kind) for kind in ("prompt", "reply"))

    def _is_being_forgotten(self, session_id: str) -> bool:
        """Its title and files may repeat what is about to be erased."""
        seqs = self._hidden_seqs
        return bool(seqs) and not seqs.isdisjoint(session_log.turn_order(self._db, session_id))

    def _outline(self, session: Session) -> Entry:
        facts = (day(session.ended_at), session.client, session.branch, f"session {short_id(session.id)}")
        line = f"- [{', '.join(clipped(fact, 60) for fact in facts if fact)}] {clipped(session.title, 100)}"
        if outcome := session_log.edge_turn(self._db, session.id, "reply", last=True):
            line += f" | The assistant ended: {clipped(outcome.content, _OUTCOME_BYTES)}"
        if files := self._files(session, _FILES):
            line += f" | Changed: {files}"
        quoted = _quoted_whole(line, session_log.edge_turn(self._db, session.id, "prompt"), outcome)
        return Entry(line, (f"session:{session.id}", *quoted))

    def _files(self, session: Session, most: int) -> str:
        paths = session_log.files(self._db, session.id, changed=True)
        inside = [path.removeprefix(session.cwd + os.sep).removeprefix(session.project + os.sep) for path in paths]
        names = [clipped(path, 70) for path in sorted(inside, key=os.path.isabs)[:most]]
        return ", ".join(names) + (f" and {len(paths) - most} more" if len(paths) > most else "")


def _of_note(note: Memory) -> Entry:
    return Entry(f"{attribution(note)} {clipped(text_of(note), _NOTE_BYTES)}", (note.id,))


def _of_turn(turn: Memory, text: str, size: int) -> Entry:
    line = f"- [{day(turn.occurred_at)}{', failed' * turn.failed}] {clipped(text, size)}"
    return Entry(line, _quoted_whole(line, turn))


def _quoted_whole(line: str, *turns: Memory | None) -> tuple[str, ...]:
    return tuple(turn.id for turn in turns if turn and clipped(turn.content, 2 * len(line.encode())) in line)


def _as_story(entries: list[Entry]) -> list[Entry]:
    """How it began, then the latest first, each once."""
    return list({entry.line: entry for entry in entries[:1] + entries[:0:-1]}.values())
