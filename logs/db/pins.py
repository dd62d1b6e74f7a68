"""Which notes are pinned.

A pin stays on the note that it was put on, and holds for the notes that supersede it. That is worked out when it is
read, so a pin and a correction give the same rule in whichever order they arrive.
"""

import json
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from logs import clock, origins
from logs.db.memory_log import AMONG
from logs.memory import Memory

_SUCCESSORS = (
    "WITH RECURSIVE line(id, origin, state, next) AS "
    "(SELECT id, origin, state, superseded_by FROM memories WHERE id = ? "
    "UNION SELECT m.id, m.origin, m.state, m.superseded_by FROM line JOIN memories m ON m.id = line.next) "
    "SELECT id, origin, state FROM line"
)


class Pin(NamedTuple):
    id: str
    pinned: bool
    """False if the pin was taken away."""
    at: str


class PinnedLine(NamedTuple):
    """A pinned note together with the notes that superseded it."""

    in_force: str
    """The latest of them that the user's side wrote or pinned."""
    foreign: set[str]
    """Those that are no part of the rule, because they were neither pinned nor written by the user's side."""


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
    decided: dict[str, PinnedLine | None] = {}
    for memory_id, pinned in db.execute("SELECT id, pinned FROM pins ORDER BY at DESC, pinned DESC, id").fetchall():
        line = db.execute(_SUCCESSORS, (memory_id,)).fetchall()
        if line and line[-1][2] == "current" and line[-1][0] not in decided:
            foreign = {key for key, origin, _ in line[1:] if not origins.traits_of(origin).inherits_pin}
            in_force = next(key for key, _, _ in reversed(line) if key not in foreign)
            decided[line[-1][0]] = PinnedLine(in_force, foreign | _foreign_versions(db, memory_id)) if pinned else None
    lines = [line for line in decided.values() if line]
    if folders is None:
        return lines
    query = f"SELECT id FROM memories WHERE id {AMONG} AND +project {AMONG}"
    within = {key for (key,) in db.execute(query, (json.dumps([line.in_force for line in lines]), json.dumps(folders)))}
    return [line for line in lines if line.in_force in within]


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
        line = db.execute(_SUCCESSORS, (successor,))
        if heir := next((key for key, origin, _ in line.fetchall() if origins.traits_of(origin).inherits_pin), None):
            merge(db, pin._replace(id=heir))
        db.execute("DELETE FROM pins WHERE id = ?", (pin.id,))
