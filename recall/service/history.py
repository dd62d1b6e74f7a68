"""Follows a note to what it replaced, to what it was made from, and to what has replaced it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from logs.db import selection, topics
from logs.memory import Memory
from logs.view import ReadView
from recall.service.caller import Caller


def list_history(caller: Caller, key: str, limit: int, offset: int = 0) -> list[Memory]:
    """Return the earlier versions of a note, newest first, without those that `list_sources` gives."""
    with caller.view() as view:
        note = view.find(key)
        if note.kind != "note":
            return []
        sources = set(note.sources)
        history = (earlier for earlier in _earlier_notes(view, note) if earlier.id not in sources)
        return list(islice(history, offset, offset + limit))


def list_sources(caller: Caller, key: str, limit: int, offset: int = 0) -> list[Memory]:
    """Return the memories that a merged or distilled note was made from, newest first."""
    with caller.view() as view:
        return _newest_first(view.by_ids(view.find(key).sources))[offset : offset + limit]


def get_version(caller: Caller, key: str) -> Memory:
    """Return a memory as it read while it was current: a topic's version has the additions up to it."""
    with caller.view() as view:
        return view.with_topic_text(view.find(key))


def get_successor(caller: Caller, note: Memory) -> Memory:
    """Return the note that stands in a note's place now, with its whole text. That can be the note itself."""
    with caller.view() as view:
        latest = view.get(note.id) or note
        visited = {latest.id}
        # Imported notes can supersede each other in a circle.
        while (successor := view.get(latest.superseded_by)) and successor.id not in visited:
            latest = successor
            visited.add(latest.id)
        return view.with_topic_text(latest) if latest.state == "current" else latest


def _earlier_notes(view: ReadView, note: Memory) -> Iterator[Memory]:
    """Yield the earlier versions of a note's topic, and then whatever they or the note superseded.

    These are the notes that would be forgotten with it. The walk passes through a forgotten version without
    yielding it.
    """
    visited = {note.id}
    if note.version:
        for version in topics.earlier_versions(view.db, note):
            visited.add(version.id)
            yield from view.visible([version])
    queued_ids = {create.note.id for create in view.pending.creates}
    generation = set(visited)
    while generation:
        superseded = selection.predecessors(view.db, list(generation))
        superseded.update(old.id for key in generation & queued_ids for old in view.queued.superseded_by(key))
        generation = superseded - visited
        visited |= generation
        yield from _newest_first(filter(None, map(view.get, generation)))


def _newest_first(memories: Iterable[Memory]) -> list[Memory]:
    return sorted(memories, key=lambda memory: (memory.occurred_at, -memory.seq), reverse=True)
