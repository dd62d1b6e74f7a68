"""Counts how often agents open each memory, which breaks ties in a search."""

import logging
import threading
from collections import Counter

from logs.errors import RecallError
from logs.inbox import queue
from logs.inbox.requests import Opened
from logs.store import Store
from recall.service.caller import Caller

_FLUSH_SECONDS = 2

log = logging.getLogger(__name__)


class OpenCounter:
    """Hands the counts to the leader a little later, so that a read never waits on the disk. It serves one store."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()

    def count(self, caller: Caller, memory_id: str) -> None:
        with self._lock:
            if not self._counts:
                timer = threading.Timer(_FLUSH_SECONDS, self._flush, (caller.store,))
                timer.daemon = True
                timer.start()
            self._counts[memory_id] += 1

    def _flush(self, store: Store) -> None:
        with self._lock:
            counts, self._counts = self._counts, Counter()
        try:
            queue.submit(store, Opened(dict(counts)))
        except RecallError as error:
            log.warning("reads were not counted: %s", error)
