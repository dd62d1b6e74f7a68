"""The queries behind session cards: steps through a conversation, and the filters of a list."""

import json
import os
from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from logs.db.abandoned import turn_is_abandoned
from logs.db.memory_log import AMONG
from logs.db.search import SAME_PATH, path_parameters
from logs.memory import Memory

_KEPT = f"NOT {turn_is_abandoned('t')}"
_TURNS = "turns t CROSS JOIN memories m ON m.seq = t.seq WHERE t.session_id = :session AND t.thread = :thread"
_CONDITIONS = {
    "folders": "project IN (SELECT value FROM json_each(:folders))",
    "since": "ended_at >= :since",
    "until": "started_at <= :until",
    "client": "client = :client",
    "paths": "id IN (SELECT session_id FROM session_files "
    "WHERE changed AND path IN (SELECT value FROM json_each(:paths)))",
    # A session can change branches. Its turns are searched only while the leader has not listed those.
    "branch": "(branch = :branch OR iif(EXISTS (SELECT 1 FROM cards WHERE session_id = s.id AND version), "
    "EXISTS (SELECT 1 FROM card_branches b WHERE b.session_id = s.id AND b.branch = :branch), "
    "EXISTS (SELECT 1 FROM turns t CROSS JOIN memories m ON m.seq = t.seq "
    "WHERE t.session_id = s.id AND m.branch = :branch)))",
}
# A session that began before a period and was resumed after it may have been idle throughout.
_ACTIVE_IN_PERIOD = (
    "(started_at >= :since OR ended_at <= :until OR EXISTS (SELECT 1 FROM turns t CROSS JOIN memories m "
    "ON m.seq = t.seq WHERE t.session_id = s.id AND m.occurred_at BETWEEN :since AND :until))"
)
# A subagent with a session of its own is listed as a part of its parent.
_IS_SUBAGENT = (
    "EXISTS (SELECT 1 FROM turns INDEXED BY turns_by_memory WHERE thread = s.id "
    "AND seq = (SELECT max(seq) FROM turns WHERE session_id = s.id))"
)


class TurnPlace(NamedTuple):
    """Where a turn stands in its thread. Places compare in the order of the conversation."""

    position: int
    seq: int


class TurnRow(NamedTuple):
    position: int
    seq: int
    kind: str
    failed: bool
    file: str | None
    """The file that it changed."""


class EditRow(NamedTuple):
    position: int
    seq: int
    thread: str
    id: str
    occurred_at: str
    project: str
    file: str


class SessionFilter(NamedTuple):
    """A session must pass every filter that is set."""

    folders: list[str] | None
    """The folders of a project, or None for all projects."""
    since: str | None = None
    until: str | None = None
    paths: list[str] | None = None
    """The session must have changed one of these files."""
    branch: str | None = None
    client: str | None = None


def first_thread(db: Connection, session_id: str) -> str:
    """Return the main conversation's empty name or, if only subagents of the session are stored, that of one."""
    return str(db.execute("SELECT min(thread) FROM turns WHERE session_id = ?", (session_id,)).fetchone()[0] or "")


def nearest_turn(
    db: Connection, session_id: str, thread: str, place: TurnPlace, kinds: Sequence[str], *, after: bool
) -> TurnPlace | None:
    """Return the nearest turn of these kinds after or before a place, passing over abandoned ones."""
    sign, order = (">", "ASC") if after else ("<", "DESC")
    query = (
        f"SELECT t.position, t.seq FROM {_TURNS} AND (t.position, t.seq) {sign} (:position, :seq) "
        f"AND instr(:kinds, m.kind) AND {_KEPT} ORDER BY t.position {order}, t.seq {order} LIMIT 1"
    )
    values = {"session": session_id, "thread": thread, "kinds": " ".join(kinds), **place._asdict()}
    row = db.execute(query, values).fetchone()
    return TurnPlace(*row) if row else None


def turns_at(db: Connection, session_id: str, thread: str, position: int) -> list[tuple[int, str]]:
    """Return the `seq` and kind of each turn at one position, in order."""
    query = f"SELECT t.seq, m.kind FROM {_TURNS} AND t.position = :position AND {_KEPT} ORDER BY t.seq"
    return db.execute(query, {"session": session_id, "thread": thread, "position": position}).fetchall()


def first_own_prompt(db: Connection, session_id: str) -> TurnPlace | None:
    """Return the first prompt that a fork did not take over from another session."""
    query = (
        f"SELECT t.position, t.seq FROM {_TURNS} AND m.kind = 'prompt' AND m.session_id = :session AND {_KEPT} "
        "ORDER BY t.position, t.seq LIMIT 1"
    )
    row = db.execute(query, {"session": session_id, "thread": ""}).fetchone()
    return TurnPlace(*row) if row else None


def is_said_in_sessions(db: Connection, prompt: Memory, count: int) -> bool:
    """Tell whether at least this many sessions of a prompt's folder have a prompt with the same first line."""
    query = (
        "SELECT count(*) FROM (SELECT DISTINCT session_id FROM memories "
        "WHERE kind = 'prompt' AND subject = ? AND project = ? LIMIT ?)"
    )
    return bool(db.execute(query, (prompt.subject, prompt.project, count)).fetchone()[0] == count)


