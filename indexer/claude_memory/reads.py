"""Records which lines of a memory file each session was shown, as checksums, and answers what it had seen."""

import os
from collections.abc import Iterable, Mapping
from sqlite3 import Connection

from indexer.claude_memory import tables
from indexer.claude_memory.loss_detection import SeenBySession
from indexer.claude_memory.parser import INDEX, line_checksums
from indexer.claude_memory.timeline import FileVersion

ANY_INDEX = ""
"""The path of a possible read of any folder's `MEMORY.md`."""
ANY_FILE = "*"
"""The path of a possible read of any memory file."""


def record_read(db: Connection, call: FileVersion, path: str, redacted_text: str, *, is_whole: bool = False) -> None:
    """Record that a call showed its session this text of a file."""
    _record(db, call, path, sorted(set(line_checksums(redacted_text))), is_whole=is_whole)


def record_possible_read(db: Connection, call: FileVersion, path: str) -> None:
    """Record that a call may have shown any part of `ANY_INDEX` or `ANY_FILE`, as a shell command can."""
    _record(db, call, path, None, is_whole=False)


def _record(db: Connection, call: FileVersion, path: str, checksums: list[int] | None, *, is_whole: bool) -> None:
    is_new = tables.add_read(db, call, path, checksums, is_whole=is_whole)
    # A subagent's transcript can be read before its parent's, whose reads count for the subagent too.
    if is_new and not call.thread:
        tables.mark_overwritten_files_unreconciled(db, call.session_id)


def seen_before(db: Connection, path: str, checksums: Mapping[int, list[int]], call: FileVersion) -> SeenBySession:
    """Return what a call's session had seen of a file by then. `checksums` has the lines of each entry.

    A subagent may start with its parent's context, so the parent's reads count for it, but not the other way round.
    """
    paths = [path, ANY_FILE, ANY_INDEX] if os.path.basename(path) == INDEX else [path, ANY_FILE]
    seen_lines: set[int] = set()
    whole_read_at = possible_read_at = 0.0
    for read in tables.reads_until(db, call, paths):
        if read.checksums is None:
            possible_read_at = max(possible_read_at, read.at)
        elif read.call != call.call:
            seen_lines.update(read.checksums)
            if read.is_whole:
                whole_read_at = max(whole_read_at, read.at)
    entries = frozenset(entry for entry, lines in checksums.items() if seen_lines.issuperset(lines))
    return SeenBySession(entries, whole_read_at, possible_read_at)


def replace_checksums(db: Connection, path: str, old: Iterable[int], replacements: Mapping[int, int]) -> None:
    """Remove checksums from every read of a file, and put in the replacement of each that has one."""
    old = set(old)
    for row, checksums in tables.checksums_of_reads(db, path):
        if removed := old & checksums:
            added = {replacements[checksum] for checksum in removed if checksum in replacements}
            tables.set_checksums_of_read(db, row, checksums - removed | added)
