"""A leader that a test drives in its own process: no lock, no scheduler, and nothing runs until it is asked to."""

from indexer.index import keyword_job
from indexer.registry import FEATURES, FILE_CALL_OBSERVERS
from indexer.runtime import inbox, lane_names
from indexer.runtime.feature import LeaderContext
from indexer.transcripts import jobs, roots
from leader.watchdog import Watchdog
from logs.db.connection import Writer


class SteppedLane:
    is_awaited = True

    def __init__(self, step):
        self.step = step

    def run_and_wait(self):
        while self.step():
            pass


class SteppedLeader:
    def __init__(self, store):
        store.create()
        roots.register(store)
        features = FEATURES
        self.context = lead = LeaderContext(store, Writer(store, "index", lambda: True), Watchdog(), "index", features)
        self._transcripts = jobs.TranscriptJob(lead, FILE_CALL_OBSERVERS)
        periodic = [job for feature in features for job in feature.jobs]
        steps = {
            lane_names.INBOX: inbox.InboxJob(lead).step,
            lane_names.TRANSCRIPTS: self._transcripts.step,
            **{job.name: job.begin(lead) for job in periodic if job.catches_up},
            lane_names.KEYWORD_INDEX: keyword_job.KeywordJob(lead).step,
            lane_names.ERASE: next(job for job in periodic if job.name == lane_names.ERASE).begin(lead),
        }
        lead.lanes = {name: SteppedLane(step) for name, step in steps.items()}

    def run(self, *lanes):
        for name in lanes:
            self.context.lanes[name].run_and_wait()
            self.context.watchdog.busy.discard(name)

    def commit(self):
        self.run(lane_names.INBOX)

    def catch_up(self):
        """Does what `local-recall index` waits for."""
        self._transcripts.notice(None)
        self.run(*self.context.lanes)

    def close(self):
        """Its objects form cycles, so its files would otherwise stay open until a late garbage collection."""
        if self._transcripts:
            self._transcripts.stop()
        self.context.db._db.close()
        self._transcripts = self.context.lanes = None
