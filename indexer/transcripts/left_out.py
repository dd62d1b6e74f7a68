"""Follows up the transcripts that were read while their project was not recorded."""

from collections.abc import Container

from indexer.runtime.feature import LeaderContext
from logs.db import processed_log
from logs.db.connection import get_meta, set_meta, snapshot
from logs.privacy import opt_outs
from logs.problem import Problem
from logs.settings import why_excluded

_OPT_OUTS_UNKNOWN = "opt-outs unknown"


def adopt_unexplained_opt_outs(leader: LeaderContext) -> None:
    """Keep out each project that format 1 had left out, if its folder is gone and no setting says why."""
    with snapshot(leader.store) as db:
        if not get_meta(db, _OPT_OUTS_UNKNOWN):
            return
        folders = {f for _, _, progress in processed_log.entries(db, left_out_only=True) for f in progress.left_out}
    settings = leader.settings()
    opt_outs.assume_for_missing(leader.store, (f for f in folders if not why_excluded(settings, f)))
    with leader.db.transaction() as db:
        set_meta(db, _OPT_OUTS_UNKNOWN, None)


def readmit(leader: LeaderContext, known_paths: Container[str]) -> list[str]:
    """Mark those known transcripts whose project is now recorded to be read again, and return their paths."""
    policy = leader.policy()
    with snapshot(leader.store) as db:
        held = [(path, progress.left_out) for path, _, progress in processed_log.entries(db, left_out_only=True)]
    recorded = {folder for folder in {f for _, folders in held for f in folders} if policy.records(folder)}
    policy.remember_opt_outs()
    cause = next(iter(policy.unreadable.values()), None)
    repair = "correct that file; the project's transcripts are then read"
    leader.report("project file", Problem(f"a project is not recorded: {cause}", repair) if cause else None)
    if let_in := [path for path, folders in held if recorded.intersection(folders) and path in known_paths]:
        with leader.db.transaction() as db:
            for path in let_in:
                processed_log.read_again(db, path)
    return let_in
