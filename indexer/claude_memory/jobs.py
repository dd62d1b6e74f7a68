"""Registers the scan of Claude Code's memory files, and removes the checksums of forgotten or redacted text."""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.claude_memory import reads, tables
from indexer.claude_memory.parser import line_checksums
from indexer.claude_memory.scan import ScanJob
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs import origins
from logs.memory import Memory


def _on_erase(leader: LeaderContext, db: Connection, erased: Sequence[Memory]) -> None:
    """Delete the entries of erased notes, and the checksums of the lines that no other entry has."""
    ids = [memory.id for memory in erased if memory.origin == origins.MEMORY_FILE]
    for file, path in tables.files_with_notes(db, ids):
        before = tables.checksums_of_file(db, file)
        tables.delete_entries(db, file, ids)
        remaining = tables.checksums_of_file(db, file)
        if not remaining:
            tables.delete_history(db, file)
        reads.replace_checksums(db, path, before - remaining, {})


def _on_scrub(leader: LeaderContext, db: Connection) -> None:
    """Replace the checksums of the lines that a new redaction rule has changed."""
    for key, path, old, content in tables.entries_with_text(db):
        new = line_checksums(content)
        if old != new:
            tables.set_checksums(db, key, new)
            tables.clear_layout_checksum(db, key)
            reads.replace_checksums(db, path, old, dict(zip(old, new, strict=False)))
            tables.mark_unreconciled(db, path)


FEATURE = Feature(
    jobs=[PeriodicJob(lane_names.MEMORY_FILES, 2, ScanJob, catches_up=True)],
    on_erase=_on_erase,
    on_scrub=_on_scrub,
)
