"""Which notes are pinned.

A pin stays on the note that it was put on, and holds for the notes that supersede it. That is worked out when it is
read, so a pin and a correction give the same rule in whichever order they arrive.
"""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from logs import clock, origins
from logs.memory import Memory


class Pin(NamedTuple):
    id: str
    pinned: bool
    """False if the pin was taken away."""
    at: str


class PinnedLine(NamedTuple):
    """A pinned note together with the notes that superseded it."""

    in_force: str
    """The latest of them that the user's side wrote or pinned."""
    current: str
    foreign: set[str]
    """Those that are no part of the rule, because they were neither pinned nor written by the user's side."""


class _Link(NamedTuple):
    id: str
    origin: str
    state: str
    project: str
    superseded_by: str | None


def get(db: Connection, memory_id: str) -> Pin | None:
    row = db.execute("SELECT pinned, at FROM pins WHERE id = ?", (memory_id,)).fetchone()
    return Pin(memory_id, bool(row[0]), row[1]) if row else None


def put(db: Connection, memory_id: str, *, pinned: bool) -> None:
    """Pin a stored note or take its pin away, as the latest decision whatever the clock says."""
    (latest,) = db.execute("SELECT max(at) FROM pins").fetchone()
    merge(db, Pin(memory_id, pinned, max(clock.now(), clock.shifted(latest, 0.001) if latest else "")))


def merge(db: Connection, pin: Pin) -> None:
    """Store a decision about a stored note, unless there is a later one. Any order gives the same result."""
    db.execute(
        "INSERT INTO pins SELECT id, ?2, ?3 FROM memories WHERE id = ?1 AND +kind = 'note' ON CONFLICT DO UPDATE "
        "SET pinned = excluded.pinned, at = excluded.at WHERE (excluded.at, excluded.pinned) > (at, pinned)",
        pin,
    )


def pinned_lines(db: Connection, folders: Sequence[str] | None) -> list[PinnedLine]:
    """Return the lines of notes that end in one of these folders, or anywhere, and whose latest decision is a pin."""
    lines: list[PinnedLine] = []
    decided: set[str] = set()
    for memory_id, pinned in db.execute("SELECT id, pinned FROM pins ORDER BY at DESC, pinned DESC, id").fetchall():
        # A line that runs into one with a later decision stops short of its current note.
        line = list(_line_from(db, memory_id, decided))
        if pinned and line and line[-1].state == "current":
            foreign = {note.id for note in line[1:] if not origins.traits_of(note.origin).inherits_pin}
            in_force = next(note for note in reversed(line) if note.id not in foreign)
            if folders is None or in_force.project in folders:
                lines.append(PinnedLine(in_force.id, line[-1].id, foreign | _foreign_versions(db, memory_id)))
    return lines


def _line_from(db: Connection, memory_id: str | None, visited: set[str]) -> Iterator[_Link]:
    """Yield a note and its successors, up to one that was `visited`, and add them to that set."""
    query = "SELECT id, origin, state, project, superseded_by FROM memories WHERE id = ?"
    while memory_id not in visited and (row := db.execute(query, (memory_id,)).fetchone()):
        yield (note := _Link(*row))
        visited.add(note.id)
        memory_id = note.superseded_by


def _foreign_versions(db: Connection, memory_id: str) -> set[str]:
    """Return the other versions of a note's topic that someone else wrote, before the note or after it."""
    query = (
        "SELECT other.id, other.origin FROM memories note CROSS JOIN memories other WHERE note.id = ?1 "
        "AND (other.project, other.topic) = (note.project, note.topic) AND other.id != ?1"
    )
    return {key for key, origin in db.execute(query, (memory_id,)) if origins.traits_of(origin).foreign}


def after_erasure(db: Connection, gone: Sequence[Memory]) -> None:
    """Remove the pins of erased notes. That of an earlier version passes to the next that the user's side wrote."""
    by_id = {memory.id: memory for memory in gone}
    for pin in filter(None, (get(db, memory.id) for memory in gone if memory.kind == "note")):
        successor, visited = by_id[pin.id].superseded_by, {pin.id}
        while successor in by_id and successor not in visited:
            visited.add(successor)
            successor = by_id[successor].superseded_by
        line = _line_from(db, successor, visited)
        if heir := next((note.id for note in line if origins.traits_of(note.origin).inherits_pin), None):
            merge(db, pin._replace(id=heir))
        db.execute("DELETE FROM pins WHERE id = ?", (pin.id,))
