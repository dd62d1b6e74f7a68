"""Brings the store and its index up to date."""

import os
from collections.abc import Callable

from msgspec import Struct

from indexer.index.runtime import missing_runtime
from logs.errors import RecallError
from logs.inbox.requests import CatchUp
from logs.privacy import opt_outs
from logs.problem import Problem
from logs.settings import PROJECT_FILE
from recall.service.caller import Caller
from recall.service.found_clients import SourceStatus
from recall.service.leader_client import leader_present
from recall.service.status import Backlog, MemoryCounts, get_status


class IndexResult(Struct):
    added: int
    """How many more current memories there are than before."""
    memories: MemoryCounts
    backlog: Backlog
    sources: list[SourceStatus]
    problems: list[Problem]
    notices: list[str] = []


def update_index(
    caller: Caller, *, rebuild: bool = False, embed: bool = False, while_waiting: Callable[[], None] = lambda: None
) -> IndexResult:
    """Return once everything new is stored and indexed, and what was forgotten is erased.

    `rebuild` builds the keyword index again. `embed` also waits for the vectors. `while_waiting` is called often.
    """
    if caller.project and os.path.isfile(os.path.join(caller.project, PROJECT_FILE)):
        # The leader may have no other way to learn of this folder, whose opt-out also covers its deleted worktrees.
        caller.store.create()
        opt_outs.remember(caller.store, caller.project, caller.project)
    with leader_present(caller.store) as leader:
        before = get_status(caller).memories.total
        embed = embed and caller.settings().embedder != "off"
        if embed and (cause := missing_runtime()):
            raise RecallError(f"cannot embed: {cause}")
        result = leader.ask(CatchUp(rebuild=rebuild, embed=embed), while_waiting)
        if failures := result.get("failures"):
            raise RecallError("; ".join(dict.fromkeys(failures.values())))
        status = get_status(caller)
    added = max(status.memories.total - before, 0)
    return IndexResult(added, status.memories, status.backlog, status.sources, status.problems, status.notices)
