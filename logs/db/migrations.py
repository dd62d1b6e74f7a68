"""The database's format. `schema/N/*.sql` takes a database from format N-1 to N, in one transaction."""

import sqlite3
from pathlib import Path

FORMAT = 3
_SCRIPTS = Path(__file__).with_name("schema")


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Bring the database up to FORMAT, within the caller's transaction."""
    for step in range(format_of(db) + 1, FORMAT + 1):
        _run_all(db, _SCRIPTS / str(step))
        db.execute(f"PRAGMA user_version = {step}")


def add_stand_ins(db: sqlite3.Connection, found: int) -> None:
    """Give a read-only connection to a database of format `found` temporary stand-ins for what it lacks.

    Only a leader migrates, and a search just after an upgrade must not depend on there being one.
    """
    for step in range(found + 1, FORMAT + 1):
        _run_all(db, _SCRIPTS / "stand-ins" / str(step))


def _run_all(db: sqlite3.Connection, folder: Path) -> None:
    for script in sorted(folder.glob("*.sql")):
        _run(db, script)


def _run(db: sqlite3.Connection, script: Path) -> None:
    # `executescript` would commit first, and a crash could then leave half a format.
    statement = ""
    for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
