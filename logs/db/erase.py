"""Deletes memories from the core tables, and mends what referred to them. The files are cleared afterwards."""

import json
import os
import re
from collections.abc import Collection
from sqlite3 import Connection

from logs import clock, origins
from logs.db import memory_log, mentions, pins, processed_log, session_log, topics
from logs.db.connection import get_meta, set_meta
from logs.db.memory_log import AMONG
from logs.memory import Memory

BATCH = 200
"""How many memories one transaction erases. Each writes a few pages to the WAL, so this bounds the disk needed."""

_UNSWEPT = "unswept erasures"
_DISTINCTIVE_WORD = re.compile(r"\w{4,}|[^\x00-\x7f]{2}")


def delete(db: Connection, ids: Collection[str], *, expired: bool = False) -> list[Memory]:
    """Delete these memories and return them. Each id gets a tombstone, whether it was stored or not."""
    listed = json.dumps(sorted(ids))
    gone = memory_log.by_ids(db, ids)
    db.execute(
        "INSERT INTO tombstones SELECT value, ?, ? FROM json_each(?) WHERE true "
        "ON CONFLICT DO UPDATE SET expired = min(expired, excluded.expired)",
        (clock.now(), expired, listed),
    )
    if not gone:
        return gone
    seqs = [memory.seq for memory in gone]
    _erase_from_sessions(db, gone)
    db.execute(f"DELETE FROM memories WHERE seq {AMONG}", (json.dumps(seqs),))
    db.execute(f"DELETE FROM opens WHERE id {AMONG}", (listed,))
    mentions.unlink(db, seqs)
    pins.after_erasure(db, gone)
    _reinstate_sources(db, gone)
    _bridge_history(db, gone)
    topics.restore_after_erasure(db, gone)
    db.executemany("INSERT INTO stale_postings (seq) VALUES (?)", ((seq,) for seq in seqs))
    db.execute(f"DELETE FROM stale_vectors WHERE seq {AMONG}", (json.dumps(seqs),))
    request_sweep(db)
    return gone


def queue_excess(db: Connection, ids: Collection[str]) -> set[str]:
    """Queue all but one batch of these memories for erasure, which hides them. Return the ids to erase now."""
    # Readers of a graph do not look at the queue, so its rows never wait there.
    rows = db.execute(
        f"SELECT id, seq FROM memories WHERE id {AMONG} AND +origin != ? "
        "ORDER BY kind != 'note', seq LIMIT -1 OFFSET ?",
        (json.dumps(list(ids)), origins.GRAPH, BATCH),
    ).fetchall()
    db.executemany("INSERT OR IGNORE INTO erasure_queue VALUES (?)", ((seq,) for _, seq in rows))
    return set(ids).difference(key for key, _ in rows)


def queue(db: Connection, ids: Collection[str]) -> None:
    db.execute(
        f"INSERT OR IGNORE INTO erasure_queue SELECT seq FROM memories WHERE id {AMONG}", (json.dumps(list(ids)),)
    )


def next_queued(db: Connection) -> list[str]:
    query = "SELECT id FROM erasure_queue q CROSS JOIN memories USING (seq) ORDER BY q.seq LIMIT ?"
    return [key for (key,) in db.execute(query, (BATCH,))]


def next_expired(db: Connection, kinds: Collection[str], before: str) -> list[str]:
    query = f"SELECT id FROM memories WHERE kind {AMONG} AND occurred_at < ? LIMIT ?"
    return [key for (key,) in db.execute(query, (json.dumps(list(kinds)), before, BATCH))]


def request_sweep(db: Connection) -> None:
    """Record that the store's files may hold bytes of text that the tables no longer have."""
    set_meta(db, _UNSWEPT, unswept(db) + 1)


def unswept(db: Connection) -> int:
    return int(get_meta(db, _UNSWEPT, 0))


def mark_swept(db: Connection, count: int) -> None:
    set_meta(db, _UNSWEPT, unswept(db) - count)


