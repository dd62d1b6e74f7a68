"""The leader's process, as the candidate that started it sees it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from leader.records import new_nonce
from leader.stamp import Heartbeat, Stamp

EXIT_LOCK_HELD = 75
"""Another process took the lock first."""
EXIT_REFUSED = 78
"""The child cannot lead, and its last line on standard error says why."""
NONCE_VARIABLE = "LOCAL_RECALL_LEADER_NONCE"
"""Carries the child's nonce, because its arguments are fixed by earlier releases."""

OWN_CONSOLE = 0
"""The creation flags that, on Windows, keep a child from the console's Ctrl-C, and from opening a window."""
if sys.platform == "win32":
    OWN_CONSOLE = subprocess.CREATE_NO_WINDOW


class LeaderChild:
    """Starts the process. Leaving the `with` block stops it."""

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        self._began = time.monotonic()
        self._nonce = new_nonce()
        # Its own session keeps it running when the terminal suspends or interrupts this window.
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=os.environ | {NONCE_VARIABLE: self._nonce},
            start_new_session=True,
            creationflags=OWN_CONSOLE,
        )
        self.last_error_line = ""
        self.ended = threading.Event()
        threading.Thread(target=self._read_errors, name="leader-stderr", daemon=True).start()

    def __enter__(self) -> "LeaderChild":
        return self

    def __exit__(self, *_: object) -> None:
        """Ask the child to stop by closing its input, and kill it if it does not."""
        with self.process as process:
            if process.stdin:
                process.stdin.close()
            self.ended.wait(2)
            try:
                process.wait(1)
            except subprocess.TimeoutExpired:
                process.kill()

    def wrote(self, record: Stamp | Heartbeat) -> bool:
        """Tell whether a record is this child's. On Windows, the PID of a venv's Python is not the one that we see."""
        return record.nonce == self._nonce if record.nonce else record.pid == self.process.pid

    def age(self) -> float:
        return time.monotonic() - self._began

    def _read_errors(self) -> None:
        for line in self.process.stderr or ():
            self.last_error_line = line.decode(errors="replace").strip()
        self.ended.set()
