"""Says which notes may be merged, and which notes a merge stands for."""

from collections.abc import Iterable
from sqlite3 import Connection

from msgspec.structs import replace

from logs import origins
from logs.db import authors, memory_log, pins, shared_notes
from logs.db.hub import link
from logs.memory import Memory
from logs.teammates import is_merge


def mergeable_notes(db: Connection, project: str, notes: Iterable[Memory]) -> list[Memory]:
    """Return those of a project's notes that may be merged or superseded without anyone asking for that."""
    # A teammate's correction names the note in the shared folder, and would miss a merge made here.
    if shared_notes.is_sharing(db, project):
        return []
    rules = {line.in_force for line in pins.pinned_lines(db, [project])}
    own = (
        note for note in notes if not note.topic and note.id not in rules and origins.traits_of(note.origin).mergeable
    )
    return [note for note in own if note.state == "current" and not shared_notes.shared_name(db, project, note.id)]


def notes_to_consolidate(db: Connection, project: str, notes: Iterable[Memory]) -> list[Memory]:
    """Return the notes to compare. In a project that is shared on a hub, those are the team's, whoever wrote them."""
    if not link.share_of(db, project).is_on:
        return mergeable_notes(db, project, notes)
    # A merge is shared, and so must not repeat a private note.
    notes = [note for note in notes if authors.is_team_note(db, note)]
    # Nor may a teammate's text become the user's own note in the line of a rule.
    rules = {line.current for line in pins.pinned_lines(db, None)}
    as_own = (replace(note, origin=origins.SAVED) for note in notes if note.id not in rules)
    allowed = {note.id for note in mergeable_notes(db, project, as_own)}
    return [note for note in notes if note.id in allowed]


def superseded_sources(db: Connection, merge: Memory) -> list[Memory]:
    """Return those of a note's sources that it supersedes: its originals, and any earlier merges of them."""
    return [source for source in memory_log.by_ids(db, merge.sources) if source.superseded_by == merge.id]


def originals_of(db: Connection, note: Memory) -> list[Memory]:
    """Return the notes by which this one is compared with others: a merge's originals, or else the note itself.

    A note that a buffer or a model put together from other notes has none, and so is never merged.
    """
    if is_merge(note):
        return [source for source in superseded_sources(db, note) if not is_merge(source)]
    return [] if set(note.sources) & set(note.parents) else [note]
