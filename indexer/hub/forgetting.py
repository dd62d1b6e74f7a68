"""Carries forgetting between machines: the tombstones that go to the hub, and the effects of those that come."""

from collections.abc import Sequence
from sqlite3 import Connection

import msgspec

from indexer.exchange import lineage, merge, tables
from indexer.hub import conflicts
from indexer.hub.placement import Placement
from indexer.hub.rows import MAX_REMAINS_BYTES, OutgoingRow, Remains
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from logs import origins
from logs.db import authors, memory_log, shared_notes, tombstones, topics
from logs.db.hub import forgotten, link, outbox, seen, stored
from logs.db.hub.forgotten import ForgottenRecord
from logs.db.hub.link import PERSONAL
from logs.memory import Memory
from logs.teammates import is_merge, part_of


def after_erasure(db: Connection, erased: Sequence[Memory]) -> None:
    """Record what the hub must be told of erased memories, while their projects and links are still known."""
    keys = {folder: link.key_of_folder(db, folder) for folder in {memory.project for memory in erased}}
    for folder in keys:
        if not memory_log.has_project(db, folder):
            outbox.drop_folder(db, folder)
    for memory in erased:
        if memory.origin == origins.REPOSITORY:
            continue
        if tombstones.was_forgotten_on_purpose(db, memory.id):
            remains = msgspec.json.encode(_remains(db, memory)).decode()
            forgotten.add(db, memory.id, ForgottenRecord(keys[memory.project], part_of(memory), remains))
        elif memory.session_id and (session := stored.session(db, memory.session_id)) and not session.ended_at:
            # It expired, which is this machine's choice. The session's other copies keep their title.
            seen.drop_session(db, memory.session_id)
    for folder, topic in {(memory.project, memory.topic) for memory in erased if memory.topic}:
        conflicts.find(db, folder, topic)


def _remains(db: Connection, note: Memory) -> Remains:
    if note.kind != "note":
        return Remains()
    earlier = memory_log.by_ids(db, note.parents)
    retired = [parent.id for parent in earlier if lineage.is_retired(db, parent)]
    return Remains(retired, topics.taken_back_by(note), shared_notes.any_name(db, note.id))


def tombstone_row(db: Connection, memory_id: str, placement: Placement) -> OutgoingRow | None:
    """Return a forgotten memory's row. It goes to the memory's own stream, where teammates who have it will look."""
    known = forgotten.get(db, memory_id)
    if not (known or tombstones.was_forgotten_on_purpose(db, memory_id) or tables.is_spared_entity(db, memory_id)):
        return None  # A repository's forget file named it, and must reach nothing but that repository's note.
    if known is None or not placement.conditions(known.project):
        return OutgoingRow("memory", memory_id, PERSONAL, "private")
    remains = msgspec.json.decode(known.remains, type=Remains)
    # Undoing a merge reinstates what it had corrected, just after the erasure.
    current = {note.id for note in memory_log.by_ids(db, remains.retired) if note.state == "current"}
    remains.retired = [key for key in remains.retired if key not in current]
    text = msgspec.json.encode(remains)
    is_sent = remains != Remains() and len(text) <= MAX_REMAINS_BYTES
    return OutgoingRow("memory", memory_id, known.project, known.part, remains=text.decode() if is_sent else None)


def withdraw(leader: LeaderContext, db: Connection, ids: Sequence[str]) -> None:
    """Erase memories that a teammate forgot, and the merges that repeat them. No note of the user's own goes."""
    gone = {memory.id: memory for memory in memory_log.by_ids(db, ids)}
    derived = memory_log.by_ids(db, memory_log.with_derived(db, gone) - gone.keys())
    gone |= {note.id: note for note in derived if is_merge(note)}
    erasure.erase(leader, db, [key for key in gone if gone[key].origin != origins.TEAMMATE], derived_too=False)
    theirs = [key for key in gone if gone[key].origin == origins.TEAMMATE]
    erasure.erase(leader, db, theirs, derived_too=False, expired=True)
    # A tombstone would let a teammate block an id of their choice, and would erase what the user made from the note.
    tombstones.remove(db, theirs)


def apply_corrections(db: Connection, memory_id: str) -> Memory | None:
    """Keep a note corrected by notes that have been forgotten. Return it if there were any."""
    if not (corrections := forgotten.corrections_of(db, memory_id)):
        return None
    for correction in corrections:
        if (note := memory_log.get(db, memory_id)) is None or note.kind != "note":
            return None
        if correction.author:
            is_in_project = link.key_of_folder(db, note.project) == correction.project
            if not (is_in_project and authors.is_team_note(db, note)):
                continue
        if correction.is_retracted:
            topics.retract(db, [note.id])
        else:
            merge.retire(db, note, correction.by_id)
    return note
