"""Reads and writes the stored cards and the roles of turns. Triggers empty a card when its session changes."""

from collections.abc import Iterable
from sqlite3 import Connection

from indexer.cards.roles import Role, roles_of
from logs.db.abandoned import turn_seqs
from logs.memory import Memory

_TURNS_PER_STEP = 2000
_PIECE_BYTES = 800
_QUEUED = (
    "SELECT q.session_id, q.seq, kind, iif(files IS NULL AND kind IN ('action', 'reply'), content, ''), "
    "files IS NOT NULL, failed FROM card_queue q CROSS JOIN memories m ON m.seq = q.seq"
)


def current_texts(db: Connection, session_id: str, version: int) -> bytes:
    """Return the JSON of a card, or nothing if these rules have not written it."""
    query = (
        "SELECT piece FROM cards JOIN card_texts USING (session_id) WHERE session_id = ? AND version = ? "
        "ORDER BY number"
    )
    return b"".join(piece for (piece,) in db.execute(query, (session_id, version)))


def stale_sessions(db: Connection, version: int, limit: int) -> list[str]:
    """Return sessions whose cards are empty, or were written by earlier rules."""
    return [key for (key,) in db.execute("SELECT session_id FROM cards WHERE version < ? LIMIT ?", (version, limit))]


def write_card(db: Connection, session_id: str, version: int, texts: bytes) -> None:
    db.execute("UPDATE cards SET version = ? WHERE session_id = ?", (version, session_id))
    starts = enumerate(range(0, len(texts), _PIECE_BYTES))
    pieces = ((session_id, number, texts[start : start + _PIECE_BYTES]) for number, start in starts)
    db.executemany("INSERT INTO card_texts VALUES (?, ?, ?)", pieces)
    db.execute(
        "INSERT INTO card_branches SELECT DISTINCT t.session_id, branch FROM turns t CROSS JOIN memories USING (seq) "
        "WHERE t.session_id = ? AND branch IS NOT NULL",
        (session_id,),
    )


def remove_card(db: Connection, session_id: str) -> None:
    db.execute("DELETE FROM cards WHERE session_id = ?", (session_id,))


def empty_all_cards(db: Connection) -> None:
    db.execute("UPDATE cards SET version = 0")


def first_sessions_saying(db: Connection, prompt: Memory) -> list[str]:
    """Return the first two sessions of a prompt's folder that had a prompt with the same first line."""
    query = (
        "SELECT session_id FROM memories WHERE kind = 'prompt' AND subject = ? AND project = ? "
        "GROUP BY session_id ORDER BY min(seq) LIMIT 2"
    )
    return [key for (key,) in db.execute(query, (prompt.subject, prompt.project))]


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
