"""Puts lost entries back. This is the only code that writes a memory file of Claude Code's."""

import difflib
import os
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from filelock import FileLock

from indexer.claude_memory import parser
from logs.db.connection import snapshot
from logs.errors import BadInput, RecallError
from logs.memory import Memory
from logs.privacy.redaction import Redactor
from logs.store import Store


class Restoration(NamedTuple):
    file: str
    notes: list[Memory]
    diff: list[str]
    warnings: list[str]


def by_file(store: Store, notes: Sequence[Memory]) -> dict[str, list[Memory]]:
    """Each file's entries, in the order in which they were lost and had stood."""
    query = "SELECT path FROM claude_files WHERE key = (SELECT file FROM claude_entries WHERE id = ?)"
    files: dict[str, list[Memory]] = {}
    with snapshot(store) as db:
        for note in sorted(notes, key=lambda note: note.details["lost_at"]):
            for (path,) in db.execute(query, (note.id,)):
                files.setdefault(os.fsdecode(path), []).append(note)
    return files


def restore(store: Store, path: str, notes: list[Memory], redactor: Redactor, *, dry_run: bool) -> Restoration:
    """Only ever appends. No other writer takes a lock, so any rewrite could erase a line just added."""
    if not os.path.isdir(folder := os.path.dirname(path)):
        raise BadInput(f"nothing was restored to {path}: the folder {folder} is gone")
    if os.path.exists(path) and not os.path.isfile(path):
        raise BadInput(f"nothing was restored to {path}: it is not a file")
    name = os.path.basename(path)
    # Two restores at once would each add the entries.
    with FileLock(store.home / "restore.lock"):
        raw = parser.read_file(path) if os.path.exists(path) else ""
        before = parser.with_plain_newlines(redactor.text(raw))
        present = _identities(before, name)
        notes = [note for note in notes if parser.identity(note.content) not in present]
        addition = _addition(parser.with_plain_newlines(raw), name, notes)
        after = parser.with_plain_newlines(redactor.text(raw + addition))
        wanted = {parser.identity(note.content) for note in notes}
        if not _identities(after, name) >= present | wanted:
            raise BadInput(f"nothing was restored to {path}: close the <private> tag or code fence that it leaves open")
        if addition and not dry_run:
            with open(path, "ab", buffering=0) as file:
                file.write(addition.replace("\n", "\r\n" if "\r\n" in raw else "\n").encode())
                os.fsync(file.fileno())
            if not _identities(redactor.text(parser.read_file(path)), name) >= wanted:
                raise RecallError(f"something else wrote {path} at the same moment: run this again")
    warnings = _size_warnings(path, raw + addition) if notes and name == parser.INDEX else []
    diff = list(difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm=""))
    return Restoration(path, notes, diff, warnings)


def _size_warnings(path: str, text: str) -> list[str]:
    """Return a warning for each of Claude Code's limits on the index file that this text, as on disk, passes."""
    sizes = (
        (text.count("\n"), parser.INDEX_LINES_LOADED, "lines"),
        (len(text.encode()), parser.INDEX_BYTES_LOADED, "bytes"),
    )
    return [
        f"{path} has {size:,} {unit}, and Claude Code loads only {limit:,}"
        for size, limit, unit in sizes
        if size > limit
    ]


def _identities(text: str, name: str) -> set[str]:
    return {parser.identity(entry.text) for entry in parser.entries_of(text, name)}


def _addition(text: str, name: str, notes: list[Memory]) -> str:
    if not notes:
        return ""
    lines = [""] if text and not text.endswith("\n") else []
    heading, previous = parser.last_heading(text, name), text.removesuffix("\n").rpartition("\n")[2]
    for note in notes:
        if (own := note.details.get("heading", heading)) != heading:
            lines += [""] * bool(previous) + [own]
            heading, previous = own, own
        if previous and previous != heading and note.content.lstrip().startswith(("```", "~~~")):
            lines += ["", "---"]  # Else the code would belong to the entry above it.
        is_list = parser.LIST_MARKER.match(note.content) or note.content.startswith("|")
        lines += [""] * bool(previous and not is_list)
        # An indented item would become part of the one above it.
        lines += textwrap.dedent(note.content).split("\n")
        previous = lines[-1]
    return "\n".join(lines) + "\n"
