"""Ties the life of a leader to the process that started it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable

_SECONDS_TO_STOP = 3


def die_with_parent() -> None:
    """Have Linux kill this process when the thread that started it ends."""
    if sys.platform == "linux":
        import ctypes

        pr_set_pdeathsig = 1
        ctypes.CDLL(None).prctl(pr_set_pdeathsig, signal.SIGKILL)


def take_standard_input() -> int:
    """Return a new descriptor for standard input, and put the null device in its place.

    On Windows, loading a DLL such as NumPy's inspects standard input, and so waits for any thread that is reading it.
    """
    descriptor = os.dup(0)
    with open(os.devnull, "rb") as null:
        os.dup2(null.fileno(), 0)
    return descriptor


def when_host_closes(then: Callable[[], None]) -> None:
    """Call back when the process that started this one closes our standard input or dies, and exit soon afterwards."""
    pipe = take_standard_input()

    def wait_for_close() -> None:
        while os.read(pipe, 64):
            pass
        then()
        # A host that has died cannot kill a leader that is slow to stop, and only Linux does so for it.
        time.sleep(_SECONDS_TO_STOP)
        os._exit(0)

    # A stopped leader reads no pipe, and would keep the lock for ever.
    die_with_parent()
    threading.Thread(target=wait_for_close, name="host", daemon=True).start()
