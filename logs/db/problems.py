"""Stores the lasting problems that the leader finds, for `status` and `doctor` to show."""

from collections.abc import Callable
from sqlite3 import Connection

from logs import clock
from logs.problem import Problem

_NOTE_PROBLEM_DAYS = 7
_NOTE_PROBLEMS_LISTED = 20


def report(db: Connection, key: str, problem: Problem | None) -> None:
    """Set the problem known by `key`, or clear it."""
    if problem is None:
        db.execute("DELETE FROM problems WHERE key = ?", (key,))
    else:
        db.execute("INSERT OR REPLACE INTO problems VALUES (?, ?, ?)", (key, problem.problem, problem.repair))


def report_note(db: Connection, note_id: str, problem: str) -> None:
    """Record that a note was stored otherwise than its writer asked. `problem` must quote no text."""
    db.execute("INSERT OR REPLACE INTO note_problems VALUES (?, ?, ?)", (note_id, clock.now(), problem))


def redact(db: Connection, redacted: Callable[[str], str]) -> None:
    for key, problem, repair in db.execute("SELECT key, problem, repair FROM problems").fetchall():
        if (clean := Problem(redacted(problem), redacted(repair))) != Problem(problem, repair):
            report(db, key, clean)


def reported(db: Connection) -> dict[str, Problem]:
    """Return the problems by key, with the latest of those that notes had."""
    found = {key: Problem(*rest) for key, *rest in db.execute("SELECT key, problem, repair FROM problems")}
    since = clock.shifted(clock.now(), -86400 * _NOTE_PROBLEM_DAYS)
    query = "SELECT id, problem FROM note_problems WHERE at > ? ORDER BY at DESC LIMIT ?"
    for note_id, problem in db.execute(query, (since, _NOTE_PROBLEMS_LISTED)):
        repair = f"check it with `local-recall show {note_id}`; this is listed for {_NOTE_PROBLEM_DAYS} days"
        found[f"note {note_id}"] = Problem(f"note {note_id}: {problem}", repair)
    return found
