"""Keeps importing the file that MEMORY_FILE_PATH names, since the reference server may still be writing it.

Only additions are taken. That server loses writes, so a line that vanished is no proof of a deletion.
"""

import logging
import threading
import time
from pathlib import Path

from indexer.graph import jsonl
from indexer.graph.edits import last_imported
from indexer.graph.model import Address, Merge, Piece, pieces_of
from logs.db.connection import snapshot
from logs.errors import BadInput, RecallError, describe
from logs.inbox import queue
from recall.service.caller import Caller
from recall.service.graph import access, files

_POLL_SECONDS = 2

log = logging.getLogger(__name__)


class Follower:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._state: str | None = None
        self._seen: set[Piece] = set()
        self._problems: list[str] = []

    def start(self, caller: Caller) -> None:
        """Follow between calls too, so that `episodic_search` finds what the file gains."""
        if access.chosen_file():
            threading.Thread(target=self._poll, args=(caller,), name="graph file", daemon=True).start()

    def catch_up(self, caller: Caller) -> str | None:
        """Returns a warning if some or all of the file is left out."""
        if (path := access.chosen_file()) is None:
            return None
        with self._turn:
            try:
                self._import_if_changed(caller, path)
            except (BadInput, OSError) as error:
                return f"{access.VARIABLE} was not imported: {error}"
            if not self._problems:
                return None
            return f"{len(self._problems)} of the lines of {access.VARIABLE} were left out, first {self._problems[0]}"

    def _import_if_changed(self, caller: Caller, path: Path) -> None:
        try:
            found = path.stat()
        except FileNotFoundError:
            self._problems = []
            return
        if (state := f"{found.st_ino} {found.st_size} {found.st_mtime_ns}") == self._state:
            return
        if not path.is_file():
            raise BadInput(f"{path} is not a file")
        address = access.address_of(caller)
        with snapshot(caller.store) as db:
            is_imported = last_imported(db, address) == state
        self._problems = [] if is_imported else self._import(caller, address, path, state)
        self._state = state

    def _import(self, caller: Caller, address: Address, path: Path, state: str) -> list[str]:
        caller.check_recorded("nothing was imported")
        graph, problems = jsonl.read(path, caller.redactor())
        # The reference server rewrites its whole file for every change, and little of it is new.
        pieces = list(pieces_of(graph))
        requests = files.merges(caller, address, [piece for piece in pieces if piece not in self._seen])
        if not problems:
            requests.append(Merge(address=address, pieces=[], completes=state))
        for request in requests:
            queue.submit(caller.store, request)
            access.give_leader_time(caller.store, address)
        self._seen = set(pieces)
        return problems

    def _poll(self, caller: Caller) -> None:
        logged = None
        while True:
            try:
                warning = self.catch_up(caller)
            except RecallError as error:
                warning = f"{access.VARIABLE} was not imported: {describe(error)}"
            if warning and warning != logged:
                log.warning("%s", warning)
            logged = warning
            time.sleep(_POLL_SECONDS)
