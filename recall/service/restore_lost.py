"""Puts lost entries back in Claude Code's memory files."""

import difflib
import os
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from filelock import FileLock
from msgspec import Struct

from indexer.claude_memory import parser, tables
from logs.durable import sync_file
from logs.errors import BadInput, RecallError
from logs.memory import Memory
from logs.view import ReadView
from recall.service import leader_client
from recall.service.caller import Caller
from recall.service.lost import LostEntry, lost_entries, lost_scope


class Restoration(Struct):
    dry_run: bool
    found: int
    """How many entries were lost. One whose text is in its file again by now is counted here, but not restored."""
    restored: list[LostEntry] = []
    diff: list[str] = []
    """The lines of a unified diff of the files, redacted."""
    warnings: list[str] = []
    failures: list[str] = []
    """The cause for each file that could not be restored. The other files are restored all the same."""


class AppendedEntries(NamedTuple):
    appended: list[Memory]
    diff: list[str]
    warnings: list[str]


def restore_lost(caller: Caller, project: str | None, ids: Sequence[str] = (), *, dry_run: bool = False) -> Restoration:
    """Append to their files the entries that `list_lost` gives for the same arguments."""
    scope = lost_scope(caller, project, ids)
    with leader_client.leader_present(caller.store) as leader:
        # A transcript that is not yet read may show that an entry was taken out on purpose.
        leader.read_sources()
        with caller.view() as view:
            entries = {entry.id: entry for entry in lost_entries(view, scope, ids)}
            notes_by_file = _notes_by_file(view, list(entries.values()))
        result = Restoration(dry_run, found=len(entries))
        for path, notes in notes_by_file.items():
            try:
                change = append_missing(caller, path, notes, dry_run=dry_run)
            except (RecallError, OSError) as error:
                result.failures.append(str(error))
                continue
            result.restored += (entries[note.id] for note in change.appended)
            result.diff += change.diff
            result.warnings += change.warnings
        # The files are written by now, so a failure here must not keep the caller from learning what was added.
        try:
            leader.read_sources()
        except RecallError as error:
            result.failures.append(str(error))
    return result


def _notes_by_file(view: ReadView, entries: Sequence[LostEntry]) -> dict[str, list[Memory]]:
    """Return each file's notes, the earliest loss first and then in the order in which they had stood."""
    notes = {note.id: note for note in view.by_ids(entry.id for entry in entries)}
    files: dict[str, list[Memory]] = {}
    for entry in sorted(entries, key=lambda entry: entry.lost_at):
        if path := tables.path_of_entry(view.db, entry.id):
            files.setdefault(path, []).append(notes[entry.id])
    return files


def append_missing(caller: Caller, path: str, notes: list[Memory], *, dry_run: bool) -> AppendedEntries:
    """Append those of these notes that a file lacks.

    No other writer takes a lock, so a rewrite of the file could erase a line that was just added.
    """
    redactor = caller.redactor()
    if not os.path.isdir(folder := os.path.dirname(path)):
        raise BadInput(f"nothing was restored to {path}: the folder {folder} is gone")
    if os.path.exists(path) and not os.path.isfile(path):
        raise BadInput(f"nothing was restored to {path}: it is not a file")
    name = os.path.basename(path)
    # Two restores at once would each add the entries.
    with FileLock(caller.store.home / "restore.lock"):
        raw = parser.read_file(path) if os.path.exists(path) else ""
        before = parser.with_plain_newlines(redactor.text(raw))
        present = _identities(before, name)
        missing = [note for note in notes if parser.identity(note.content) not in present]
        addition = _text_to_append(parser.with_plain_newlines(raw), name, missing)
        after = parser.with_plain_newlines(redactor.text(raw + addition))
        wanted = {parser.identity(note.content) for note in missing}
        if not _identities(after, name) >= present | wanted:
            raise BadInput(f"nothing was restored to {path}: close the <private> tag or code fence that it leaves open")
        if addition and not dry_run:
            with open(path, "ab", buffering=0) as file:
                file.write(addition.replace("\n", "\r\n" if "\r\n" in raw else "\n").encode())
                sync_file(file.fileno())
            if not _identities(redactor.text(parser.read_file(path)), name) >= wanted:
                raise RecallError(f"something else wrote {path} at the same moment: run this again")
    warnings = size_warnings(path, raw + addition) if missing and name == parser.INDEX else []
    diff = list(difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm=""))
    return AppendedEntries(missing, diff, warnings)


def size_warnings(path: str, text: str) -> list[str]:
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


def _text_to_append(text: str, name: str, notes: list[Memory]) -> str:
    """Return what to add to `text` so that each note is a separate entry of it, under its own heading."""
    if not notes:
        return ""
    lines = [""] if text and not text.endswith("\n") else []
    heading, previous_line = parser.last_heading(text, name), text.removesuffix("\n").rpartition("\n")[2]
    for note in notes:
        own_heading = note.details.get("heading", heading)
        if own_heading != heading:
            if previous_line:
                lines.append("")
            lines.append(own_heading)
            heading = previous_line = own_heading
        if previous_line and previous_line != heading and note.content.lstrip().startswith(("```", "~~~")):
            lines += ["", "---"]  # Without a rule, the code would belong to the entry above it.
        is_item_or_row = parser.LIST_MARKER.match(note.content) or note.content.startswith("|")
        if previous_line and not is_item_or_row:
            lines.append("")
        # An indented item would become part of the one above it.
        lines += textwrap.dedent(note.content).split("\n")
        previous_line = lines[-1]
    return "\n".join(lines) + "\n"
