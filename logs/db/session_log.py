"""Sessions: their titles, the order of their turns, and the files that they touched."""

from collections.abc import Callable, Sequence
from sqlite3 import Connection

from msgspec import Struct

from logs import origins
from logs.db import abandoned, bulk, memory_log, processed_log
from logs.db.memory_log import folder_list
from logs.memory import Memory

GENERATED_TITLE, CHOSEN_TITLE, WITHHELD_TITLE = 1, 2, 3
"""A title gives way only to one of equal or higher rank."""

_COLUMNS = "id, client, project, cwd, branch, started_at, ended_at, title"


class Session(Struct):
    id: str
    client: str
    project: str
    cwd: str
    branch: str | None
    started_at: str
    ended_at: str
    title: str | None
    """The title that its client or its user gave it."""
    title_rank: int


def get(db: Connection, session_id: str) -> Session | None:
    query = f"SELECT {_COLUMNS}, title_rank FROM sessions WHERE id = ? AND ended_at IS NOT NULL"
    row = db.execute(query, (session_id,)).fetchone()
    return Session(*row) if row else None


def ids_with_prefix(db: Connection, prefix: str, limit: int) -> list[str]:
    query = "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT ?2"
    return [found for (found,) in db.execute(query, (prefix, limit))]


def projects(db: Connection) -> set[str]:
    return {project for (project,) in db.execute("SELECT DISTINCT project FROM sessions WHERE ended_at IS NOT NULL")}


def turn_order(db: Connection, session_id: str, folders: Sequence[str] | None = None) -> list[int]:
    """Return the `seq` of every turn, or of those in some folders: the main conversation, then each subagent's."""
    query = (
        "SELECT seq FROM turns t WHERE session_id = ?1 "
        "AND (?2 IS NULL OR (SELECT project FROM memories m WHERE m.seq = t.seq) IN (SELECT value FROM json_each(?2))) "
        "ORDER BY thread, position, seq"
    )
    return [seq for (seq,) in db.execute(query, (session_id, folder_list(folders)))]


def turn_count(db: Connection, session_id: str) -> int:
    return int(db.execute("SELECT count(*) FROM turns WHERE session_id = ?", (session_id,)).fetchone()[0])


def subagent_turns(db: Connection, session_id: str) -> set[int]:
    return {seq for (seq,) in db.execute("SELECT seq FROM turns WHERE session_id = ? AND thread > ''", (session_id,))}


def message_starts(db: Connection, session_id: str, kind: str) -> list[int]:
    """Return the `seq` of the main conversation's turns of one kind, in order. A long prompt gives its first chunk."""
    query = (
        "SELECT min(seq) FROM turns t CROSS JOIN memories USING (seq) WHERE t.session_id = ? AND t.thread = '' "
        # The chunks of a prompt share a position, but so can several actions.
        "AND kind = ? GROUP BY position, iif(kind = 'prompt', 0, seq) ORDER BY position"
    )
    return [seq for (seq,) in db.execute(query, (session_id, kind))]


def has_turns(db: Connection, session_id: str) -> bool:
    return db.execute("SELECT 1 FROM turns WHERE session_id = ? LIMIT 1", (session_id,)).fetchone() is not None


def is_same_message(earlier: Memory, later: Memory) -> bool:
    """Tell whether two memories that arrived one after the other are chunks of one long message."""
    if earlier.kind in ("action", "note") or later.details.get("chunk") == 0:
        return False
    return all(
        getattr(earlier, name) == getattr(later, name) for name in ("kind", "session_id", "thread", "occurred_at")
    )


def message_ids(db: Connection, memory: Memory) -> list[str]:
    """Return the ids of all chunks of the message that a memory is part of."""
    if memory.kind in ("action", "note"):
        return [memory.id]
    rows = db.execute(
        "SELECT m.id FROM turns here CROSS JOIN turns t CROSS JOIN memories m "
        "WHERE here.session_id = ? AND here.seq = ? AND m.seq = t.seq AND m.kind = ? AND m.occurred_at = ? "
        "AND (t.session_id, t.thread, t.position) = (here.session_id, here.thread, here.position)",
        (memory.session_id, memory.seq, memory.kind, memory.occurred_at),
    )
    return [key for (key,) in rows] or [memory.id]


