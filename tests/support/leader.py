"""A leader that a test drives in its own process: no lock, no scheduler, and nothing runs until it is asked to."""

from indexer.discovery import offered
from indexer.sources import roots
from indexer.work import erasure, keywords, requests, transcripts
from indexer.work.feature import Leadership
from leader.pulse import Pulse
from logs.database import Writer


class SteppedLane:
    is_awaited = True

    def __init__(self, step):
        self.step = step

    def run_through(self):
        while self.step():
            pass


class SteppedLeader:
    def __init__(self, store):
        store.create()
        roots.register(store)
        features = offered("indexer.features", "FEATURE")
        self.context = lead = Leadership(store, Writer(store, "index", lambda: True), Pulse(), "index", features)
        self._transcripts = transcripts.TranscriptWork(lead)
        chores = [chore for feature in features for chore in feature.chores]
        steps = {
            requests.LANE: requests.InboxWork(lead).step,
            transcripts.LANE: self._transcripts.step,
            **{chore.name: chore.begin(lead) for chore in chores if chore.catches_up},
            keywords.LANE: keywords.KeywordWork(lead).step,
            erasure.LANE: next(chore for chore in chores if chore.name == erasure.LANE).begin(lead),
        }
        lead.lanes = {name: SteppedLane(step) for name, step in steps.items()}

    def run(self, *lanes):
        for name in lanes:
            self.context.lanes[name].run_through()
            self.context.pulse.busy.discard(name)

    def commit(self):
        self.run(requests.LANE)

    def catch_up(self):
        """Does what `local-recall index` waits for."""
        self._transcripts.notice(None)
        self.run(*self.context.lanes)
