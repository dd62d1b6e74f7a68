"""Merges notes that say the same, and undoes merges."""

from collections.abc import Sequence

from msgspec import Struct

from indexer.consolidation.mergeable import originals_of
from indexer.consolidation.requests import Consolidate, UndoMerges
from logs.memory import Memory
from recall.service import leader_client
from recall.service.caller import Caller


class MergeSource(Struct):
    id: str
    subject: str
    content: str


class MergedNote(Struct):
    id: str
    project: str
    subject: str
    content: str
    sources: list[MergeSource]
    """The original notes that it replaces."""


class Consolidation(Struct):
    dry_run: bool
    merges: list[MergedNote]


class UndoneMerges(Struct):
    undone: list[str]
    """The full ids of the merges."""
    restored: list[str]
    """The ids of the notes that are current again."""


def plan_consolidation(caller: Caller, project: str | None) -> Consolidation:
    """Return the merges that `consolidate_notes` would make, and change nothing."""
    # Comparing notes loads Whoosh's stemmer, which the other functions here leave to the leader.
    from indexer.consolidation.planning import plan

    merges = [_merged_note(merge.note, merge.originals) for merge in plan(caller.view, project)]
    return Consolidation(dry_run=True, merges=merges)


def consolidate_notes(caller: Caller, project: str | None) -> Consolidation:
    """Merge the duplicate notes of a project, or of each project for None."""
    with leader_client.leader_present(caller.store) as leader:
        ids = leader.ask(Consolidate(project))["merges"]
    with caller.view() as view:
        merges = [_merged_note(note, originals_of(view.db, note)) for key in ids if (note := view.get(key))]
    return Consolidation(dry_run=False, merges=merges)


def undo_merges(caller: Caller, ids: Sequence[str]) -> UndoneMerges:
    """Erase merges, named by id or id prefix. Their originals return, and are never merged with each other again."""
    with caller.view() as view:
        full_ids = [view.find(key).id for key in ids]
    with leader_client.leader_present(caller.store) as leader:
        return UndoneMerges(full_ids, leader.ask(UndoMerges(full_ids))["restored"])


def _merged_note(note: Memory, originals: list[Memory]) -> MergedNote:
    sources = [MergeSource(original.id, original.subject, original.content) for original in originals]
    return MergedNote(note.id, note.project, note.subject, note.content, sources)
