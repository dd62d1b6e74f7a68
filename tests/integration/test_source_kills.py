"""For every source, a leader that is killed while it reads ends with the same store as one that is not."""

import copy

import pytest

from tests.support.conversations.script import steps, stored
from tests.support.conversations.writers import WRITERS
from tests.support.local import Local

POINTS = [
    ("indexer.transcripts.ingest:TranscriptSlice.read", "after"),
    ("logs.db.session_log:add_turn", "after"),
    ("logs.db.processed_log:record", "after"),
    ("indexer.transcripts.jobs:TranscriptJob._commit", "after"),
]


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.__name__.removesuffix("Conversation"))
def test_a_kill_at_each_point_changes_nothing(home, writer):
    conversation = writer(home)
    script = steps(conversation)
    remaining = script * (len(POINTS) - 1)
    for kills, (target, when) in enumerate(POINTS, 1):
        # Each leader is killed with new steps to read, and all but the first go on from a cursor in mid-turn.
        count = 2 if kills == 1 else len(script)
        for step in remaining[:count]:
            step()
        del remaining[:count]
        home.run("index", env=home.fault(target, "kill", when, times=kills))
        assert home.faults_fired() == kills
    clean = copy.copy(home)
    clean.store = home.root / "second store"
    Local(clean).leader.catch_up()
    assert stored(home) == stored(clean)
    assert home.contents()
    assert home.json("doctor")["problems"] == []
