"""Lists the entries that Claude Code's memory files lost to a session that never saw them."""

from collections.abc import Sequence

from msgspec import Struct

from indexer.claude_memory import tables
from logs.errors import BadInput
from logs.memory import Kind, Memory
from logs.view import ReadView
from recall.service.caller import Caller


class LostEntry(Struct):
    """An entry's note, and how the entry was lost."""

    id: str
    kind: Kind
    subject: str
    content: str
    keywords: list[str]
    applies_to: str
    occurred_at: str
    project: str
    session_id: str | None
    client: str | None
    origin: str
    file: str
    overwritten_by: str
    """The session that overwrote the entry."""
    lost_at: str
    written_by: str | None
    """The session that wrote the entry, or None if it was written outside any recorded session."""
    redacted: bool
    """Whether part of the entry was never stored."""


def list_lost(caller: Caller, project: str | None, ids: Sequence[str] = ()) -> list[LostEntry]:
    """Return lost entries, the latest loss first. `project` is a path, `all`, or None for the caller's own.

    With `ids`, which may be abbreviated, return only those entries, and look in all projects unless one is given.
    Raises `BadInput` if one of them is not lost.
    """
    scope = lost_scope(caller, project, ids)
    with caller.view() as view:
        return lost_entries(view, scope, ids)


def lost_scope(caller: Caller, project: str | None, ids: Sequence[str]) -> str | None:
    """Return the project that the arguments of `list_lost` cover, or None if they cover all."""
    return None if ids and not project else caller.resolve_project_to_read(project)


def lost_entries(view: ReadView, scope: str | None, ids: Sequence[str] = ()) -> list[LostEntry]:
    """Return what `list_lost` does, from a view that is already open. `scope` comes from `lost_scope`."""
    entries = [_entry(note, loss) for note, loss in _visible_losses(view, scope)]
    named = {view.find(key).id for key in ids}
    if not_lost := named - {entry.id for entry in entries}:
        raise BadInput(f"{min(not_lost)} is not a lost entry: `local-recall lost` lists them")
    return [entry for entry in entries if entry.id in named] if ids else entries


def lost_notes(view: ReadView, project: str | None) -> list[Memory]:
    """Return the notes of the lost entries, in the order of `list_lost`."""
    return [note for note, _ in _visible_losses(view, project)]


def _visible_losses(view: ReadView, project: str | None) -> list[tuple[Memory, tables.Loss]]:
    losses = tables.losses(view.db, project)
    notes = {note.id: note for note in view.by_ids(loss.note_id for loss in losses) if note.state == "current"}
    return [(notes[loss.note_id], loss) for loss in losses if loss.note_id in notes]


def _entry(note: Memory, loss: tables.Loss) -> LostEntry:
    return LostEntry(
        id=note.id,
        kind=note.kind,
        subject=note.subject,
        content=note.content,
        keywords=note.keywords,
        applies_to=note.applies_to,
        occurred_at=note.occurred_at,
        project=note.project,
        session_id=note.session_id,
        client=note.client,
        origin=note.origin,
        file=note.details["file"],
        overwritten_by=loss.overwritten_by,
        lost_at=loss.lost_at,
        written_by=note.session_id,
        redacted="redacted" in note.details,
    )
