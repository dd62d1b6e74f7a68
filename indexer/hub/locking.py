"""Work for one machine at a time, which holds an advisory lock, fetches the latest notes, and sends its own."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from indexer.hub.errors import HubError
from indexer.hub.placement import Placement
from indexer.hub.requests import CreateCheckedAtHub
from indexer.runtime.feature import LeaderContext
from logs.db.connection import snapshot
from logs.db.hub import link
from logs.db.hub.link import HubLink
from logs.inbox.requests import Create, Result

if TYPE_CHECKING:
    from indexer.hub.client import HubClient

# The share of a checked write's time that may pass before it is committed. The rest is for sending it.
_CHECKING_SHARE = 0.75

log = logging.getLogger(__name__)


def checked_write(
    leader: LeaderContext,
    get_client: Callable[[], "HubClient"],
    request: CreateCheckedAtHub,
    commit: Callable[[], Result],
) -> Result:
    """Commit a write to a topic once this store has every version that the hub has, and send it before any other.

    If the hub fails, the write is checked against this store alone. It can then turn out to be in conflict.
    """
    note, began = request.create.note, time.monotonic()
    if (replicated := _replicated(leader, note.project)) is None:
        return commit()
    joined, project, scope = replicated
    result, patience = None, request.seconds * _CHECKING_SHARE
    try:
        client = get_client()
        with client.holding_lock(joined, ("topic", scope, note.topic or ""), patience):
            client.catch_up(project, began + patience)
            _continue_in_any_folder(leader, joined, project, request.create)
            result = commit()
            if "error" not in result:
                client.catch_up(project, began + request.seconds)
    except HubError as error:
        result = result or commit()
        warning = (
            f"the hub has not confirmed it ({error.problem.problem}), so a write on another machine can still turn "
            "out to be in conflict with it"
        )
        return result | {"warnings": [*result.get("warnings", []), warning]}
    return result


def _continue_in_any_folder(leader: LeaderContext, joined: HubLink, project: str, create: Create) -> None:
    """Have a write find its topic, which may only just have been fetched into another folder of the project."""
    with snapshot(leader.store) as db:
        folders = Placement(db, joined, leader.policy()).folders_of(project)
    create.other_folders = [folder for folder in folders if folder != create.note.project]


@contextmanager
def elected(
    leader: LeaderContext, get_client: Callable[[], "HubClient"], folder: str, seconds: float
) -> Iterator[None]:
    """Be the one machine that consolidates a project. Raises `HubError` if another still is after `seconds`."""
    with ExitStack() as stack:
        if replicated := _replicated(leader, folder):
            joined, project, scope = replicated
            client = get_client()
            stack.enter_context(client.holding_lock(joined, ("consolidation", scope), seconds))
            client.catch_up(project)
        yield
        if replicated:
            try:
                client.catch_up(project)
            except HubError as error:
                log.warning("the merges stay in the outbox: %s", error)


def _replicated(leader: LeaderContext, folder: str) -> tuple[HubLink, str, str] | None:
    """Return the link, the project's key and the name under which it is locked, or None if it is not replicated."""
    with snapshot(leader.store) as db:
        if (joined := link.current(db)) is None or Placement(db, joined, leader.policy()).why_not_sent(folder):
            return None
        project = link.key_of_folder(db, folder)
    # A machine may not have heard yet that the project is shared, so all who have the project use one name.
    return joined, project, f"{project} {joined.role}" if project == link.PERSONAL else project
