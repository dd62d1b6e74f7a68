"""The warnings that tell a search's reader that the store is incomplete or behind."""

import os
from collections.abc import Iterator
from sqlite3 import Connection

from leader.stamp import Holder, holder
from logs.db import memory_log, problems
from logs.db.connection import current_epoch
from logs.view import ReadView
from recall.service.caller import Caller
from recall.service.confinement import without_other_projects
from recall.service.found_clients import unread_transcripts
from recall.service.problems import set_aside_transcripts
from recall.service.project_names import unknown_project

# The lasting problems whose keys start with one of these leave something out of the store.
_GAP_KEYS = ("unreadable folder", "project file", "transcript line", "memory file", "folder ")
_RUN_INDEX = "Run `local-recall index`."


def store_warnings(caller: Caller, view: ReadView, unsearched: int) -> list[str]:
    """Return the warnings for a search of this view. `unsearched` counts the memories that the index lacks."""
    leader = holder(caller.store.home)
    warnings = list(_leader_warnings(leader, view.db) if leader else _leaderless_warnings(caller, view.db))
    warnings += _gap_warnings(view.db)
    if unsearched:
        advice = "It is being built." if leader else _RUN_INDEX
        warnings.append(f"{unsearched} older memories were not searched, because the index lacks them. {advice}")
    if queued := sum(not create.buffer for create in view.queued.needing_leader):
        warnings.append(f"{queued} writes to topics are queued, and show once a leader commits them.")
    return [without_other_projects(caller, warning) for warning in warnings]


def project_warnings(caller: Caller, view: ReadView, project: str | None) -> list[str]:
    """Return why a project has nothing to search: it is unknown, or its history seems to be under an old name."""
    if project is None or view.confined_to:
        return []
    if any(memory_log.has_project(view.db, folder) for folder in view.folders(project) or ()):
        return []
    if not os.path.isdir(project):
        return [f"Nothing was searched: {unknown_project(view, project)}."] if view.projects() else []
    if caller.why_left_out(project):
        return []
    # Few searches come this far, and a command's time is mostly that of its imports.
    from recall.service.projects.suggestions import earlier_folders

    return [
        f"{merge.old} is gone. If it was this project, this brings its history here: {merge.command}"
        for merge in earlier_folders(caller, view, project)
    ]


def _leader_warnings(leader: Holder, db: Connection) -> Iterator[str]:
    """Yield what the leader says of itself. It reports what it cannot read, so no folder need be listed here."""
    if leader.state == "stalled":
        yield f"The leader is stalled ({leader.stall}), so recent conversation may be missing."
        return
    for cause in sorted(set(leader.failures.values())):
        yield f"Results may be stale: {cause}"
    if leader.state == "indexing" or not current_epoch(db):
        yield "Indexing is under way, so results may be partial."


def _leaderless_warnings(caller: Caller, db: Connection) -> Iterator[str]:
    if not current_epoch(db):
        yield f"Nothing has been indexed yet, so no conversation was searched. {_RUN_INDEX}"
        return
    unreadable: list[OSError] = []
    if unread := unread_transcripts(caller.store, db, caller.settings(), unreadable):
        count = "1 transcript has" if unread == 1 else f"{unread:,} transcripts have"
        yield f"No leader is running, and {count} conversation that is not yet stored. {_RUN_INDEX}"
    if unreadable and "unreadable folder" not in problems.reported(db):
        yield _incomplete([f"cannot list transcripts: {error}" for error in unreadable])


def _gap_warnings(db: Connection) -> Iterator[str]:
    if set_aside := set_aside_transcripts(db):
        yield _incomplete([f"a transcript is set aside: {path} ({cause})" for path, cause in set_aside.items()])
    reported = problems.reported(db)
    for start in _GAP_KEYS:
        if causes := [problem.problem for key, problem in reported.items() if key.startswith(start)]:
            yield _incomplete(causes)


def _incomplete(causes: list[str]) -> str:
    """Return one warning for any number of like causes, so that a reply stays small."""
    more = f", and {len(causes) - 1:,} more like it, which `local-recall status` lists" if len(causes) > 1 else ""
    return f"Results may be incomplete: {causes[0]}{more}"
