"""The work that is waiting: stretches of finished sessions, each small enough for one call."""

import json
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cache
from sqlite3 import Connection

from indexer.consolidation.planning import free_notes, undone_merges
from indexer.distillation import prompt
from indexer.index.analysis import terms
from logs import clock
from logs.db import memory_log
from logs.memory import Memory
from logs.privacy.policy import Policy

MOST_FAILURES = 3

_STRETCH_CHARS = 24_000
_NOTES_SHOWN, _NOTE_CHARS, _NOTES_CONSIDERED = 8, 1200, 2000

_WAITING_TURNS = (
    "turns t CROSS JOIN memories m ON m.seq = t.seq LEFT JOIN distilled_turns d ON d.seq = t.seq "
    "WHERE t.session_id = {session} AND t.thread = '' "
    f"AND (d.seq IS NULL OR NOT d.done AND d.failures < {MOST_FAILURES}) "
    "AND (m.kind IN ('prompt', 'reply') OR m.kind = 'action' AND m.failed)"
)
# Sessions that the model has failed on go last, so that none can hold up the rest.
_SESSIONS = (
    "SELECT id, project, cwd FROM (SELECT *, (SELECT coalesce(max(d.failures), 0) FROM "
    f"{_WAITING_TURNS.format(session='s.id')} GROUP BY NULL) AS failures FROM sessions s "
    "WHERE (?1 IS NULL OR project = ?1) AND iif(?2 IS NULL, ended_at <= ?3, id = ?2)) "
    "WHERE failures IS NOT NULL ORDER BY failures, ended_at DESC, id"
)


@dataclass
class Stretch:
    session_id: str
    project: str
    messages: list[Memory]
    notes: list[Memory]
    """The existing notes that the model is shown, and so may supersede or combine."""
    undone: dict[str, set[str]]
    """For each of those notes, the merges of it that were undone."""
    text: str

    @property
    def tokens(self) -> int:
        """An estimate of the input."""
        return prompt.estimated_tokens(self.text)


def waiting(
    db: Connection, policy: Policy, hidden: Container[str], project: str | None, session: str | None
) -> Iterator[Stretch]:
    """The newest sessions first. A session that is named need not be finished."""
    quiet_since = clock.shifted(clock.now(), -60 * min(policy.settings.distill.idle_minutes, 1e8))
    shelf_of = cache(lambda name: _shelf(db, name, hidden))
    clause = f"WHERE seq {memory_log.AMONG}"
    in_order = f"SELECT t.seq FROM {_WAITING_TURNS.format(session='?')} ORDER BY t.position, t.seq"
    taken: set[int] = set()
    for session_id, its_project, cwd in db.execute(_SESSIONS, (project, session, quiet_since)).fetchall():
        if not policy.records(its_project) or policy.place(cwd, cwd)[1] or _is_our_own(db, session_id):
            continue
        seqs = [seq for (seq,) in db.execute(in_order, (session_id,)) if seq not in taken]
        taken.update(seqs)
        by_seq = {turn.seq: turn for turn in memory_log.stored(db, clause, json.dumps(seqs))}
        for messages in _cut([by_seq[seq] for seq in seqs if by_seq[seq].id not in hidden]):
            # A session can move to another project, and a note belongs where its messages were said.
            if (said_in := messages[0].project) == its_project or policy.records(said_in):
                notes = shelf_of(said_in)(messages)
                undone = {note.id: undone_merges(db, note) for note in notes}
                text = prompt.written(messages, notes, policy.redactor)
                yield Stretch(session_id, said_in, messages, notes, undone, text)


def _is_our_own(db: Connection, session_id: str) -> bool:
    """A wrapper around the client, or an endpoint that is itself an agent, may keep a transcript of our call."""
    query = (
        "SELECT 1 FROM turns t CROSS JOIN memories m ON m.seq = t.seq "
        "WHERE t.session_id = ? AND m.kind = 'prompt' AND instr(m.content, ?)"
    )
    return db.execute(query, (session_id, prompt.OPENING)).fetchone() is not None


def _cut(messages: list[Memory]) -> Iterator[list[Memory]]:
    piece: list[Memory] = []
    size = 0
    for message in messages:
        cost = len(message.content) + prompt.CHARS_AROUND_MESSAGE
        if piece and (size + cost > _STRETCH_CHARS or message.project != piece[0].project):
            yield piece
            piece, size = [], 0
        piece.append(message)
        size += cost
    if piece:
        yield piece


def _shelf(db: Connection, project: str, hidden: Container[str]) -> Callable[[list[Memory]], list[Memory]]:
    """Gives a function that picks the project's notes that bear most on some messages."""
    clause = (
        "WHERE kind = 'note' AND state = 'current' AND project = ? AND length(content) <= ? "
        "ORDER BY occurred_at DESC LIMIT ?"
    )
    stored = memory_log.stored(db, clause, project, _NOTE_CHARS, _NOTES_CONSIDERED)
    notes = free_notes(db, project, (note for note in stored if note.id not in hidden))
    words = [set(terms(f"{note.subject} {note.content}")) for note in notes]
    having: dict[str, list[int]] = {}
    for number, its_words in enumerate(words):
        for word in its_words:
            having.setdefault(word, []).append(number)

    def related(messages: list[Memory]) -> list[Memory]:
        scores: dict[int, float] = {}
        for word in sorted({word for message in messages for word in terms(message.content)} & having.keys()):
            for number in having[word]:
                scores[number] = scores.get(number, 0) + 1 / len(having[word]) / len(words[number]) ** 0.5
        return [notes[number] for number in sorted(scores, key=lambda n: -scores[n])[:_NOTES_SHOWN]]

    return related
