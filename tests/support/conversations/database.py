"""What the writers of clients that keep a database have in common."""

import sqlite3
from contextlib import closing, contextmanager

from tests.support.conversations.base import Conversation


class DatabaseConversation(Conversation):
    """A subclass sets `schema`, and writes each step with `finish`, which `half_written` puts off."""

    schema: str
    _put_off = None

    @contextmanager
    def database(self):
        """Commits and closes, as a client that has exited."""
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path)) as db:
                db.executescript(f"PRAGMA synchronous = OFF; {self.schema}; PRAGMA journal_mode = WAL")
        with closing(sqlite3.connect(self.path)) as db:
            db.execute("PRAGMA synchronous = OFF")
            with db:
                yield db

    def finish(self, write):
        if self._put_off is None:
            write()
        else:
            self._put_off.append(write)

    @contextmanager
    def half_written(self, step):
        self._put_off = []
        step()
        yield
        writes, self._put_off = self._put_off, None
        for write in writes:
            write()
