"""Restores Claude Code's memory files under a renamed folder's new name."""

import os
from pathlib import Path

from filelock import FileLock
from msgspec import Struct

from indexer.claude_memory import parser
from indexer.claude_memory.tracked_file import entry_id
from logs.db import memory_log
from logs.durable import write_durably
from logs.errors import BadInput
from logs.inbox.requests import Forget
from logs.memory import Memory
from recall.service.caller import Caller
from recall.service.leader_client import leader_present
from recall.service.projects.stranded import StrandedMemory, stranded_memory
from recall.service.restore_lost import append_missing, size_warnings

RESTORED_SUFFIX = ".restored"


class RestoredMemory(Struct):
    dry_run: bool
    restored: list[StrandedMemory]
    warnings: list[str]


def restore_stranded(caller: Caller, project: str | None, *, dry_run: bool = False) -> RestoredMemory:
    """Copy stranded files to where Claude Code looks. A file that is there already gains the entries that it lacks.

    The old files are kept, with `RESTORED_SUFFIX` added to their names.
    """
    scope = caller.resolve_project(project)
    with caller.view() as view:
        projects = [scope] if scope else sorted(view.projects())
        result = RestoredMemory(dry_run, [s for path in projects for s in stranded_memory(caller, view, path)], [])
    for stranded in () if dry_run else result.restored:
        with FileLock(caller.store.home / "restore_stranded.lock"):
            for old in (Path(stranded.old_folder, name) for name in stranded.files):
                if old.exists():
                    result.warnings += _restore_file(caller, old, Path(stranded.new_folder, old.name))
    return result


def _restore_file(caller: Caller, old: Path, new: Path) -> list[str]:
    text, redactor = parser.read_file(str(old)), caller.redactor()
    new.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _keep_forgotten(caller, old, new, redactor.text(text))
    if os.path.lexists(new):
        entries = parser.entries_of(parser.with_plain_newlines(text), old.name)
        if redactor.text(text) != text:
            raise BadInput(f"{old} has private text, so copy what {new} lacks by hand, and then delete it")
        notes = [_as_note(entry) for entry in entries]
        warnings = append_missing(caller, str(new), notes, dry_run=False).warnings
    else:
        write_durably(new, old.read_bytes())
        warnings = size_warnings(str(new), text) if new.name == parser.INDEX else []
    kept = old.with_name(old.name + RESTORED_SUFFIX)
    while kept.exists():
        kept = kept.with_name(kept.name + RESTORED_SUFFIX)
    old.rename(kept)
    return warnings


def _keep_forgotten(caller: Caller, old: Path, new: Path, redacted: str) -> None:
    """Forget under its new id each entry that was forgotten. An id comes from the file's path, so it would return."""
    old_path, new_path = (os.path.join(os.path.realpath(path.parent), path.name) for path in (old, new))
    with caller.view() as view:
        ids = {entry_id(old_path, e.text): entry_id(new_path, e.text) for e in parser.entries_of(redacted, old.name)}
        forgotten = [ids[key] for key in ids if key in view.hidden or memory_log.is_forgotten(view.db, key)]
    if forgotten:
        with leader_present(caller.store) as leader:
            leader.ask(Forget(forgotten))


def _as_note(entry: parser.FileEntry) -> Memory:
    details = {"heading": entry.heading} if entry.heading else {}
    return Memory(id="", kind="note", subject="", content=entry.text, occurred_at="", project="", details=details)
