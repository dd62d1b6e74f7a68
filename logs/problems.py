"""Lasting problems that the leader found, for `status` and `doctor` to show."""

from sqlite3 import Connection

from msgspec import Struct


class Problem(Struct, frozen=True):
    problem: str
    repair: str


def report(db: Connection, key: str, problem: Problem | None) -> None:
    """Set the problem known by `key`, or clear it."""
    if problem is None:
        db.execute("DELETE FROM problems WHERE key = ?", (key,))
    else:
        db.execute("INSERT OR REPLACE INTO problems VALUES (?, ?, ?)", (key, problem.problem, problem.repair))


def reported(db: Connection) -> dict[str, Problem]:
    return {key: Problem(*rest) for key, *rest in db.execute("SELECT key, problem, repair FROM problems")}
