"""Lists that only the viewer shows."""

import json
from sqlite3 import Connection

from logs.db import memory_log, topics
from logs.db.connection import snapshot
from logs.memory import Memory
from recall.service.caller import Caller

_PREVIEW_BYTES = 1000


def projects_in(db: Connection) -> set[str]:
    query = (
        "SELECT DISTINCT project FROM sessions WHERE ended_at IS NOT NULL "
        "UNION SELECT project FROM memories WHERE kind = 'note' AND state = 'current'"
    )
    return {project for (project,) in db.execute(query)}


def projects(caller: Caller, *also: str | None) -> list[str]:
    """Those that have memories, queued ones included."""
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        return sorted(projects_in(db) | {note.project for note in pending.notes(db)} | set(filter(None, also)))


def notes(caller: Caller, project: str | None, limit: int, offset: int = 0) -> list[Memory]:
    """The current notes, newest first."""
    pending = caller.inbox.look()
    with snapshot(caller.store) as db:
        hidden = pending.unlisted(db)
        queued = [note for note in reversed(pending.notes(db)) if project in (None, note.project)]
        shown = queued[offset : offset + limit]
        query = (
            "SELECT seq FROM memories WHERE kind = 'note' AND state = 'current' AND (?1 IS NULL OR project = ?1) "
            f"AND seq NOT {memory_log.AMONG} ORDER BY occurred_at DESC, seq DESC LIMIT ? OFFSET ?"
        )
        left_out = json.dumps(list(memory_log.seqs_of(db, hidden)))
        rows = db.execute(query, (project, left_out, limit - len(shown), max(offset - len(queued), 0)))
        seqs = [seq for (seq,) in rows]
        stored = memory_log.by_seq(db, seqs)
        return shown + [topics.as_shown(db, stored[seq], hidden, _PREVIEW_BYTES) for seq in seqs]
