"""Runs a hook's work under a deadline. The user waits for a hook, so it must neither fail nor be slow."""

import logging
import threading
from collections.abc import Callable

from logs.errors import describe

SECONDS = 1.75
"""With the start of a process, this stays within the 2 s that we promise."""
CLIENT_TIMEOUT_SECONDS = 5
"""How long a client is told to wait. It matters only for a hook that cannot even start."""

log = logging.getLogger(__name__)


def run_within_deadline(work: Callable[[], Callable[[], str]]) -> str:
    """Return a hook's text, or an empty one if `work` fails or is late.

    `work` returns its last step, which records the text as shown and returns it. That step runs only if it is in time.
    """
    finished: list[Callable[[], str]] = []

    def attempt() -> None:
        try:
            finished.append(work())
        except Exception as error:
            log.warning("a hook failed: %s", describe(error))

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(SECONDS)
    if thread.is_alive():
        log.warning("a hook gave up after %s s", SECONDS)
        return ""
    try:
        return finished[0]() if finished else ""
    except OSError as error:
        log.warning("a hook added nothing, since it could not note it as given: %s", describe(error))
        return ""
