"""Finds the merges to make. Each note is compared with a bounded number of others, so the cost is linear."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from sqlite3 import Connection
from typing import NamedTuple

from indexer.consolidation import tables
from indexer.consolidation.duplicates import are_duplicates
from indexer.consolidation.mergeable import notes_to_consolidate, originals_of
from indexer.consolidation.merged_text import merged_note
from indexer.consolidation.sentences import ParsedNote
from logs.db import memory_log, project_folders
from logs.memory import Memory
from logs.view import ReadView

_RAREST_WORDS = 12
_MAX_GROUPS_PER_WORD = 40
_MAX_GROUPS_COMPARED = 8
_MAX_TEXTS_PER_MERGE = 8


class MergeCandidate(NamedTuple):
    """A current note that may be merged."""

    note: Memory
    originals: list[Memory]
    undone_merges: set[str]


@dataclass
class PlannedMerge:
    note: Memory
    originals: list[Memory]
    replaces: list[str]
    """The ids of the current notes that it supersedes, which may include earlier merges."""


@dataclass(eq=False)
class _DuplicateGroup:
    current_ids: list[str]
    originals: list[Memory]
    texts: dict[tuple[object, ...], ParsedNote]
    """The different texts among the originals, by `_text_key`."""
    undone_merges: set[str]

    @property
    def first_text(self) -> ParsedNote:
        return next(iter(self.texts.values()))

    def can_absorb(self, other: "_DuplicateGroup") -> bool:
        """Tell whether every pair of notes agrees. Otherwise a chain of small differences could join two rivals."""
        new_texts = [text for key, text in other.texts.items() if key not in self.texts]
        if self.undone_merges & other.undone_merges or len(self.texts) + len(new_texts) > _MAX_TEXTS_PER_MERGE:
            return False
        return all(are_duplicates(known, text) for text in new_texts for known in self.texts.values())

    def absorb(self, other: "_DuplicateGroup") -> None:
        self.current_ids += other.current_ids
        self.originals += other.originals
        self.texts |= other.texts
        self.undone_merges |= other.undone_merges


def plan(open_view: Callable[[], AbstractContextManager[ReadView]], project: str | None) -> list[PlannedMerge]:
    """Return the merges to make in a project, or in all projects for None."""
    # An open snapshot keeps forgotten text on disk, so none is open while notes are compared.
    with open_view() as view:
        queued_in = {note.project for note in view.queued.notes}
        projects = memory_log.projects_with_notes(view.db) | queued_in
        if project:
            projects = {name for name in projects if project_folders.are_one_project(view.db, name, project)}
    merges = []
    for name in sorted(projects):
        with open_view() as view:
            # To the view, an empty name means all projects.
            notes = notes_to_consolidate(
                view.db, name, (note for note in view.current_notes(name) if note.project == name)
            )
            candidates = [candidate(view.db, note) for note in notes]
        merges += merges_among(candidates)
    with open_view() as view:
        return [merge for merge in merges if not memory_log.is_forgotten(view.db, merge.note.id)]


def candidate(db: Connection, note: Memory) -> MergeCandidate:
    originals = originals_of(db, note)
    undone_merges = {key for original in originals for key in tables.undone_merges(db, original.id)}
    return MergeCandidate(note, originals, undone_merges)


def merges_among(candidates: Iterable[MergeCandidate]) -> list[PlannedMerge]:
    """Return the merges among the notes of one project. Only those with the same scope and numbers are compared."""
    buckets = defaultdict(list)
    for note, originals, undone_merges in sorted(candidates, key=lambda each: (each.note.occurred_at, each.note.id)):
        if originals:
            distinct = dict.fromkeys((original.subject, original.content) for original in originals)
            texts = [ParsedNote(subject, content) for subject, content in distinct]
            group = _DuplicateGroup(
                [note.id], originals, {_text_key(text, note): text for text in texts}, undone_merges
            )
            buckets[note.applies_to, texts[0].numbers].append(group)
    groups = (group for bucket in buckets.values() for group in _cluster(bucket))
    return [_merge_of(group) for group in groups if len(group.current_ids) > 1]


def _text_key(text: ParsedNote, note: Memory) -> tuple[object, ...]:
    """Return a key that is equal for notes that differ in nothing but case, spacing and punctuation."""
    return text.title.spellings, text.words or note.content, frozenset(text.names)


def _cluster(singles: list[_DuplicateGroup]) -> list[_DuplicateGroup]:
    """Put each note into an earlier group of its duplicates, found by its rarest words, or else start a group."""
    document_frequency = Counter(word for single in singles for word in single.first_text.content_words)
    postings: dict[object, deque[_DuplicateGroup]] = defaultdict(lambda: deque(maxlen=_MAX_GROUPS_PER_WORD))
    groups = []
    for single in singles:
        text = single.first_text
        shared_words = [word for word in text.content_words if document_frequency[word] > 1]
        shared_words.sort(key=lambda word: (document_frequency[word], word))
        votes = Counter(group for word in shared_words[:_RAREST_WORDS] for group in reversed(postings[word]))
        # However common their words, notes with the same text find each other.
        text_keys: list[object] = [*single.texts, text.words]
        for key in text_keys:
            votes.update(dict.fromkeys(postings[key], _RAREST_WORDS))
        target = next((group for group, _ in votes.most_common(_MAX_GROUPS_COMPARED) if group.can_absorb(single)), None)
        if target:
            target.absorb(single)
        else:
            target = single
            groups.append(single)
        for key in (*text_keys, *shared_words):
            if target not in postings[key]:
                postings[key].append(target)
    return groups


def _merge_of(group: _DuplicateGroup) -> PlannedMerge:
    note = merged_note(group.originals)
    earlier_merges = sorted(set(group.current_ids) - set(note.sources))
    note.parents += earlier_merges
    note.sources += earlier_merges
    return PlannedMerge(note, group.originals, group.current_ids)
