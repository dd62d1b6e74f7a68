"""Takes part in the election for as long as a window or a daemon runs."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NoReturn

from leader import members
from leader.host import take_standard_input
from logs.db.connection import check_sqlite
from logs.errors import StoreUnavailable
from recall.service import leader_client
from recall.service.caller import Caller
from recall.service.client_process import when_client_ends

log = logging.getLogger(__name__)


@contextmanager
def open_window(caller: Caller, warn: Callable[[str], None]) -> Iterator[None]:
    """List this process as a window, and start a leader whenever there is none, until the block ends.

    The process exits if its client does.
    """
    when_client_ends(_exit_without_client)
    try:
        leader_client.enrol(caller.store, "window", caller.project)
    except StoreUnavailable as error:
        warn(f"{error}; searching still works")
    log.info("window opened in %s", caller.project)
    with leader_client.candidate(caller.store, "window"):
        yield
    with suppress(OSError):
        members.leave(caller.store.home)


def _exit_without_client() -> None:
    log.info("window closed, because its client has ended")
    # The leader ends with this process, as it does when a client kills its server.
    os._exit(0)


def client_input() -> BinaryIO:
    """Return the client's pipe, which from now on is no longer standard input."""
    return open(take_standard_input(), "rb")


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
    check_sqlite()
    leader_client.enrol(caller.store, "daemon")
    if sys.platform == "win32":
        from indexer.windows_daemon import supervise_leader

        supervise_leader(caller.store, report)
        sys.exit(0)
    from indexer.daemon import Daemon  # this imports every feature, which a window must not

    Daemon(caller.store, report).run()
