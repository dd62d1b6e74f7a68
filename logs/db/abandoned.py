"""Which turns were rewound, undone or refused.

The mark is on a turn, because a fork can keep a message that its original rewound. A memory is abandoned only if it
is marked in every session that has it.
"""

import json
from bisect import bisect_right
from collections.abc import Iterable
from operator import itemgetter
from sqlite3 import Connection


def turn_is_abandoned(turn: str) -> str:
    """Return the SQL condition that a row of `turns` is marked. `turn` is the row's name in the query."""
    is_its_mark = f"k.seq = {turn}.seq AND k.session_id = {turn}.session_id"
    return f"EXISTS (SELECT 1 FROM turn_marks k WHERE {is_its_mark} AND k.changes % 2)"


def memory_is_abandoned(seq: str) -> str:
    """Return the SQL condition that a memory is abandoned. `seq` is the column that holds its `seq`."""
    kept_turn = f"SELECT 1 FROM turns kept WHERE kept.seq = {seq} AND NOT {turn_is_abandoned('kept')}"
    return f"CASE WHEN EXISTS (SELECT 1 FROM turn_marks WHERE seq = {seq}) THEN NOT EXISTS ({kept_turn}) ELSE 0 END"


def memory_seqs(db: Connection) -> list[int]:
    """Return every abandoned memory."""
    query = f"SELECT DISTINCT seq FROM turn_marks marked WHERE {memory_is_abandoned('marked.seq')}"
    return [seq for (seq,) in db.execute(query)]


def turn_seqs(db: Connection, session_id: str) -> set[int]:
    """Return the turns that one session abandoned, whether or not another session kept them."""
    query = "SELECT seq FROM turn_marks WHERE session_id = ? AND changes % 2"
    return {seq for (seq,) in db.execute(query, (session_id,))}


def turns_at(db: Connection, session_id: str, thread: str, positions: range, said_before: str = "") -> list[int]:
    """Return a thread's turns at these positions. With `said_before`, leave out those from that time on."""
    query = (
        "SELECT seq FROM turns t WHERE session_id = ? AND thread = ? AND position >= ? AND position < ? "
        "AND (?5 = '' OR (SELECT occurred_at FROM memories m WHERE m.seq = t.seq) < ?5)"
    )
    return [seq for (seq,) in db.execute(query, (session_id, thread, positions.start, positions.stop, said_before))]


def turns_between(db: Connection, session_id: str, thread: str | None, after: str, before: str) -> list[int]:
    """Return a thread's turns, or with None every thread's, that lie strictly between two times."""
    query = (
        "SELECT seq FROM turns t CROSS JOIN memories USING (seq) WHERE t.session_id = ? "
        "AND t.thread = coalesce(?, t.thread) AND occurred_at > ? AND occurred_at < ?"
    )
    return [seq for (seq,) in db.execute(query, (session_id, thread, after, before))]


def mark(db: Connection, session_id: str, seqs: Iterable[int], *, abandoned: bool) -> None:
    """Set the mark on these turns of a session, or take it back."""
    if abandoned:
        query = (
            "INSERT INTO turn_marks SELECT seq, session_id, 1 FROM turns WHERE session_id = ? AND seq = ? "
            "ON CONFLICT DO UPDATE SET changes = changes + 1 WHERE changes % 2 = 0"
        )
    else:
        query = "UPDATE turn_marks SET changes = changes + 1 WHERE session_id = ? AND seq = ? AND changes % 2"
    db.executemany(query, ((session_id, seq) for seq in seqs))


def mark_subagents(db: Connection, session_id: str) -> None:
    """Mark the turns of each subagent that began its work in answer to an abandoned prompt."""
    if not db.execute("SELECT 1 FROM turn_marks WHERE session_id = ? LIMIT 1", (session_id,)).fetchone():
        return
    turns = "FROM turns t CROSS JOIN memories USING (seq) WHERE t.session_id = ?"
    query = f"SELECT occurred_at, {turn_is_abandoned('t')} {turns} AND t.thread = '' AND kind = 'prompt' ORDER BY 1"
    prompts = db.execute(query, (session_id,)).fetchall()
    query = f"SELECT min(occurred_at), json_group_array(seq) {turns} AND t.thread > '' GROUP BY t.thread"
    for began, seqs in db.execute(query, (session_id,)).fetchall():
        if (earlier := bisect_right(prompts, began, key=itemgetter(0))) and prompts[earlier - 1][1]:
            mark(db, session_id, json.loads(seqs), abandoned=True)


def marks_by_session(db: Connection) -> dict[str, dict[str, int]]:
    """Return, by session and by the id of the memory, how often each mark was set or taken back."""
    marks: dict[str, dict[str, int]] = {}
    query = "SELECT k.session_id, id, changes FROM turn_marks k CROSS JOIN memories USING (seq)"
    for session_id, memory_id, changes in db.execute(query):
        marks.setdefault(session_id, {})[memory_id] = changes
    return marks


def merge_mark(db: Connection, session_id: str, memory_id: str, changes: int) -> None:
    """Take another store's mark on a turn, unless this store has a later one."""
    db.execute(
        "INSERT INTO turn_marks SELECT seq, t.session_id, ? FROM memories CROSS JOIN turns t USING (seq) "
        "WHERE id = ? AND t.session_id = ? "
        "ON CONFLICT DO UPDATE SET changes = excluded.changes WHERE excluded.changes > changes",
        (changes, memory_id, session_id),
    )
