"""Corrects a note that a person has read and edited, without overwriting what someone else changed meanwhile."""

import hashlib
from typing import NamedTuple

from msgspec import Struct

from logs.errors import BadInput, Conflict, RecallError
from logs.memory import USER_FOLDER, Memory
from recall.service.caller import Caller
from recall.service.history import get_successor
from recall.service.memories import has_own_subject
from recall.service.notes import Author, NoteArguments, Saved, save_note


class EditedFields(Struct):
    """The fields of a note that a person can edit. One that was not given is None."""

    content: str
    subject: str | None = None
    keywords: list[str] | None = None
    applies_to: str | None = None

    def as_arguments(self, topic: str | None) -> NoteArguments:
        applies_to = (self.applies_to or "").strip() or "global"
        return NoteArguments(self.subject or "", self.content, self.keywords or [], applies_to, topic)


class StaleCorrection(NamedTuple):
    """A correction that was not saved, because the note has changed since it was read."""

    latest: Memory
    merged: EditedFields
    """The edited text, with both sides' changes to the other fields."""


class FailedCorrection(NamedTuple):
    """A correction that was refused or could not be saved. It can be tried again on `latest`."""

    latest: Memory
    error: RecallError | OSError


def get_note_to_correct(caller: Caller, seen: Memory) -> Memory:
    """Return the note that now stands in the place of `seen`. Raises `BadInput` for any other kind of memory."""
    if seen.kind != "note":
        raise BadInput(f"only notes can be corrected, and this {seen.kind} can only be forgotten")
    return get_successor(caller, seen)


def correct_note(
    caller: Caller, seen: Memory, edited: EditedFields, author: Author, digest: str | None = None
) -> Saved | StaleCorrection | FailedCorrection:
    """Replace the note `seen` with the edited fields, unless it has changed since it was read.

    `digest` is the `text_digest` of the note as it was read. The correction keeps the note's project, topic and
    confidence.
    """
    latest = get_note_to_correct(caller, seen)
    if latest.id == seen.id and digest in (None, text_digest(latest)):
        arguments = edited.as_arguments(latest.topic)
        arguments.supersedes, arguments.confidence = [latest.id], latest.confidence
        if latest.topic and latest.state == "current":
            arguments.expected_version = latest.version
        try:
            folder = caller.project if latest.project == USER_FOLDER else latest.project
            return save_note(Caller(caller.store, folder), arguments, author)
        except Conflict:
            latest = get_successor(caller, seen)
        except (RecallError, OSError) as error:
            return FailedCorrection(latest, error)
    return StaleCorrection(latest, _merge(edited, seen, latest))


def editable_fields(note: Memory) -> EditedFields:
    """Return the fields that a correction starts from."""
    # A subject that only repeats the first line must follow the correction, or it would keep the mistake.
    return EditedFields(note.content, note.subject if has_own_subject(note) else "", note.keywords, note.applies_to)


def text_digest(note: Memory) -> str:
    """Return a digest of the text. A topic's text changes without a new version when an addition is forgotten."""
    return hashlib.sha256(note.content.encode()).hexdigest()[:16]


def _merge(edited: EditedFields, seen: Memory, latest: Memory) -> EditedFields:
    """Return the edited fields, with the changes that someone else made meanwhile to those that were left alone."""
    before, theirs = editable_fields(seen), editable_fields(latest)
    mine = seen.keywords if edited.keywords is None else [word.strip() for word in edited.keywords if word.strip()]
    kept = [word for word in latest.keywords if word in mine or word not in seen.keywords]
    added = [word for word in mine if word not in seen.keywords]
    return EditedFields(
        content=edited.content,
        subject=theirs.subject if edited.subject in (None, before.subject) else edited.subject,
        keywords=list(dict.fromkeys(kept + added)),
        applies_to=theirs.applies_to if edited.applies_to in (None, before.applies_to) else edited.applies_to,
    )
