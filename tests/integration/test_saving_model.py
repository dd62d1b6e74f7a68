"""Any sequence of saves, corrections, forgets, imports and leader restarts ends as a simple model says it should.

Each write has a marker word of its own, so the model needs to know only which markers are stored, and which show.
"""

import re
import tempfile
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from indexer.exchange.records import MemoryRecord, MergeRecords
from logs import clock
from logs.errors import BadInput, Conflict
from logs.inbox import queue
from recall.service.forget import forget
from tests.support.home import Home
from tests.support.local import Local

MARKER = re.compile(r"marker\d+x")
TOPICS = st.sampled_from(["cfg", "deploys"])
CHOICE = st.integers(0, 1000)


@dataclass
class Topic:
    versions: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)


class Saving(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.home = Home(Path(self.folder.name).resolve())
        self.local = Local(self.home)
        self.ids = {}
        """Every marker that was acknowledged, with its note's id."""
        self.forgotten = set()
        self.histories = []
        """For each plain note, its markers from the first version to the current one."""
        self.topics, self.replaced_by = {}, {}
        self.waiting_parts, self.joined_parts = [], []

    def teardown(self):
        self.settle()
        self.folder.cleanup()

    def write(self, **arguments):
        marker = f"marker{len(self.ids)}x"
        self.ids[marker] = self.local.queue(f"fact {marker}", **arguments).id
        return marker

    @rule()
    def save(self):
        self.histories.append([self.write()])

    @precondition(lambda self: self.histories)
    @rule(note=CHOICE, version=CHOICE)
    def correct_any_version(self, note, version):
        history = self.histories[note % len(self.histories)]
        history.append(self.write(supersedes=self.ids[history[version % len(history)]]))

    @rule(name=TOPICS)
    def add_to_topic(self, name):
        topic = self.topics.setdefault(name, Topic())
        topic.versions.append(marker := self.write(topic=name))
        topic.shown.append(marker)

    @precondition(lambda self: self.topics)
    @rule(choice=CHOICE, version=CHOICE)
    def correct_in_topic(self, choice, version):
        topic = list(self.topics.values())[choice % len(self.topics)]
        named = topic.versions[version % len(topic.versions)]
        is_current, corrected = named == topic.versions[-1], named
        while corrected in self.replaced_by:
            corrected = self.replaced_by[corrected]
        topic.versions.append(marker := self.write(supersedes=self.ids[named]))
        self.replaced_by[corrected] = marker
        topic.shown = [marker] if is_current else [*(other for other in topic.shown if other != corrected), marker]

    @precondition(lambda self: any(len(topic.versions) > 1 for topic in self.topics.values()))
    @rule()
    def correct_from_another_topic(self):
        topic = next(topic for topic in self.topics.values() if len(topic.versions) > 1)
        with pytest.raises(BadInput, match="another topic"):
            self.local.queue("refused", topic="elsewhere", supersedes=self.ids[topic.versions[0]])

    @rule(name=TOPICS, is_stale=st.booleans())
    def replace_topic(self, name, is_stale):
        self.local.leader.commit()
        topic, marker = self.topics.get(name, Topic()), f"marker{len(self.ids)}x"
        version = self.local.get(self.ids[topic.versions[-1]])["version"] if topic.versions else 0
        if is_stale:
            with pytest.raises(Conflict):
                self.local.save("refused", topic=name, expected_version=version + 1)
        else:
            self.ids[marker] = self.local.save(f"fact {marker}", topic=name, expected_version=version).id
            self.replaced_by |= dict.fromkeys(topic.versions[-1:], marker)
            self.topics[name] = Topic([*topic.versions, marker], [marker])

    @rule()
    def add_part(self):
        self.waiting_parts.append(self.write(buffer="review", parts=3))
        if len(self.waiting_parts) == 3:
            self.joined_parts += self.waiting_parts
            self.waiting_parts = []

    @rule(again=st.booleans(), choice=CHOICE)
    def import_note(self, again, choice):
        """A note that is known or was forgotten changes nothing."""
        if again and self.ids:
            self.local.leader.commit()
            marker = list(self.ids)[choice % len(self.ids)]
        else:
            self.ids[marker := f"marker{len(self.ids)}x"] = str(uuid.uuid4())
            self.histories.append([marker])
        fields = {"kind": "note", "subject": "s", "content": f"fact {marker}", "project": str(self.home.project)}
        queue.submit(
            self.local.store, MergeRecords([MemoryRecord(id=self.ids[marker], occurred_at=clock.now(), **fields)])
        )
        self.local.leader.commit()

    @precondition(lambda self: self.histories)
    @rule(note=CHOICE, version=CHOICE)
    def forget_any_version(self, note, version):
        history = self.histories[note % len(self.histories)]
        named = history[version % len(history)]
        self.forget(named, list(history) if named == history[-1] else [named])
        history[:] = [marker for marker in history if marker not in self.forgotten]
        self.histories = [history for history in self.histories if history]

    @precondition(lambda self: self.topics)
    @rule(choice=CHOICE)
    def forget_topic(self, choice):
        topic = self.topics.pop(list(self.topics)[choice % len(self.topics)])
        self.forget(topic.versions[-1], topic.versions)

    def forget(self, named, expected):
        plan = self.local.plan(self.ids[named])
        assert {memory.id for memory in plan.memories} == {self.ids[marker] for marker in expected}
        forget(self.local.caller, plan)
        self.forgotten.update(expected)

    @rule()
    def commit(self):
        self.local.leader.commit()

    @rule()
    def restart_leader(self):
        self.local.restart_leader()

    @rule()
    def settle(self):
        self.local.leader.catch_up()
        stored = {marker for content in self.home.contents() for marker in MARKER.findall(content)}
        assert stored == self.ids.keys() - self.forgotten
        in_topics = {marker for topic in self.topics.values() for marker in topic.shown}
        assert self.shown() == {history[-1] for history in self.histories} | in_topics | set(self.joined_parts)
        assert [marker for marker in self.forgotten if self.home.files_holding(marker)] == []
        assert "refused" not in self.home.contents() and not self.local.store.rejected.exists()

    @invariant()
    def plain_notes_show_at_once_and_forgotten_ones_never(self):
        shown = self.shown()
        assert not shown & self.forgotten
        for history in self.histories:
            assert shown.intersection(history) == {history[-1]}

    def shown(self):
        hits = self.local.search("", kind="note", limit=1000, max_tokens=10**6)
        return {marker for hit in hits for marker in MARKER.findall(hit["content"])}


TestSaving = Saving.TestCase
# Shrinking would take minutes.
TestSaving.settings = settings(phases=[Phase.generate], max_examples=25, stateful_step_count=30)
