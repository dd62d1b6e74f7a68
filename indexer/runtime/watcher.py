"""File events, which wake the lanes early. The lanes' own periodic scans are enough without them."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

import watchfiles

from logs.inbox import doorbell

# How often the watcher looks for events. It reports one after one to two steps, and each step costs an idle leader.
# With no doorbell, every write waits for it too.
_STEP_MS = 20 if doorbell.IS_AVAILABLE else 10

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, on_change: Callable[[set[str]], None]) -> None:
        self._on_change = on_change
        self._folders: list[str] = []
        self._stop = threading.Event()

    def watch(self, folders: list[str]) -> None:
        if folders != self._folders:
            self.stop()
            self._folders, self._stop = folders, threading.Event()
            threading.Thread(target=self._run, args=(folders, self._stop), name="watcher", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def _run(self, folders: list[str], stop: threading.Event) -> None:
        try:
            for changes in watchfiles.watch(
                *map(Path, folders),
                watch_filter=lambda change, _: change != watchfiles.Change.deleted,
                debounce=2 * _STEP_MS,
                step=_STEP_MS,
                stop_event=stop,
                ignore_permission_denied=True,
                # Under WSL it would poll every file. The lanes' own scans cover the drives that send no events.
                force_polling=False,
            ):
                self._on_change({path for _, path in changes})
        except (OSError, RuntimeError) as error:
            log.warning("no file events, so changes are found by scanning alone: %s", error)