def first_or_last_turn(
    db: Connection, session_id: str, kind: str, *, last: bool = False, abandoned_too: bool = False
) -> Memory | None:
    """Return the first or last turn of one kind in the main conversation."""
    order = "DESC" if last else "ASC"
    kept = "" if abandoned_too else f"AND NOT {abandoned.turn_is_abandoned('t')}"
    clause = (
        "WHERE seq = (SELECT t.seq FROM turns t CROSS JOIN memories m ON m.seq = t.seq "
        f"WHERE t.session_id = ? AND t.thread = '' AND m.kind = ? {kept} "
        f"ORDER BY t.position {order}, t.seq LIMIT 1)"
    )
    return next(memory_log.stored(db, clause, session_id, kind), None)


def last_compaction(db: Connection, session_id: str) -> str | None:
    """Return the time of the summary that a session's model goes on from. A recap for the user is not one."""
    query = (
        "SELECT max(occurred_at) FROM turns t CROSS JOIN memories USING (seq) WHERE t.session_id = ? AND t.thread = '' "
        "AND kind = 'summary' AND state = 'current' AND json_extract(details, '$.recap') IS NULL"
    )
    time: str | None = db.execute(query, (session_id,)).fetchone()[0]
    return time


def adjacent_turn(db: Connection, memory: Memory, kinds: tuple[str, ...], *, after: bool) -> Memory | None:
    """Return the nearest turn of these kinds before or after a memory, in its own thread."""
    sign, order = (">", "ASC") if after else ("<", "DESC")
    clause = (
        "WHERE seq = (SELECT t.seq FROM turns here CROSS JOIN turns t CROSS JOIN memories m "
        "WHERE here.session_id = ? AND here.seq = ? AND t.session_id = here.session_id "
        f"AND t.thread = here.thread AND (t.position, t.seq) {sign} (here.position, here.seq) "
        f"AND m.seq = t.seq AND m.kind IN ({', '.join('?' * len(kinds))}) "
        f"ORDER BY t.position {order}, t.seq {order} LIMIT 1)"
    )
    return next(memory_log.stored(db, clause, memory.session_id, memory.seq, *kinds), None)


def files(db: Connection, session_id: str, *, changed: bool) -> list[str]:
    query = "SELECT path FROM session_files WHERE session_id = ? AND changed = ? ORDER BY path"
    return [path for (path,) in db.execute(query, (session_id, changed))]


def files_of_kept_edits(db: Connection, session_id: str, folders: Sequence[str] | None) -> list[str]:
    """Return the files that a session changed by edits which it did not abandon, in these folders or in any."""
    query = (
        "SELECT DISTINCT json_extract(files, '$[0]') FROM turns t CROSS JOIN memories USING (seq) "
        f"WHERE t.session_id = ?2 AND files IS NOT NULL AND {memory_log.IN_FOLDERS} "
        f"AND NOT {abandoned.turn_is_abandoned('t')} ORDER BY 1"
    )
    return [path for (path,) in db.execute(query, (folder_list(folders), session_id))]


def add_turn(db: Connection, memory: Memory, position: int) -> bool:
    """Place a stored memory in the session that `memory` names. Return False if it was forgotten."""
    cursor = db.execute(
        "INSERT INTO turns SELECT ?, seq, ?, ? FROM memories WHERE id = ? ON CONFLICT DO UPDATE "
        # A subagent's report is in its own file too, but belongs where the main conversation received it.
        "SET thread = min(thread, excluded.thread), "
        "position = iif(excluded.thread < thread, excluded.position, position)",
        (memory.session_id, memory.thread, position, memory.id),
    )
    return bool(cursor.rowcount)


def add_new_turns(db: Connection, turns: Sequence[tuple[Memory, int]]) -> None:
    """Place memories that were just stored, each at its position in the session that it names."""
    bulk.insert_rows(db, "turns", [(memory.session_id, memory.seq, memory.thread, place) for memory, place in turns])


