"""Brings one file's notes in line with its history: current, superseded or lost."""

import json
import re
import zlib
from collections.abc import Iterable
from functools import cache
from sqlite3 import Connection

from indexer.claude_memory import sightings
from indexer.claude_memory.ledger import Ledger, moment
from indexer.claude_memory.loss_detection import Fate, History, Sight
from indexer.claude_memory.parser import identity
from indexer.claude_memory.timeline import Version
from logs.db import memory_log
from logs.memory import Memory

_WORD = re.compile(r"\w+")
_REWORDING_SHARE = 0.3
_SUCCESSORS_COMPARED = 200
_KEPT = ""


def settle(db: Connection, ledger: Ledger, path: str, project: str, on_disk: list[int] | None) -> None:
    rows = db.execute("SELECT key, id, marks, fate FROM claude_entries WHERE file = ?", (ledger.key,)).fetchall()
    by_id = {n.id: n for n in memory_log.stored(db, f"WHERE id {memory_log.AMONG}", json.dumps([r[1] for r in rows]))}
    notes = {key: by_id[note_id] for key, note_id, _, _ in rows if note_id in by_id}
    marks = {key: json.loads(text) for key, _, text, _ in rows if key in notes}
    done = {key: fate for key, _, _, fate in rows}
    sights: dict[str, Sight] = {}

    def sight_of(call: Version) -> Sight:
        if call.call not in sights:
            sights[call.call] = sightings.sight_of(db, path, marks, call)
        return sights[call.call]

    history = History(ledger.versions(), on_disk, sight_of)
    fates = {key: fate for key, fate in history.fates().items() if key in notes}
    standing = {identity(notes[key].content) for key, fate in fates.items() if fate.is_present}
    words = cache(lambda key: frozenset(_WORD.findall(notes[key].content.casefold())))
    db.execute("UPDATE claude_entries SET lost_at = NULL WHERE file = ? AND lost_at IS NOT NULL", (ledger.key,))
    for key, fate in fates.items():
        note = notes[key]
        _credit(db, note, fate, project)
        # What was restored after a new rule redacted it has another id, and is back all the same.
        is_lost = fate.is_lost and identity(note.content) not in standing
        if is_lost and fate.remover:
            query = "UPDATE claude_entries SET overwritten_by = ?, lost_at = ?, place = ? WHERE key = ?"
            db.execute(query, (fate.remover.session_id, moment(fate.remover.at), fate.place, key))
        is_kept = fate.is_present or is_lost
        newcomers = history.newcomers(key, fate.remover) if fate.remover and not is_kept else []
        newcomers = [other for other in newcomers if other in notes][:_SUCCESSORS_COMPARED]
        if (verdict := _KEPT if is_kept else f"gone {zlib.crc32(str(newcomers).encode())}") == done[key]:
            continue
        db.execute("UPDATE claude_entries SET fate = ? WHERE key = ?", (verdict, key))
        if _is_corrected(db, note):
            continue
        if is_kept:
            memory_log.reinstate(db, [note.id])
        else:
            successor = _rewording(words(key), ((notes[other].id, words(other)) for other in newcomers))
            memory_log.supersede(db, [note.id], successor)
    db.execute("UPDATE claude_files SET unsettled = 0 WHERE key = ?", (ledger.key,))


def _is_corrected(db: Connection, note: Memory) -> bool:
    """Whether a saved note supersedes it. That holds whatever becomes of the file."""
    successor = memory_log.get(db, note.superseded_by) if note.superseded_by else None
    return successor is not None and successor.origin != note.origin


def _credit(db: Connection, note: Memory, fate: Fate, project: str) -> None:
    author = fate.author
    credit = (author.session_id, author.thread, author.project) if author else (None, "", project)
    if (note.session_id, note.thread, note.project, note.occurred_at) != (*credit, occurred_at := moment(fate.since)):
        query = "UPDATE memories SET session_id = ?, thread = ?, project = ?, occurred_at = ? WHERE seq = ?"
        db.execute(query, (*credit, occurred_at, note.seq))
        db.execute("INSERT INTO stale_postings (seq) VALUES (?)", (note.seq,))


def _rewording(words: frozenset[str], newcomers: Iterable[tuple[str, frozenset[str]]]) -> str | None:
    shares = ((len(words & others) / max(len(words | others), 1), note_id) for note_id, others in newcomers)
    share, closest = max(shares, default=(0.0, None))
    return closest if share >= _REWORDING_SHARE else None
