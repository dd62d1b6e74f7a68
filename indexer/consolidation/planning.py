"""Finds the merges to make. Each note is compared with a bounded number of others, so the cost is linear."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Connection
from typing import NamedTuple

from indexer.consolidation.duplicates import are_duplicates
from indexer.consolidation.merged_text import merged
from indexer.consolidation.sentences import Wording
from indexer.sharing import tables
from logs import origins
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.inbox.pending import Pending
from logs.memory import Memory
from logs.store import Store

_RAREST_WORDS = 12
_GROUPS_PER_WORD = 40
_COMPARED = 8
_WORDINGS_PER_MERGE = 8


class Candidate(NamedTuple):
    note: Memory
    originals: list[Memory]
    undone: set[str]


@dataclass
class Merge:
    note: Memory
    originals: list[Memory]
    replaces: list[str]
    """The current notes that give way to it, which may include earlier merges."""


@dataclass(eq=False)
class _Group:
    current: list[str]
    originals: list[Memory]
    wordings: dict[tuple[object, ...], Wording]
    undone: set[str]

    def admits(self, other: "_Group") -> bool:
        """Every pair must agree, or a chain of small differences would join two notes that do not."""
        fresh = [wording for key, wording in other.wordings.items() if key not in self.wordings]
        if self.undone & other.undone or len(self.wordings) + len(fresh) > _WORDINGS_PER_MERGE:
            return False
        return all(are_duplicates(known, wording) for wording in fresh for known in self.wordings.values())

    def take(self, other: "_Group") -> None:
        self.current += other.current
        self.originals += other.originals
        self.wordings |= other.wordings
        self.undone |= other.undone


def free_notes(db: Connection, project: str, notes: Iterable[Memory]) -> list[Memory]:
    """Those of a project's notes that may be merged or superseded without anyone asking for that."""
    # A teammate's correction names the note in the shared folder, and would miss a merge made here.
    if tables.is_sharing(db, project):
        return []
    own = (note for note in notes if not note.topic and origins.traits_of(note.origin).mergeable)
    return [note for note in own if not tables.shared_name(db, project, note.id)]


def undone_merges(db: Connection, note: Memory) -> set[str]:
    return {key for (key,) in db.execute("SELECT merge_id FROM kept_apart WHERE note_id = ?", (note.id,))}


def absorbed_by(db: Connection, merge: Memory) -> list[Memory]:
    clause = f"WHERE id {memory_log.AMONG} AND superseded_by = ?"
    return list(memory_log.stored(db, clause, json.dumps(merge.sources), merge.id))


def plan(store: Store, project: str | None, pending: Pending) -> list[Merge]:
    # A reader keeps forgotten text from being swept, so no snapshot is open while notes are compared.
    with snapshot(store) as db:
        queued, hidden = pending.notes(db), pending.hidden(db)
        query = "SELECT DISTINCT project FROM memories WHERE kind = 'note' AND state = 'current'"
        projects = {project} if project else {name for (name,) in db.execute(query)} | {n.project for n in queued}
    merges = []
    for name in sorted(projects):
        with snapshot(store) as db:
            stored = memory_log.stored(db, "WHERE kind = 'note' AND state = 'current' AND project = ?", name)
            notes = {note.id: note for note in (*queued, *stored) if note.project == name and note.id not in hidden}
            candidates = [candidate(db, note) for note in free_notes(db, name, notes.values())]
        merges += merges_among(candidates)
    with snapshot(store) as db:
        return [merge for merge in merges if not memory_log.is_forgotten(db, merge.note.id)]


def candidate(db: Connection, note: Memory) -> Candidate:
    originals = originals_of(db, note)
    return Candidate(note, originals, {key for original in originals for key in undone_merges(db, original)})


def merges_among(candidates: Iterable[Candidate]) -> list[Merge]:
    """Only notes that agree in scope and in every number are compared at all."""
    peers = defaultdict(list)
    for note, originals, undone in sorted(candidates, key=lambda found: (found.note.occurred_at, found.note.id)):
        if originals:
            wordings = [Wording(*text) for text in dict.fromkeys((o.subject, o.content) for o in originals)]
            group = _Group([note.id], originals, {_text_of(w, note): w for w in wordings}, undone)
            peers[note.applies_to, wordings[0].numbers].append(group)
    return [_merge_of(group) for singles in peers.values() for group in _joined(singles) if len(group.current) > 1]


def _text_of(wording: Wording, note: Memory) -> tuple[object, ...]:
    """Equal for notes that differ in nothing but case, spacing and punctuation."""
    return wording.title.spellings, wording.words or note.content, frozenset(wording.names)


def originals_of(db: Connection, note: Memory) -> list[Memory]:
    """A merge is judged by the notes in it. What a buffer or a model put together is left as it is."""
    if note.origin == origins.MERGED:
        return [part for part in absorbed_by(db, note) if part.origin != origins.MERGED]
    return [] if set(note.sources) & set(note.parents) else [note]


def _joined(singles: list[_Group]) -> list[_Group]:
    frequency = Counter(word for single in singles for word in _first(single).substance)
    having: dict[object, deque[_Group]] = defaultdict(lambda: deque(maxlen=_GROUPS_PER_WORD))
    groups = []
    for single in singles:
        wording = _first(single)
        shared = sorted((word for word in wording.substance if frequency[word] > 1), key=lambda w: (frequency[w], w))
        # However common their words, notes with the same text find each other.
        same_text: list[object] = [*single.wordings, wording.words]
        votes = Counter(group for word in shared[:_RAREST_WORDS] for group in reversed(having[word]))
        for key in same_text:
            votes.update(dict.fromkeys(having[key], _RAREST_WORDS))
        home = next((group for group, _ in votes.most_common(_COMPARED) if group.admits(single)), None)
        if home:
            home.take(single)
        else:
            groups.append(home := single)
        for key in (*same_text, *shared):
            if home not in having[key]:
                having[key].append(home)
    return groups


def _first(group: _Group) -> Wording:
    return next(iter(group.wordings.values()))


def _merge_of(group: _Group) -> Merge:
    note = merged(group.originals)
    earlier_merges = sorted(set(group.current) - set(note.sources))
    note.parents += earlier_merges
    note.sources += earlier_merges
    return Merge(note, group.originals, group.current)
