"""Compares the hub's streams with what this store has read of them, and notices a hub that has lost records."""

import logging
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from indexer.hub import conflicts
from indexer.hub.placement import Placement
from indexer.hub.rows import HubStream
from indexer.hub.server import tables
from indexer.hub.server.connection import HubConnection
from logs.db import project_folders
from logs.db.hub import link, outbox
from logs.db.hub.link import HubShare, StreamCursor, StreamName
from logs.memory import USER_FOLDER
from logs.teammates import Part

Shares = dict[tuple[str, Part], HubShare]
Cursors = dict[StreamName, StreamCursor]

log = logging.getLogger(__name__)


class SettledShare(NamedTuple):
    project: str
    part: Part
    sharing: int
    told: bool | None


def settle_shares(hub: HubConnection, role: str, streams: Sequence[HubStream], here: Shares) -> list[SettledShare]:
    """Tell the hub the choices that it lacks, and return the counts that differ from those here.

    A restored hub can have lost that sharing was stopped, so this comes before any record is sent.
    """
    there = {(s.name.project, s.name.part): s.sharing for s in streams if s.name.author == role and s.sharing}
    settled = []
    for key in sorted(here.keys() | there.keys()):
        share, sharing = here.get(key, HubShare()), there.get(key, 0)
        if share.wanted is not None or share.sharing > sharing:
            sharing = tables.set_sharing(hub, *key, share.sharing, share.wanted)
        elif share.sharing == sharing:
            continue
        settled.append(SettledShare(*key, sharing, share.wanted))
    return settled


def lost_streams(hub: HubConnection, role: str, streams: Sequence[HubStream], cursors: Cursors) -> set[StreamName]:
    """Return the streams that lack a commit that this store has seen. List the `streams` first, and then call this."""
    latest = {stream.name: stream.last_commit for stream in streams}
    doubtful = {
        name: cursor.last_commit
        for name, cursor in cursors.items()
        if cursor.last_commit not in (None, latest.get(name)) and (name in latest or name.author == role)
    }
    missing = tables.missing_commits(hub, list(filter(None, doubtful.values())))
    return {name for name, commit in doubtful.items() if commit in missing}


def start_over(db: Connection, role: str, lost: set[StreamName]) -> None:
    """Read these streams again and, if any is the user's own, offer the hub everything that this store has."""
    if any(name.author == role for name in lost):
        log.warning("the hub has lost records, as after restoring a backup: sending all that it lacks")
        lost = lost.union(name for name in link.cursors(db) if name.author == role)
        outbox.resend_everything(db)
    link.set_cursors(db, ((name, StreamCursor()) for name in lost))


def cursor_for(stream: HubStream, known: Cursors, role: str, shares: Shares, placement: Placement) -> StreamCursor:
    """Return where to go on reading a stream: from its start, if rows that were passed over may be wanted now."""
    conditions = placement.conditions(stream.name.project)
    if conditions and stream.name.author != role:
        own = shares.get((stream.name.project, "notes"), HubShare())
        conditions = f"{conditions} {own.sharing} {stream.sharing}" if own.is_on and stream.sharing % 2 else ""
    cursor = known.get(stream.name, StreamCursor())
    position = 0 if conditions not in ("", cursor.conditions) else cursor.position
    return StreamCursor(position, stream.last_commit, conditions)


def folders_to_queue(db: Connection, placement: Placement) -> dict[str, str]:
    """Return, with its project's key, each folder that may be sent now, or that has become part of another project."""
    due = {}
    for folder, sent_under in outbox.known_folders(db).items():
        if (project := placement.key_of(folder)) != sent_under and not placement.why_not_sent(folder):
            due[folder] = project
    return due


def queue_folders(db: Connection, placement: Placement, due: dict[str, str]) -> None:
    for folder, project in due.items():
        outbox.resend_folder(db, folder, project)
    in_use = project_folders.with_memories(db) | {USER_FOLDER}
    for project in set(due.values()):
        if len(folders := [folder for folder in placement.folders_of(project) if folder in in_use]) > 1:
            conflicts.unite_topics(db, folders)
