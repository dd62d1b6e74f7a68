"""Trusting a project's memory folder, and turning sharing on and off."""

from pathlib import Path
from typing import Any

from indexer.exchange.records import LeaveFolders, UseFolder
from indexer.sharing import tables
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.inbox.requests import Result
from logs.origins import REPOSITORY
from recall.service.caller import Caller
from recall.service.leader_client import LeaderClient


def last_stored(caller: Caller) -> int:
    with snapshot(caller.store) as db:
        return memory_log.last_seq(db)


def use_folder(
    caller: Caller,
    leader: LeaderClient,
    folder: Path,
    since: int,
    *,
    shares: bool | None = None,
    write_missing: bool = False,
) -> Result:
    """`since` is `last_stored` from before there was a leader: what came after it counts as added."""
    caller.check_recorded("the memory folder was not read")
    pulled = "SELECT count(*) FROM memories WHERE seq > ? AND +project = ? AND origin = ?"
    result = leader.ask(UseFolder(str(folder), caller.project, shares, write_missing))
    # The leader's own round may have come first, and left nothing new for the request to count.
    with snapshot(caller.store) as db:
        (added,) = db.execute(pulled, (since, caller.project, REPOSITORY)).fetchone()
    counts = result["counts"]
    counts["known"] = max(counts.get("known", 0) + counts.get("added", 0) - added, 0)
    counts["added"] = added
    return result


def stop(caller: Caller, leader: LeaderClient) -> None:
    leader.ask(LeaveFolders(caller.project))


def state(caller: Caller) -> dict[str, Any]:
    query = "SELECT count(*) FROM shared_notes s CROSS JOIN memories USING (id) WHERE s.project = ? AND NOT forgotten"
    with snapshot(caller.store) as db:
        folders = tables.trusted(db, caller.project)
        (count,) = db.execute(query, (caller.project,)).fetchone()
    folder = max(folders, key=lambda found: found.shares, default=None)
    return {
        "project": caller.project,
        "folder": folder and folder.path,
        "trusted": bool(folder),
        "sharing": bool(folder and folder.shares),
        "paused": folder and caller.why_not_recorded(),
        "shared": count,
    }
