"""Reads transcripts into a store as the leader does, in the test's process."""

from indexer.transcripts.ingest import TranscriptSlice
from indexer.transcripts.sources import SOURCES
from logs.db import abandoned, processed_log
from logs.db.connection import Writer
from logs.privacy.policy import Policy
from logs.settings import Settings
from logs.store import Store


class Ingest:
    def __init__(self, folder):
        self.writer = Writer(Store(folder), "index", lambda: True)
        self.policy = Policy(Store(folder), Settings())

    def __call__(self, path, client="claude-code"):
        while True:
            with self.writer.transaction() as db:
                self.progress, extractor = processed_log.progress_of(db, str(path))
                read_slice = TranscriptSlice(
                    SOURCES[client].transcript_at(str(path)), self.progress, self.policy, lambda position: None
                )
                read_slice.read(processed_log.file_states(db).get(str(path)), extractor, ())
                read_slice.commit(db, [])
                self.bytes_read = read_slice.bytes_read
            if read_slice.at_end:
                return self.rows("SELECT kind, content FROM memories ORDER BY seq")

    def rows(self, query):
        with self.writer.transaction() as db:
            return db.execute(query).fetchall()

    def turns(self, session_id=None):
        """Returns each turn in order as `kind: content`, with `~` before those that are abandoned."""
        query = (
            f"SELECT t.session_id, iif({abandoned.turn_is_abandoned('t')}, '~', '') || kind || ': ' || content "
            "FROM turns t JOIN memories USING (seq) ORDER BY t.session_id, t.thread, position, seq"
        )
        return [turn for session, turn in self.rows(query) if session_id in (None, session)]
