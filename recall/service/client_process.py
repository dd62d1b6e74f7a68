"""Finds the client that started this server, and notices when it is gone."""

import os
import re
import stat
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import psutil

_POLL_SECONDS = 1
_LAUNCHER = re.compile(r"local-recall|uvx?|pipx|(?:ba|da|z)?sh|cmd|powershell|pwsh", re.IGNORECASE)
_OUR_COMMAND = re.compile(r"""(?:local-recall(?:\.exe)?["']?|-m recall) serve\b""", re.IGNORECASE)


@cache
def client_pid() -> int | None:
    """Return the nearest ancestor that does more than launch this server, or None if that cannot be seen from here.

    Call this first while standard input is still the client's pipe.
    """
    pid = os.getppid()
    try:
        while pid and _is_launcher(process := psutil.Process(pid)):
            pid = process.ppid()
    except psutil.NoSuchProcess:
        return None
    return pid or None


def when_client_ends(then: Callable[[], None]) -> None:
    """Call back once the client has ended. Its pipe stays open if another process has inherited it."""

    def wait_for_end(pid: int) -> None:
        while _is_running(pid):
            time.sleep(_POLL_SECONDS)
        then()

    if pid := client_pid():
        threading.Thread(target=wait_for_end, args=(pid,), name="client", daemon=True).start()


def _is_launcher(process: psutil.Process) -> bool:
    """Tell whether a process only passes on the client's pipe, as `uvx` and a venv's Python on Windows do."""
    with suppress(psutil.AccessDenied, OSError):
        if sys.platform == "linux":
            own_input = os.fstat(0)
            is_pipe = stat.S_ISFIFO(own_input.st_mode) or stat.S_ISSOCK(own_input.st_mode)
            return is_pipe and os.path.samestat(own_input, os.stat(f"/proc/{process.pid}/fd/0"))
        argv = process.cmdline()
        if argv[1:] == sys.orig_argv[1:]:
            return True
        # The name counts too: a client may have our command among its own arguments.
        is_known = _LAUNCHER.fullmatch(process.name().lower().removesuffix(".exe"))
        return bool(is_known and _OUR_COMMAND.search(" ".join(argv)))
    return False


def _is_running(pid: int) -> bool:
    """Tell whether any process has this PID. If another has taken it since the last poll, the server only lives on."""
    if sys.platform == "win32":
        return psutil.pid_exists(pid)
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)
