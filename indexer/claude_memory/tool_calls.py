"""Records what a transcript tells of memory files. Conclusions are drawn later, from all of it together."""

import logging
import os
from contextlib import suppress
from sqlite3 import Connection

from indexer.claude_memory import locations, reads, tables
from indexer.claude_memory.changes import TextChange, change_of
from indexer.claude_memory.parser import LIST_MARKER, MAX_BYTES, entries_of, identity, read_file
from indexer.claude_memory.timeline import FileVersion
from indexer.claude_memory.tracked_file import TrackedFile
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from indexer.transcripts.events import POSSIBLE_READ, UNRECORDED_LOAD, FileCall
from logs import clock
from logs.db import memory_log, selection
from logs.errors import BadInput, describe
from logs.memory import derived_id
from logs.privacy.policy import Policy
from logs.privacy.redaction import without_blocks

log = logging.getLogger(__name__)


def observe(leader: LeaderContext, db: Connection, call: FileCall, project: str) -> None:
    """Record what one tool call read from or wrote to a memory file. Any other call is ignored."""
    if call.tool not in (POSSIBLE_READ, UNRECORDED_LOAD) and not call.path.endswith(".md"):
        return
    policy = leader.policy()
    # This runs in the transcript's transaction, which one odd call must not block for ever.
    try:
        if call.tool == UNRECORDED_LOAD:
            reads.record_possible_read(db, _empty_version(call, policy, project), reads.ANY_INDEX)
        elif call.tool == POSSIBLE_READ:
            if _may_show_memory_file(leader, call, project):
                reads.record_possible_read(db, _empty_version(call, policy, project), reads.ANY_FILE)
        else:
            _observe_file(leader, db, call, policy, project)
    except (BadInput, KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        log.warning("passed over a call that may touch a memory file: %s", describe(error))


def _observe_file(leader: LeaderContext, db: Connection, call: FileCall, policy: Policy, project: str) -> None:
    folder, name = os.path.split(os.path.normpath(os.path.join(call.where.cwd, os.path.expanduser(call.path))))
    owners = locations.owners_of_folder(leader.store, db, call, folder, project)
    if not owners or not all(map(policy.records, owners)):
        return
    version, path = _empty_version(call, policy, owners[0]), os.path.join(os.path.realpath(folder), name)
    tables.add_folder(db, os.path.dirname(path), owners[0])
    if call.tool == "Read":
        result = call.result.get("file", {}) if isinstance(call.result, dict) else {}
        is_whole = not (call.arguments.get("limit") or call.arguments.get("offset"))
        shown = policy.redactor.text(result.get("content") or call.shown)
        reads.record_read(db, version, path, shown, is_whole=is_whole)
        return
    change = change_of(call)
    if max(len(change.after), len(change.before or "")) > MAX_BYTES:
        raise BadInput(f"{path} was larger than the limit of {MAX_BYTES:,} bytes")
    file = TrackedFile(db, path, policy.redactor)
    written = _record_change(file, version, change, call)
    _erase_action_quoting(leader, db, call, _forgotten_entries(file, change, name, policy))
    reads.record_read(
        db, version, path, "\n".join(map(policy.redactor.text, (change.text_in_call, call.shown, *written)))
    )


def _forgotten_entries(file: TrackedFile, change: TextChange, name: str, policy: Policy) -> set[str]:
    """Return the entries that a change shows, but that were forgotten. The file keeps them, so writes repeat them."""
    forgotten = set()
    for text in (change.before or "", change.after):
        kept = {identity(item.entry.text) for item in file.identify_entries(text)}
        forgotten |= {e.text for e in entries_of(policy.redactor.text(text), name) if identity(e.text) not in kept}
    return forgotten


def _erase_action_quoting(leader: LeaderContext, db: Connection, call: FileCall, entries: set[str]) -> None:
    """Erase the memory that records a call, if it quotes one of these forgotten entries."""
    action = memory_log.get(db, derived_id("claude-code", "action", call.key)) if entries else None
    if action and any(selection.quotes(action.content, entry) for entry in entries):
        erasure.erase(leader, db, [action.id])


def _record_change(file: TrackedFile, version: FileVersion, change: TextChange, call: FileCall) -> list[str]:
    """Store the version that a call made, and return the texts of the entries that it is known to have added."""
    before, after = file.identify_entries(change.before or ""), file.identify_entries(change.after)
    old_ids, new_ids = {item.id for item in before}, {item.id for item in after}
    version.is_edit, version.is_whole = call.tool != "Write", change.extent == "whole"
    if version.is_whole:
        before_keys = file.store_entries(before, version)
        version.before = None if change.before is None else before_keys
    else:
        version.before = [file.key_of(item) for item in before if item.id not in new_ids]
        # Without its line, the start of an Edit's text may be any part of an entry.
        if change.extent == "fragments" and not (LIST_MARKER.match(change.after) or change.after[:1] == "\n"):
            after = after[1:]
        after = [item for item in after if item.id not in old_ids]
        # A few lines out of such a file may lie within a private block whose tags they do not show.
        if _has_private_block(file.path):
            after = []
    version.after = file.store_entries(after, version)
    file.add_version(version)
    return [item.entry.text for item in after if item.id not in old_ids]


def _has_private_block(path: str) -> bool:
    with suppress(OSError, BadInput):
        return without_blocks(text := read_file(path)) != text
    return False


def _may_show_memory_file(leader: LeaderContext, call: FileCall, project: str) -> bool:
    """Tell whether a shell command or a search, whose text is `call.path`, may have shown a memory file."""
    if "MEMORY.md" in call.path:
        return True
    if not any(sign in call.path for sign in (".md", "*", "grep", "rg ")) and " " in call.path:
        return False
    text = f"{call.path} {call.where.cwd}".replace("\\", "/")
    if "projects/" in text and "/memory" in text:
        return True
    return any(os.path.basename(folder) in text for folder in locations.configured_folders(leader.store, project))


def _empty_version(call: FileCall, policy: Policy, project: str) -> FileVersion:
    """Return a version with a call's time and session, and no entries yet."""
    where = call.where
    session_id, thread, key = map(policy.redactor.text, (where.session_id, where.thread, call.key))
    at = clock.seconds_of(where.timestamp)
    return FileVersion(at, [], call=key, session_id=session_id, thread=thread, project=project, is_copy=call.is_copy)
