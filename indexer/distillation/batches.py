"""Divides the turns that wait to be distilled into batches, each small enough for one model call."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

from indexer.consolidation.mergeable import mergeable_notes
from indexer.consolidation.tables import undone_merges
from indexer.distillation import prompt, tables
from indexer.index.analysis import terms
from logs import clock
from logs.memory import Memory
from logs.privacy.policy import Policy
from logs.project_map import ProjectMap
from logs.view import ReadView

_MAX_BATCH_CHARS = 24_000
_MAX_NOTES_SHOWN = 8
_MAX_NOTE_CHARS = 1200
_MAX_NOTES_CONSIDERED = 2000
# A longer wait would reach back past the earliest date that can be represented.
_MAX_IDLE_MINUTES = 1e8


@dataclass
class Batch:
    session_id: str
    project: str
    messages: list[Memory]
    notes: list[Memory]
    """The existing notes that the model is shown, and so may supersede or combine."""
    undone_merges: dict[str, set[str]]
    """For each of those notes, the merges of it that were undone."""
    text: str
    """What the model is sent."""

    @property
    def input_tokens(self) -> int:
        """An estimate of the tokens sent."""
        return prompt.estimated_tokens(self.text)

    @property
    def max_tokens(self) -> int:
        """An estimate of the call's cost if the answer is as long as it may be."""
        return self.input_tokens + prompt.MAX_ANSWER_TOKENS


def waiting(view: ReadView, policy: Policy, project: str | None, session: str | None) -> Iterator[Batch]:
    """Yield the batches to distill, those of the newest sessions first. A named session need not be finished."""
    ended_by = clock.shifted(clock.now(), -60 * min(policy.settings.distill.idle_minutes, _MAX_IDLE_MINUTES))
    note_index_of = cache(partial(_NoteIndex, view))
    # A fork shares turns with its original, and they are sent only once.
    taken: set[int] = set()
    folders = ProjectMap(view.db, is_recorded=policy.records).folders(project) if project else None
    for session_id, session_project, cwd in tables.waiting_sessions(view.db, folders, session, ended_by):
        if not policy.records(session_project) or policy.place(cwd, cwd)[1]:
            continue
        # A wrapper around the client, or an endpoint that is itself an agent, may keep a transcript of our own call.
        if tables.has_prompt_containing(view.db, session_id, prompt.OPENING):
            continue
        seqs = [seq for seq in tables.waiting_turns(view.db, session_id) if seq not in taken]
        taken.update(seqs)
        for messages in _split(_visible_in_order(view, seqs)):
            # A session can move to another project, and a note belongs where its messages were said.
            batch_project = messages[0].project
            if batch_project == session_project or policy.records(batch_project):
                notes = note_index_of(batch_project).related_to(messages)
                undone = {note.id: undone_merges(view.db, note.id) for note in notes}
                text = prompt.user_message(messages, notes, policy.redactor)
                yield Batch(session_id, batch_project, messages, notes, undone, text)


def _visible_in_order(view: ReadView, seqs: list[int]) -> list[Memory]:
    visible = view.by_seq(seqs)
    return [visible[seq] for seq in seqs if seq in visible]


def _split(messages: list[Memory]) -> Iterator[list[Memory]]:
    """Yield runs of consecutive messages that are of one project and fit in a batch."""
    run: list[Memory] = []
    run_chars = 0
    for message in messages:
        chars = len(message.content) + prompt.CHARS_AROUND_MESSAGE
        if run and (run_chars + chars > _MAX_BATCH_CHARS or message.project != run[0].project):
            yield run
            run, run_chars = [], 0
        run.append(message)
        run_chars += chars
    if run:
        yield run


class _NoteIndex:
    """An inverted index of the notes of one project that a model may be shown."""

    def __init__(self, view: ReadView, project: str) -> None:
        seqs = tables.newest_short_notes(view.db, project, _MAX_NOTE_CHARS, _MAX_NOTES_CONSIDERED)
        self._notes = mergeable_notes(view.db, project, _visible_in_order(view, seqs))
        self._lengths: list[int] = []
        self._postings: dict[str, list[int]] = {}
        for index, note in enumerate(self._notes):
            words = set(terms(f"{note.subject} {note.content}"))
            self._lengths.append(len(words))
            for word in words:
                self._postings.setdefault(word, []).append(index)

    def related_to(self, messages: list[Memory]) -> list[Memory]:
        """Return the notes that share the most, and the rarest, words with these messages, for their length."""
        scores: dict[int, float] = defaultdict(float)
        for word in sorted({word for message in messages for word in terms(message.content)} & self._postings.keys()):
            document_frequency = len(self._postings[word])
            for index in self._postings[word]:
                scores[index] += 1 / document_frequency / self._lengths[index] ** 0.5
        return [self._notes[index] for index in sorted(scores, key=lambda index: -scores[index])[:_MAX_NOTES_SHOWN]]