def last_turn_by(db: Connection, session_id: str, thread: str, moment: str) -> TurnPlace | None:
    """Return a thread's last turn that occurred no later than a moment."""
    return _last_turn(db, session_id, thread, "m.occurred_at <= :value", moment)


def last_turn_on(db: Connection, session_id: str, thread: str, branch: str) -> TurnPlace | None:
    return _last_turn(db, session_id, thread, "m.branch = :value", branch)


def changed_paths(db: Connection, folders: list[str] | None, path: str) -> list[tuple[str, str, str]]:
    """Return each changed file that has a path's last components, with its session's working folder and project."""
    in_folders = "" if folders is None else f" AND {_CONDITIONS['folders']}"
    query = (
        "SELECT DISTINCT path, cwd, project FROM session_files f CROSS JOIN sessions s ON s.id = f.session_id "
        # The first test is much the quicker.
        f"WHERE changed AND instr(path, :name) AND {SAME_PATH.format('path')}{in_folders}"
    )
    values = {"name": os.path.basename(path), "folders": json.dumps(folders), **path_parameters(path)}
    return db.execute(query, values).fetchall()


def edits_of_files(db: Connection, session_id: str, seqs: list[int], paths: list[str]) -> list[EditRow]:
    """Return those of these edits that the session or its subagents made to these files, latest first."""
    query = (
        "SELECT t.position, t.seq, t.thread, id, occurred_at, project, json_extract(files, '$[0]') AS file "
        f"FROM turns t CROSS JOIN memories m ON m.seq = t.seq WHERE t.session_id = ? AND t.seq {AMONG} "
        f"AND (m.session_id = t.session_id OR t.thread != '') AND file {AMONG} "
        "ORDER BY occurred_at DESC, t.position DESC, t.seq DESC"
    )
    return list(map(EditRow._make, db.execute(query, (session_id, json.dumps(seqs), json.dumps(paths)))))


def places_of(db: Connection, session_id: str, seqs: list[int]) -> dict[int, tuple[str, TurnPlace, str]]:
    """Return the thread, place and time of each of these turns of a session."""
    query = (
        "SELECT t.thread, t.position, t.seq, occurred_at FROM turns t CROSS JOIN memories m ON m.seq = t.seq "
        f"WHERE t.session_id = ? AND t.seq {AMONG}"
    )
    rows = db.execute(query, (session_id, json.dumps(seqs)))
    return {seq: (thread, TurnPlace(position, seq), moment) for thread, position, seq, moment in rows}


def thread_rows(db: Connection, session_id: str, thread: str) -> list[TurnRow]:
    """Return the turns of a thread in order, without their text and without those that are abandoned."""
    query = (
        f"SELECT t.position, t.seq, m.kind, m.failed, json_extract(m.files, '$[0]') FROM {_TURNS} AND {_KEPT} "
        "ORDER BY t.position, t.seq"
    )
    return list(map(TurnRow._make, db.execute(query, {"session": session_id, "thread": thread})))


def session_ids(db: Connection, wanted: SessionFilter) -> list[str]:
    """Return the sessions that pass a filter, newest first."""
    where = "".join(f" AND {condition}" for name, condition in _CONDITIONS.items() if getattr(wanted, name) is not None)
    if wanted.since and wanted.until:
        where += f" AND {_ACTIVE_IN_PERIOD}"
    query = (
        f"SELECT id FROM sessions s WHERE ended_at IS NOT NULL{where} AND NOT {_IS_SUBAGENT} ORDER BY ended_at DESC, id"
    )
    lists = {"folders": json.dumps(wanted.folders), "paths": json.dumps(wanted.paths)}
    rows = db.execute(query, wanted._asdict() | lists)
    return [session_id for (session_id,) in rows]


def sessions_of_turns(db: Connection, seqs: list[int]) -> Iterator[str]:
    """Yield the sessions that have these turns, in their order. A fork shares turns with its original."""
    for seq in seqs:
        yield from (key for (key,) in db.execute("SELECT session_id FROM turns WHERE seq = ?", (seq,)).fetchall())


def sessions_titled(db: Connection, words: Sequence[str]) -> set[str]:
    """Return the sessions whose title from the client or the user has all of these lower-case words."""
    query = (
        "SELECT id FROM sessions WHERE title IS NOT NULL "
        "AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT instr(lower(title), value))"
    )
    return {session_id for (session_id,) in db.execute(query, (json.dumps(words),))}


def _last_turn(db: Connection, session_id: str, thread: str, condition: str, value: str) -> TurnPlace | None:
    query = (
        f"SELECT t.position, t.seq FROM {_TURNS} AND {condition} AND {_KEPT} "
        "ORDER BY t.position DESC, t.seq DESC LIMIT 1"
    )
    row = db.execute(query, {"session": session_id, "thread": thread, "value": value}).fetchone()
    return TurnPlace(*row) if row else None
