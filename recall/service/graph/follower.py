"""Keeps importing the file that MEMORY_FILE_PATH names, since the reference server may still be writing it.

Only additions are taken. That server loses writes, so a line that vanished is no proof of a deletion.
"""

import logging
import threading
import time
from pathlib import Path

from indexer.graph import jsonl
from indexer.graph.model import GraphAddress, Item, items_of
from indexer.graph.requests import ImportItems
from indexer.graph.stored import StoredGraph
from logs.db.connection import snapshot
from logs.errors import BadInput, RecallError, describe
from logs.inbox import queue
from logs.signature import file_signature
from recall.service.caller import Caller
from recall.service.graph import access, files
from recall.service.graph.access import FILE_VARIABLE

_POLL_SECONDS = 2

log = logging.getLogger(__name__)


class GraphFileFollower:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file_state: str | None = None
        self._seen: set[Item] = set()
        self._problems: list[str] = []

    def start(self, caller: Caller) -> None:
        """Poll the file in the background, so that `episodic_search` too finds what it gains."""
        if access.followed_file():
            threading.Thread(target=self._poll, args=(caller,), name="graph file", daemon=True).start()

    def catch_up(self, caller: Caller) -> str | None:
        """Import the file if it has changed. Return a warning if some or all of it is left out."""
        if (path := access.followed_file()) is None:
            return None
        with self._lock:
            try:
                self._import_if_changed(caller, path)
            except (BadInput, OSError) as error:
                return f"{FILE_VARIABLE} was not imported: {error}"
            if not self._problems:
                return None
            return f"{len(self._problems)} of the lines of {FILE_VARIABLE} were left out, first {self._problems[0]}"

    def _import_if_changed(self, caller: Caller, path: Path) -> None:
        if (signature := file_signature(path)) is None:
            self._problems = []
            return
        # This form is stored. In another form the file would be read again after an upgrade, whose new redaction
        # rules could then make a deleted item look new.
        state = f"{signature.inode} {signature.size} {signature.mtime_ns}"
        if state == self._file_state:
            return
        if not path.is_file():
            raise BadInput(f"{path} is not a file")
        address = access.address_of(caller)
        with snapshot(caller.store) as db:
            is_imported = StoredGraph(db, address).imported_file_state() == state
        self._problems = [] if is_imported else self._import(caller, address, path, state)
        self._file_state = state

    def _import(self, caller: Caller, address: GraphAddress, path: Path, state: str) -> list[str]:
        """Queue the file's new items, and return a message for each line that was left out."""
        caller.check_recorded("nothing was imported")
        graph, problems = jsonl.read(path, caller.redactor())
        # The reference server rewrites its whole file for every change, and little of it is new.
        items = list(items_of(graph))
        requests = files.import_requests(caller, address, [item for item in items if item not in self._seen])
        if not problems:
            requests.append(ImportItems(address, items=[], file_state=state))
        for request in requests:
            queue.submit(caller.store, request)
            access.wait_for_leader(caller.store, address)
        self._seen = set(items)
        return problems

    def _poll(self, caller: Caller) -> None:
        last_warning = None
        while True:
            try:
                warning = self.catch_up(caller)
            except RecallError as error:
                warning = f"{FILE_VARIABLE} was not imported: {describe(error)}"
            if warning and warning != last_warning:
                log.warning("%s", warning)
            last_warning = warning
            time.sleep(_POLL_SECONDS)
