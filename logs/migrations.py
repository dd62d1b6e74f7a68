"""The database's format. `schema/N/*.sql` takes a database from format N-1 to N, in one transaction."""

import sqlite3
from pathlib import Path

FORMAT = 1
_SCRIPTS = Path(__file__).with_name("schema")


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Bring the database up to FORMAT, within the caller's transaction."""
    for step in range(format_of(db) + 1, FORMAT + 1):
        for script in sorted((_SCRIPTS / str(step)).glob("*.sql")):
            # `executescript` would commit first, and a crash could then leave half a format.
            statement = ""
            for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
                statement += line
                if sqlite3.complete_statement(statement):
                    db.execute(statement)
                    statement = ""
        db.execute(f"PRAGMA user_version = {step}")
