"""Works out which note a correction retires. The writer asks before it replies, and the leader when it commits."""

from collections.abc import Callable
from typing import NamedTuple

from logs import origins
from logs.db import topics
from logs.errors import BadInput
from logs.memory import Memory

Lookup = Callable[[str | None], Memory | None]
"""Gives the memory that has an id, if there is one."""


class Target(NamedTuple):
    note: Memory
    is_addition: bool
    """If set, only this one addition to a topic is taken back, so that nothing that the writer never saw is hidden."""
    warning: str | None
    """Set if the note that was named had been corrected already."""


def target_of(lookup: Lookup, named_id: str, correction: Memory) -> Target:
    """Return what `correction` retires in naming `named_id`: that note, or the one that stands in its place by now.

    Raises `BadInput`, with ids but no text, if it cannot be corrected in this way.
    """
    note = _correctable(lookup, named_id)
    visited, was_corrected = {note.id, correction.id}, False
    while note.state == "superseded" and (successor := lookup(note.superseded_by)) and successor.id not in visited:
        if _only_adds_to(successor, note):
            break
        if successor.origin == origins.BUFFER and note.id in successor.sources and len(successor.sources) > 1:
            raise BadInput(f"supersedes: {note.id} is one part of {successor.id}; read and correct that note")
        # A merge still shows the note's text, so correcting the merge hides nothing new.
        was_corrected |= note.id not in successor.sources
        visited.add((note := successor).id)
    is_addition = bool(note.topic) and (note.state != "current" or was_corrected)
    if is_addition and (note.project != correction.project or correction.topic not in (None, note.topic)):
        relation = f"was corrected by {note.id}, a" if was_corrected else "is an earlier"
        raise BadInput(f"supersedes: {named_id} {relation} version of another topic; correct it there")
    warning = f"{named_id} had already been corrected by {note.id}, so that correction is the one superseded"
    return Target(note, is_addition, warning if was_corrected else None)


def _only_adds_to(successor: Memory, note: Memory) -> bool:
    """Tell whether a topic's next version left the text of this one standing."""
    is_same_text = (note.project, note.topic, note.base) == (successor.project, successor.topic, successor.base)
    return bool(note.topic) and is_same_text and note.id not in topics.taken_back_by(successor)


def _correctable(lookup: Lookup, named_id: str) -> Memory:
    if (note := lookup(named_id)) is None:
        raise BadInput(f"supersedes: {named_id} is not stored")
    if note.kind != "note":
        raise BadInput(f"supersedes: {named_id} is a {note.kind}, and only notes can be superseded")
    if note.origin == origins.GRAPH:
        raise BadInput(f"supersedes: {named_id} is part of a knowledge graph, and changes through the graph tools")
    if note.state == "buffered":
        raise BadInput(f"supersedes: {named_id} is part of a buffer that is not complete; correct the whole note later")
    return note


def topic_continued(correction: Memory, targets: list[Target]) -> str | None:
    """Return the topic that a correction is written to: its own, else that of what it corrects."""
    in_topics = (target.note for target in targets if target.note.topic and target.note.project == correction.project)
    return correction.topic or next((note.topic for note in in_topics), None)


def adds_to(current: Memory, targets: list[Target], expected_version: int | None) -> bool:
    """Tell whether a write adds to a topic's current version, and does not replace its text.

    Replacing needs sight of the current text: a stale id must not hide what others have added since.
    """
    is_named = any(target.note.id == current.id and not target.is_addition for target in targets)
    return expected_version is None and not is_named


def details_for(targets: list[Target]) -> dict[str, str]:
    """Return the `details` of a version that takes back those of these targets that are additions."""
    taken_back = " ".join(target.note.id for target in targets if target.is_addition)
    return {topics.CORRECTS: taken_back} if taken_back else {}
