"""The leader's process, as the candidate that started it sees it."""

import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

EXIT_LOCK_HELD = 75
"""Another process took the lock first."""
EXIT_REFUSED = 78
"""The child cannot lead, and its last line on standard error says why."""


class LeaderChild:
    """Starts the process. Leaving the `with` block stops it."""

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        self._began = time.monotonic()
        # Its own session keeps it running when the terminal suspends or interrupts this window.
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=folder,
            start_new_session=True,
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

    def age(self) -> float:
        return time.monotonic() - self._began

    def _read_errors(self) -> None:
        for line in self.process.stderr or ():
            self.last_error_line = line.decode(errors="replace").strip()
        self.ended.set()
