"""Erases memories from the database, with everything derived from them. The lanes then clear the files."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from indexer.index.vector_state import read_state
from indexer.index.vectors import VectorFile
from indexer.work.feature import Leadership
from logs import clock, entities, memory_log, session_log
from logs.database import get_meta, set_meta
from logs.memory import Memory
from logs.memory_log import AMONG

LANE = "erase"
UNSWEPT = "unswept erasures"
"""Counts erasures whose bytes may still be in the database's files."""

_TELLING_WORD = re.compile(r"\w{4,}|[^\x00-\x7f]{2}")


def erase(
    lead: Leadership,
    db: Connection,
    ids: Iterable[str],
    *,
    sweep: bool = True,
    derived_too: bool = True,
    expired: bool = False,
) -> list[Memory]:
    """Leaves a tombstone for each id, known or not. With `sweep`, the database is then rewritten."""
    doomed = json.dumps(sorted(memory_log.with_derived(db, ids) if derived_too else ids))
    gone = list(memory_log.stored(db, f"WHERE id {AMONG}", doomed))
    seqs = json.dumps([memory.seq for memory in gone])
    db.execute(
        "INSERT INTO tombstones SELECT value, ?, ? FROM json_each(?) WHERE true "
        "ON CONFLICT DO UPDATE SET expired = min(expired, excluded.expired)",
        (clock.now(), expired, doomed),
    )
    if not gone:
        return gone
    _erase_from_sessions(db, gone)
    db.execute(f"DELETE FROM memories WHERE seq {AMONG}", (seqs,))
    db.execute(f"DELETE FROM opens WHERE id {AMONG}", (doomed,))
    entities.unlink(db, [memory.seq for memory in gone])
    _reinstate_survivors(db, gone)
    memory_log.mark_stale(db, [memory.seq for memory in gone])
    db.execute(f"DELETE FROM stale_vectors WHERE seq {AMONG}", (seqs,))
    blank_vectors(lead, db, [memory.seq for memory in gone] + _mend_topics(db, gone))
    for feature in lead.features:
        if feature.on_erase:
            feature.on_erase(lead, db, gone)
    if sweep:
        ask_for_sweep(db)
    return gone


def blank_vectors(lead: Leadership, db: Connection, seqs: Sequence[int]) -> None:
    if state := read_state(db):
        VectorFile(lead.store.index, state).blank(seqs)


def ask_for_sweep(db: Connection) -> None:
    set_meta(db, UNSWEPT, get_meta(db, UNSWEPT, 0) + 1)


def _reinstate_survivors(db: Connection, gone: list[Memory]) -> None:
    """What an erased memory was made from stands alone again. What it had corrected stays retired."""
    by_id = {memory.id: memory for memory in gone}
    for memory in gone:
        if not memory.sources:
            continue
        outermost = memory
        while (absorber := by_id.get(outermost.superseded_by or "")) and outermost.id in absorber.sources:
            outermost = absorber
        query = f"SELECT id FROM memories WHERE id {AMONG} AND superseded_by = ?"
        survivors = [key for (key,) in db.execute(query, (json.dumps(memory.sources), memory.id))]
        if outermost.state == "current":
            memory_log.reinstate(db, survivors)
        else:
            memory_log.supersede(db, survivors, outermost.superseded_by)


def _mend_topics(db: Connection, gone: list[Memory]) -> list[int]:
    """Keep what others added to a topic current. Returns the versions that once showed the erased text."""
    affected = []
    for project, topic, base in {(m.project, m.topic, m.base) for m in gone if m.topic and m.version}:
        kept = [version for version in memory_log.versions(db, project, topic) if version.base == base]
        lost_head = any((m.project, m.topic, m.base, m.state) == (project, topic, base, "current") for m in gone)
        if kept and lost_head:
            memory_log.reinstate(db, [kept[0].id])
        affected += [version.seq for version in kept]
    memory_log.mark_stale(db, affected)
    return affected


def _erase_from_sessions(db: Connection, gone: list[Memory]) -> None:
    by_seq = {memory.seq: memory for memory in gone}
    seqs = json.dumps(list(by_seq))
    by_session: dict[str, list[Memory]] = {}
    for session_id, seq in db.execute(f"SELECT session_id, seq FROM turns WHERE seq {AMONG}", (seqs,)):
        by_session.setdefault(session_id, []).append(by_seq[seq])
    openings = {session_id: session_log.edge_turn(db, session_id, "prompt") for session_id in by_session}
    db.execute(f"DELETE FROM turns WHERE seq {AMONG}", (seqs,))
    for session_id, memories in by_session.items():
        remaining = session_log.turn_order(db, session_id)
        if not remaining:
            db.execute("DELETE FROM session_files WHERE session_id = ?", (session_id,))
            db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))
            session_log.withhold_title(db, session_id)
            continue
        text = "\n".join(memory.content for memory in memories).casefold()
        (title,) = db.execute("SELECT coalesce(title, '') FROM sessions WHERE id = ?", (session_id,)).fetchone()
        opening = openings[session_id]
        # The client writes its title from the conversation, and from the first prompt above all.
        if (opening and opening.seq in by_seq) or any(word in text for word in _TELLING_WORD.findall(title.casefold())):
            session_log.withhold_title(db, session_id)
        _erase_paths(db, session_id, text, remaining)


def _erase_paths(db: Connection, session_id: str, erased_text: str, remaining: list[int]) -> None:
    query = f"SELECT files FROM memories WHERE seq {AMONG} AND files IS NOT NULL"
    still_changed = {path for (files,) in db.execute(query, (json.dumps(remaining),)) for path in json.loads(files)}
    for (path,) in db.execute("SELECT path FROM session_files WHERE session_id = ?", (session_id,)).fetchall():
        if path not in still_changed and os.path.basename(path).casefold() in erased_text:
            db.execute("DELETE FROM session_files WHERE session_id = ? AND path = ?", (session_id, path))
