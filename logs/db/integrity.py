"""Checks and copies the database as a whole, for `doctor` and `backup`."""

from pathlib import Path
from sqlite3 import Connection


def first_corruption(db: Connection) -> str | None:
    """Return SQLite's description of the first damage that it finds, or None if the database is sound."""
    report: str = db.execute("PRAGMA integrity_check(1)").fetchone()[0]
    return None if report == "ok" else " ".join(report.split())


def stored_seqs(db: Connection, first: int, last: int) -> set[int]:
    return {seq for (seq,) in db.execute("SELECT seq FROM memories WHERE seq BETWEEN ? AND ?", (first, last))}


def stale_seqs(db: Connection, first: int, last: int) -> set[int]:
    """Return those in this range that were changed or erased since they were indexed."""
    return {seq for (seq,) in db.execute("SELECT seq FROM stale_postings WHERE seq BETWEEN ? AND ?", (first, last))}


def copy_to(db: Connection, empty_file: Path) -> int:
    """Copy the database, and return how many memories it holds. This ends the snapshot `db`."""
    (count,) = db.execute("SELECT count(*) FROM memories").fetchone()
    db.execute("COMMIT")
    # Unlike a page-by-page copy, this carries no remains of deleted rows.
    db.execute("VACUUM INTO ?", (str(empty_file),))
    return int(count)
