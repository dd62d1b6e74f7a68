"""Takes part in the election for as long as a window or a daemon runs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from leader import members
from logs.errors import StoreUnavailable
from recall.service import leader_client
from recall.service.caller import Caller

log = logging.getLogger(__name__)


@contextmanager
def open_window(caller: Caller, warn: Callable[[str], None]) -> Iterator[None]:
    """List this process as a window, and start a leader whenever there is none, until the block ends."""
    try:
        leader_client.enrol(caller.store, "window", caller.project)
    except StoreUnavailable as error:
        warn(f"{error}; searching still works")
    log.info("window opened in %s", caller.project)
    with leader_client.candidate(caller.store, "window"):
        yield
    with suppress(OSError):
        members.leave(caller.store.home)


def move_window(caller: Caller, project: str) -> Caller:
    """List this window under another project, and return its caller for that project."""
    try:
        leader_client.enrol(caller.store, "window", project)
    except StoreUnavailable as error:
        log.warning("%s; searching still works", error)
    log.info("window moved to %s", project)
    return Caller(caller.store, project, is_agent=True)


def run_daemon(caller: Caller, report: Callable[[str], None]) -> NoReturn:
    """Lead in this process until it is signalled to stop. `report` is told of each change of role."""
    from indexer.daemon import Daemon  # this imports every feature, which a window must not

    leader_client.enrol(caller.store, "daemon")
    Daemon(caller.store, report).run()