def add_imported_turn(db: Connection, session_id: str, memory_id: str, thread: str, position: int) -> bool:
    """Place a memory in a session, unless it has a place there already. Tell whether the memory is stored."""
    # The update changes nothing, but makes a turn that is already placed count.
    cursor = db.execute(
        "INSERT INTO turns SELECT ?, seq, ?, ? FROM memories WHERE id = ? "
        "ON CONFLICT DO UPDATE SET position = position",
        (session_id, thread, position, memory_id),
    )
    return bool(cursor.rowcount)


def extend(db: Connection, first: Memory, last: Memory, cwd: str) -> None:
    """Create or widen a session so that it covers these two turns."""
    db.execute(
        f"INSERT INTO sessions ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE SET "
        "client = excluded.client, project = iif(ended_at IS NULL, excluded.project, project), "
        "cwd = iif(ended_at IS NULL, excluded.cwd, cwd), "
        "branch = iif(excluded.ended_at >= coalesce(ended_at, ''), coalesce(excluded.branch, branch), branch), "
        "started_at = min(coalesce(started_at, excluded.started_at), excluded.started_at), "
        "ended_at = max(coalesce(ended_at, ''), excluded.ended_at)",
        (
            first.session_id,
            first.client,
            first.project,
            cwd,
            last.branch,
            first.occurred_at,
            last.occurred_at,
        ),
    )


def set_title(db: Connection, session_id: str, client: str, title: str | None, rank: int) -> None:
    db.execute(
        "INSERT INTO sessions (id, client, project, cwd, title, title_rank) VALUES (?, ?, '', '', ?, ?) "
        "ON CONFLICT DO UPDATE SET title = excluded.title, title_rank = excluded.title_rank "
        "WHERE excluded.title_rank >= title_rank",
        (session_id, client, title, rank),
    )


def withhold_title(db: Connection, session_id: str) -> None:
    """Remove a session's title and accept no later one. One is then taken from its conversation."""
    set_title(db, session_id, "", None, WITHHELD_TITLE)


def withhold_labels(db: Connection, session_id: str) -> None:
    """Erase a session's title and its list of files read, and keep both from being recorded again."""
    withhold_title(db, session_id)
    db.execute("DELETE FROM session_files WHERE session_id = ? AND NOT changed", (session_id,))


def is_withheld(db: Connection, session_id: str) -> bool:
    query = "SELECT 1 FROM sessions WHERE id = ? AND title_rank = ?"
    return db.execute(query, (session_id, WITHHELD_TITLE)).fetchone() is not None


def withhold_folder(db: Connection, session_id: str) -> None:
    """Replace a session's working folder with its project's."""
    db.execute("UPDATE sessions SET cwd = project WHERE id = ?", (session_id,))
    processed_log.conceal_paths(db, session_id)


def redact_labels(db: Connection, redact: Callable[[str], str]) -> None:
    """Redact every session's title, branch, working folder and file names."""
    db.create_function("redacted", 1, lambda text: text and redact(text))
    for table, column in (
        ("sessions", "title"),
        ("sessions", "branch"),
        ("sessions", "cwd"),
        ("session_files", "path"),
    ):
        db.execute(f"UPDATE OR REPLACE {table} SET {column} = redacted({column}) WHERE {column} != redacted({column})")


def add_file(db: Connection, session_id: str, path: str, *, changed: bool) -> None:
    db.execute(
        "INSERT INTO session_files VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET changed = max(changed, excluded.changed)",
        (session_id, path, changed),
    )


def credit_save(db: Connection, key: str, session_id: str, client: str) -> None:
    """Record that a transcript shows this session saving a note. `key` is the call's id or the note's."""
    if db.execute("INSERT OR IGNORE INTO saves VALUES (?, ?, ?)", (key, session_id, client)).rowcount:
        db.execute(
            "UPDATE memories SET session_id = ?1, client = ?2 WHERE (id = ?3 OR call_id = ?3) AND +origin = ?4",
            (session_id, client, key, origins.SAVED),
        )


def saver_of(db: Connection, note: Memory) -> tuple[str | None, str | None]:
    """Return the session and client that saved a note, by its transcript if that was read, or else by the note."""
    query = "SELECT session_id, client FROM saves WHERE key IN (?, ?)"
    return db.execute(query, (note.id, note.call_id)).fetchone() or (note.session_id, note.client)