def _reinstate_sources(db: Connection, gone: list[Memory]) -> None:
    """Make the notes that an erased merge or buffer was made from current again."""
    by_id = {memory.id: memory for memory in gone}
    for memory in gone:
        if not memory.sources:
            continue
        outermost = memory
        while (merge := by_id.get(outermost.superseded_by or "")) and outermost.id in merge.sources:
            outermost = merge
        query = f"SELECT id FROM memories WHERE id {AMONG} AND superseded_by = ?"
        survivors = [key for (key,) in db.execute(query, (json.dumps(memory.sources), memory.id))]
        if outermost.state == "current":
            memory_log.reinstate(db, survivors)
        else:
            memory_log.supersede(db, survivors, outermost.superseded_by)


def _bridge_history(db: Connection, gone: list[Memory]) -> None:
    """Point what an erased middle version had corrected at the next version that remains. It stays superseded."""
    by_id = {memory.id: memory for memory in gone}
    for memory in gone:
        # A topic's versions are found by its name, and their links decide how stores merge.
        if memory.kind != "note" or memory.topic:
            continue
        successor, visited = memory.superseded_by, {memory.id}
        while successor in by_id and successor not in visited:
            visited.add(successor)
            successor = by_id[successor].superseded_by
        if successor and successor not in visited:
            query = "UPDATE memories SET superseded_by = ? WHERE superseded_by = ? AND state != 'current' AND id != ?1"
            db.execute(query, (successor, memory.id))


def _erase_from_sessions(db: Connection, gone: list[Memory]) -> None:
    by_seq = {memory.seq: memory for memory in gone}
    seqs = json.dumps(list(by_seq))
    by_session: dict[str, list[Memory]] = {}
    for session_id, seq in db.execute(f"SELECT session_id, seq FROM turns WHERE seq {AMONG}", (seqs,)):
        by_session.setdefault(session_id, []).append(by_seq[seq])
    openings = {
        session_id: session_log.first_or_last_turn(db, session_id, "prompt", abandoned_too=True)
        for session_id in by_session
    }
    db.execute(f"DELETE FROM turns WHERE seq {AMONG}", (seqs,))
    for session_id, memories in by_session.items():
        if session_log.has_turns(db, session_id):
            opening = openings[session_id]
            _erase_labels(db, session_id, memories, lost_opening=opening is not None and opening.seq in by_seq)
        else:
            db.execute("DELETE FROM session_files WHERE session_id = ?", (session_id,))
            db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))
            session_log.withhold_title(db, session_id)
            processed_log.conceal_paths(db, session_id)


def _erase_labels(db: Connection, session_id: str, gone: list[Memory], *, lost_opening: bool) -> None:
    """Remove a session's title, branch and file names where they could reveal its erased turns."""
    text = "\n".join(memory.content for memory in gone).casefold()
    query = "SELECT coalesce(title, ''), branch FROM sessions WHERE id = ?"
    title, branch = db.execute(query, (session_id,)).fetchone()
    # The client writes its title from the conversation, and from the first prompt above all.
    if lost_opening or any(word in text for word in _DISTINCTIVE_WORD.findall(title.casefold())):
        session_log.withhold_title(db, session_id)
    remaining = "FROM turns t CROSS JOIN memories m USING (seq) WHERE t.session_id = ?1"
    if branch and any(memory.branch == branch for memory in gone):
        latest = f"SELECT m.branch {remaining} AND m.branch IS NOT NULL ORDER BY t.seq DESC LIMIT 1"
        db.execute(f"UPDATE sessions SET branch = ({latest}) WHERE id = ?1", (session_id,))
    edited = {path for memory in gone for path in memory.files}
    paths = [path for (path,) in db.execute("SELECT path FROM session_files WHERE session_id = ?", (session_id,))]
    if revealing := {path for path in paths if path in edited or os.path.basename(path).casefold() in text}:
        rows = db.execute(f"SELECT files {remaining} AND files IS NOT NULL", (session_id,))
        revealing.difference_update(path for (files,) in rows for path in json.loads(files))
        query = f"DELETE FROM session_files WHERE session_id = ? AND path {AMONG}"
        db.execute(query, (session_id, json.dumps(list(revealing))))
