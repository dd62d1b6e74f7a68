"""Records what a transcript tells of memory files. Conclusions are drawn later, from all of it together."""

import logging
import os
from contextlib import suppress
from sqlite3 import Connection

from indexer.claude_memory import locations, sightings
from indexer.claude_memory.changes import Change, change_of
from indexer.claude_memory.ledger import Ledger
from indexer.claude_memory.parser import FILE_BYTES, LIST_MARKER, entries_of, identity, read_file
from indexer.claude_memory.timeline import Version
from indexer.privacy import erasure
from indexer.runtime.feature import LeaderContext
from indexer.transcripts.events import GLANCE, UNRECORDED_LOAD, FileCall
from logs import clock
from logs.db import memory_log, selection
from logs.errors import BadInput, describe
from logs.memory import derived_id
from logs.privacy.policy import Policy
from logs.privacy.redaction import without_blocks

log = logging.getLogger(__name__)


def observe(lead: LeaderContext, db: Connection, call: FileCall, project: str) -> None:
    if call.tool not in (GLANCE, UNRECORDED_LOAD) and not call.path.endswith(".md"):
        return
    policy = lead.policy()
    # This runs in the transcript's transaction, which one odd call must not hold up for good.
    try:
        if call.tool == UNRECORDED_LOAD:
            sightings.record(db, _blank(call, policy, project), sightings.ANY_INDEX, None)
        elif call.tool == GLANCE:
            if _may_show_memory(lead, call, project):
                sightings.record(db, _blank(call, policy, project), sightings.ANY_FILE, None)
        else:
            _observe_file(lead, db, call, policy, project)
    except (BadInput, KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        log.warning("passed over a call that may touch a memory file: %s", describe(error))


def _observe_file(lead: LeaderContext, db: Connection, call: FileCall, policy: Policy, project: str) -> None:
    folder, name = os.path.split(os.path.normpath(os.path.join(call.where.cwd, os.path.expanduser(call.path))))
    owners = locations.owners(lead.store, db, call, folder, project)
    if not owners or not all(map(policy.records, owners)):
        return
    version, path = _blank(call, policy, owners[0]), os.path.join(os.path.realpath(folder), name)
    locations.register(db, os.path.dirname(path), owners[0])
    if call.tool == "Read":
        file = call.result.get("file", {}) if isinstance(call.result, dict) else {}
        is_whole = not (call.arguments.get("limit") or call.arguments.get("offset"))
        shown = policy.redactor.text(file.get("content") or call.shown)
        sightings.record(db, version, path, shown, is_whole=is_whole)
        return
    change = change_of(call)
    if max(len(change.after), len(change.before or "")) > FILE_BYTES:
        raise BadInput(f"{path} was larger than the limit of {FILE_BYTES:,} bytes")
    ledger = Ledger(db, path, policy.redactor)
    written = _record_change(ledger, version, change, call, path)
    _erase_action_quoting(lead, db, call, _forgotten_entries(ledger, change, name, policy))
    sightings.record(db, version, path, "\n".join(map(policy.redactor.text, (change.typed, call.shown, *written))))


def _forgotten_entries(ledger: Ledger, change: Change, name: str, policy: Policy) -> set[str]:
    """Return the entries that a change shows, but that were forgotten. The file keeps them, so writes repeat them."""
    forgotten = set()
    for text in (change.before or "", change.after):
        kept = {identity(item.entry.text) for item in ledger.listed(text)}
        forgotten |= {e.text for e in entries_of(policy.redactor.text(text), name) if identity(e.text) not in kept}
    return forgotten


def _erase_action_quoting(lead: LeaderContext, db: Connection, call: FileCall, entries: set[str]) -> None:
    action = memory_log.get(db, derived_id("claude-code", "action", call.key)) if entries else None
    if action and any(selection.quotes(action.content, entry) for entry in entries):
        erasure.erase(lead, db, [action.id])


def _record_change(ledger: Ledger, version: Version, change: Change, call: FileCall, path: str) -> list[str]:
    """Returns the entries that the call is known to have made."""
    before, after = ledger.listed(change.before or ""), ledger.listed(change.after)
    old_ids, new_ids = {item.id for item in before}, {item.id for item in after}
    version.is_edit, version.is_whole = call.tool != "Write", change.extent == "whole"
    if version.is_whole:
        found = ledger.keep(before, version)
        version.before = None if change.before is None else found
    else:
        version.before = [ledger.number(item) for item in before if item.id not in new_ids]
        # Without its line, the start of an Edit's text may be any part of an entry.
        is_cut = change.extent == "fragments" and not (LIST_MARKER.match(change.after) or change.after[:1] == "\n")
        after = [item for item in after[is_cut:] if item.id not in old_ids]
        if _has_private_part(path):
            after = []
    version.after = ledger.keep(after, version)
    ledger.add(version)
    return [item.entry.text for item in after if item.id not in old_ids]


def _has_private_part(path: str) -> bool:
    """A few lines out of such a file may lie within a block whose tags they do not show."""
    with suppress(OSError, BadInput):
        return without_blocks(text := read_file(path)) != text
    return False


def _may_show_memory(lead: LeaderContext, call: FileCall, project: str) -> bool:
    if "MEMORY.md" in call.path:
        return True
    if not any(sign in call.path for sign in (".md", "*", "grep", "rg ")) and " " in call.path:
        return False
    named = f"{call.path} {call.where.cwd}".replace("\\", "/")
    if "projects/" in named and "/memory" in named:
        return True
    return any(os.path.basename(folder) in named for folder in locations.chosen_folders(lead.store, project))


def _blank(call: FileCall, policy: Policy, project: str) -> Version:
    where = call.where
    session_id, thread, key = map(policy.redactor.text, (where.session_id, where.thread, call.key))
    at = clock.seconds_of(where.timestamp)
    return Version(at, [], call=key, session_id=session_id, thread=thread, project=project, is_copy=call.is_copy)
