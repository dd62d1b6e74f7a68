"""Records the roles of turns, so that composing a card does not have to look at every turn of its session."""

from collections.abc import Iterable
from sqlite3 import Connection

from indexer.cards.roles.parsing import Role, roles_of
from logs.db.abandoned import turn_seqs

_TURNS_PER_STEP = 2000
_QUEUED = (
    "SELECT q.session_id, q.seq, kind, iif(files IS NULL AND kind IN ('action', 'reply'), content, ''), "
    "files IS NOT NULL, failed FROM card_queue q CROSS JOIN memories m ON m.seq = q.seq"
)


def has_queued(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM card_queue LIMIT 1").fetchone() is not None


def assign_roles(db: Connection) -> None:
    """Record the roles of a batch of the queued turns, and take those off the queue."""
    rows = db.execute(f"{_QUEUED} ORDER BY q.session_id, q.seq LIMIT ?", (_TURNS_PER_STEP,)).fetchall()
    db.executemany("INSERT OR IGNORE INTO card_turns VALUES (?, ?, ?)", _roles(rows))
    if len(rows) < _TURNS_PER_STEP:
        db.execute("DELETE FROM card_queue")
    else:
        db.execute("DELETE FROM card_queue WHERE (session_id, seq) <= (?, ?)", rows[-1][:2])


def turns_by_role(db: Connection, session_id: str) -> dict[Role, list[int]]:
    """Return the `seq` of a session's turns of each role, including those that the leader has not looked at yet."""
    recorded = db.execute("SELECT * FROM card_turns WHERE session_id = ?", (session_id,)).fetchall()
    abandoned = turn_seqs(db, session_id)
    found: dict[Role, list[int]] = {}
    for _, seq, role in recorded + _roles(db.execute(f"{_QUEUED} WHERE q.session_id = ?", (session_id,))):
        if seq not in abandoned:
            found.setdefault(role, []).append(seq)
    return found


def _roles(queued: Iterable[tuple[str, int, str, str, bool, bool]]) -> list[tuple[str, int, Role]]:
    return [
        (session_id, seq, role)
        for session_id, seq, kind, content, has_files, failed in queued
        for role in roles_of(kind, content, has_files=has_files, failed=failed)
    ]
