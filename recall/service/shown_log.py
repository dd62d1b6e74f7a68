"""Records what the hooks have shown each session. Its window's server and its hook processes share the record.

A session's file is only appended to, one `key claimant` a line, and the first line for a key wins. So two hooks
that race need no lock. It holds ids, never text.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, unquote

from logs.memory import derived_id
from logs.store import Store
from recall.service.already_shown import SessionContext

FORKED = "forked"
"""The key which says that the session began as a copy of another."""
COMPACTED = "compacted:"
"""The start of a key that gives the time of a compaction. The transcript has it too, but may not be read yet."""
_KEPT_SECONDS = 90 * 86400


class ShownLog:
    def __init__(self, store: Store, session_id: str) -> None:
        self._session_id = session_id
        self._folder = store.recalled
        self._path = self._folder / derived_id(session_id) if session_id else None

    def keys(self) -> set[str]:
        return set(self._claimants())

    def context(self) -> SessionContext:
        keys = self.keys()
        compactions = {key for key in keys if key.startswith(COMPACTED)}
        compacted_at = max(compactions, default="").removeprefix(COMPACTED)
        return SessionContext(self._session_id, keys - compactions - {FORKED}, compacted_at, FORKED in keys)

    def claim(self, keys: Iterable[str]) -> set[str]:
        """Record these keys as shown, and return those that nobody had claimed before."""
        claimant, wanted = os.urandom(4).hex(), set(keys)
        if self._path is None or not wanted:
            return wanted
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with open(self._path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write("".join(f"\n{quote(key)} {claimant}" for key in wanted).encode())
        claimants = self._claimants()
        return {key for key in wanted if claimants.get(key) == claimant}

    def drop_old_sessions(self) -> None:
        with suppress(FileNotFoundError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.unlink(entry.path)

    def _claimants(self) -> dict[str, str]:
        """Return the first claimant of each key."""
        if self._path is None or not self._path.is_file():
            return {}
        lines = self._path.read_text(encoding="ascii", errors="replace").splitlines()
        return {unquote(key): claimant for key, _, claimant in (line.partition(" ") for line in reversed(lines))}
