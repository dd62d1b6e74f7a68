"""The queries of distillation: which turns are done or have failed, and what each day's calls cost."""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from logs.db.abandoned import turn_is_abandoned
from logs.db.memory_log import AMONG, IN_FOLDERS, folder_list

MAX_FAILURES = 3
"""A turn is given up once this many calls with it have failed."""

_WAITING_TURNS = (
    "turns t CROSS JOIN memories m ON m.seq = t.seq LEFT JOIN distilled_turns d ON d.seq = t.seq "
    "WHERE t.session_id = {session} AND t.thread = '' "
    f"AND (d.seq IS NULL OR NOT d.done AND d.failures < {MAX_FAILURES}) "
    # A session is distilled on the machine that recorded it.
    "AND t.seq NOT IN (SELECT seq FROM hub_received_turns) "
    f"AND NOT {turn_is_abandoned('t')} "
    "AND (m.kind IN ('prompt', 'reply') OR m.kind = 'action' AND m.failed)"
)


def waiting_sessions(
    db: Connection, folders: list[str] | None, session_id: str | None, ended_by: str
) -> list[tuple[str, str, str]]:
    """Return the id, project and directory of the sessions with turns to distill, the newest first.

    Sessions that the model has failed on go last, so that none can hold up the rest. `ended_by` does not apply to
    a session that is named.
    """
    query = (
        "SELECT id, project, cwd FROM (SELECT *, (SELECT coalesce(max(d.failures), 0) FROM "
        f"{_WAITING_TURNS.format(session='s.id')} GROUP BY NULL) AS failures FROM sessions s "
        f"WHERE {IN_FOLDERS} AND iif(?2 IS NULL, ended_at <= ?3, id = ?2)) "
        "WHERE failures IS NOT NULL ORDER BY failures, ended_at DESC, id"
    )
    return db.execute(query, (folder_list(folders), session_id, ended_by)).fetchall()


def waiting_turns(db: Connection, session_id: str) -> list[int]:
    """Return the `seq` of a session's prompts, replies and failed commands that are still to distill, in order."""
    query = f"SELECT t.seq FROM {_WAITING_TURNS.format(session='?')} ORDER BY t.position, t.seq"
    return [seq for (seq,) in db.execute(query, (session_id,))]


def has_prompt_containing(db: Connection, session_id: str, text: str) -> bool:
    query = (
        "SELECT 1 FROM turns t CROSS JOIN memories m ON m.seq = t.seq "
        "WHERE t.session_id = ? AND m.kind = 'prompt' AND instr(m.content, ?)"
    )
    return db.execute(query, (session_id, text)).fetchone() is not None


def newest_short_notes(db: Connection, project: str, max_chars: int, limit: int) -> list[int]:
    """Return the `seq` of a project's newest current notes of at most `max_chars`, the newest first."""
    query = (
        "SELECT seq FROM memories WHERE kind = 'note' AND state = 'current' AND project = ? AND length(content) <= ? "
        "ORDER BY occurred_at DESC LIMIT ?"
    )
    return [seq for (seq,) in db.execute(query, (project, max_chars, limit))]


def mark_done(db: Connection, seqs: Iterable[int]) -> None:
    db.executemany("INSERT OR REPLACE INTO distilled_turns VALUES (?, 1, 0)", ((seq,) for seq in seqs))


def add_failure(db: Connection, seqs: Sequence[int]) -> None:
    """Count one more failed call against each of these turns that is still stored."""
    db.execute(
        f"INSERT INTO distilled_turns SELECT seq, 0, 1 FROM memories WHERE seq {AMONG} "
        "ON CONFLICT DO UPDATE SET failures = failures + 1",
        (json.dumps(seqs),),
    )


def clear_failures(db: Connection) -> None:
    db.execute("DELETE FROM distilled_turns WHERE NOT done")


def count_given_up(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM distilled_turns WHERE failures >= ?", (MAX_FAILURES,)).fetchone()[0])


def delete_turns(db: Connection, seqs: Sequence[int]) -> bool:
    """Delete the rows of these turns, and tell whether any of them had only failures."""
    rows = db.execute(f"DELETE FROM distilled_turns WHERE seq {AMONG} RETURNING done", (json.dumps(seqs),)).fetchall()
    return not all(done for (done,) in rows)


def spending(db: Connection, day: str) -> tuple[int, int]:
    """Return the calls and the tokens that were charged to a day."""
    return db.execute("SELECT calls, tokens FROM distill_spending WHERE day = ?", (day,)).fetchone() or (0, 0)


def add_spending(db: Connection, day: str, *, calls: int, tokens: int) -> None:
    """Add to a day's spending. The amounts may be negative."""
    db.execute(
        "INSERT INTO distill_spending VALUES (?1, ?2, ?3) "
        "ON CONFLICT DO UPDATE SET calls = calls + ?2, tokens = tokens + ?3",
        (day, calls, tokens),
    )
