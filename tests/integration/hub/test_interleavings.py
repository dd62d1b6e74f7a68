"""Any interleaving of writes, forgets, syncs and faults ends with the same memories on every machine."""

import os
import random
import re
from contextlib import suppress
from unittest.mock import patch

import pytest

from indexer.consolidation.requests import Consolidate, UndoMerges
from indexer.graph import requests as graph
from indexer.graph.model import Entity, GraphAddress, ObservationsToAdd
from logs import origins
from logs.db import pins, topic_conflicts, topics
from logs.db.connection import snapshot
from logs.errors import BadInput
from logs.teammates import author_of, is_merge

SEEDS = range(*map(int, os.environ.get("HUB_SEEDS", "0 10").split()))
STEPS = 45
DUPLICATE = "The staging database is restored from production every night at two."


class Killed(BaseException):
    pass


class World:
    """Two people with two machines each, who share a project's notes."""

    def __init__(self, hub, seed):
        self.hub, self.random = hub, random.Random(seed)
        self.machines = [hub.machine(role, share=True) for role in ("dana", "dana", "eli", "eli")]
        self.forgets_teammates = seed % 3 == 0
        self.number, self.has_backup = 0, False
        self.written, self.forgotten = {}, {"dana": set(), "eli": set()}
        """By id, the role and the text of each note; and by role, the ids that it forgot."""
        self.transcripts = {machine: machine.home.transcript() for machine in self.machines}
        self.log = []

    def live(self):
        actions = {
            self.save: 3, self.correct: 3, self.add_to_topic: 4, self.replace_topic: 3, self.forget: 4, self.talk: 2,
            self.edit_graph: 2, self.pin: 1, self.save_duplicate: 2, self.consolidate: 1, self.undo_merge: 1,
            self.sync: 8, self.step: 3, self.die_before_acknowledging: 1, self.back_up_or_restore: 1, self.rejoin: 0.3,
        }  # fmt: skip
        for action in self.random.choices(list(actions), list(actions.values()), k=STEPS):
            machine = self.random.choice(self.machines)
            self.log.append(f"{self.machines.index(machine)} {action.__name__} {action(machine)}")

    def text(self):
        self.number += 1
        return f"fact-{self.number:03}"

    def pick(self, candidates):
        return self.random.choice(sorted(candidates, key=lambda memory: memory.content)) if candidates else None

    def notes(self, machine, clause="true"):
        return machine.memories(f"WHERE kind = 'note' AND origin != 'graph' AND {clause}")

    def save(self, machine, text=None, **arguments):
        text = text or self.text()
        self.written[machine.save_offline(text, **arguments).id] = (machine.role, text)
        return text

    def save_duplicate(self, machine):
        return self.save(machine, DUPLICATE)

    def correct(self, machine):
        if target := self.pick(self.notes(machine)):
            with suppress(BadInput):
                return target.content, self.save(machine, supersedes=[target.id])
        return None

    def add_to_topic(self, machine):
        return self.save(machine, topic="db")

    def replace_topic(self, machine):
        version = max((note.version for note in self.notes(machine, "topic = 'db' AND state = 'current'")), default=0)
        return self.save(machine, topic="db", expected_version=version)

    def forget(self, machine):
        target = self.pick(machine.memories("WHERE origin != 'graph'"))
        plan = machine.plan(target.id).memories if target else []
        if plan and (self.forgets_teammates or not any(memory.origin == origins.TEAMMATE for memory in plan)):
            self.forgotten[machine.role].update(machine.forget(target.id))
            return [memory.content for memory in plan]
        return None

    def talk(self, machine):
        self.transcripts[machine].prompt(text := self.text()).title(f"About {text}")
        self.transcripts[machine].tool("Read", {"file_path": f"/src/file{self.number}.py"})
        machine.read_transcripts()
        return text

    def edit_graph(self, machine):
        address, name = GraphAddress(0, machine.caller.project), self.random.choice("AB")
        request = self.random.choice(
            [
                graph.CreateEntities(address, [Entity(name, self.text(), [])]),
                graph.AddObservations(address, [ObservationsToAdd(name, [self.text()])]),
                graph.DeleteEntities(address, [name]),
            ]
        )
        machine.ask(request)
        return type(request).__name__, name

    def pin(self, machine):
        if target := self.pick(self.notes(machine)):
            with machine.context.db.transaction() as db:
                pins.put(db, target.id, pinned=self.random.random() < 0.7)

    def consolidate(self, machine):
        return len(machine.ask(Consolidate(None))["merges"])

    def undo_merge(self, machine):
        if merge := self.pick(self.notes(machine, "origin = 'merged' AND state = 'current'")):
            with suppress(AssertionError):
                return machine.ask(UndoMerges([merge.id]))
        return None

    def sync(self, machine):
        machine.sync()

    def step(self, machine):
        machine.client.step()

    def die_before_acknowledging(self, machine):
        with patch("indexer.hub.sending.record_sent", side_effect=Killed), suppress(Killed):
            machine.sync()
        machine.restart_leader()

    def back_up_or_restore(self, machine):
        self.hub.restore() if self.has_backup else self.hub.back_up()
        self.has_backup = True

    def rejoin(self, machine):
        machine.sync()
        machine.leave()
        machine.join()


def seen_by(machine):
    """Everything that a reader could tell two machines apart by."""
    with snapshot(machine.store) as db:
        return {
            "memories": {
                m.id: (m.state, author_of(m), topics.as_shown(db, m).content, m.session_id) for m in machine.memories()
            },
            "conflicts": sorted(m.content for m in topic_conflicts.of_all_topics(db)),
            "sessions": db.execute("SELECT id, title FROM sessions WHERE ended_at IS NOT NULL").fetchall(),
            "files": db.execute("SELECT * FROM session_files").fetchall(),
            "turns": sorted(db.execute("SELECT t.session_id, id, position FROM turns t JOIN memories USING (seq)")),
            "pins": db.execute("SELECT pins.* FROM pins JOIN memories USING (id)").fetchall(),
        }


def team_notes(machine):
    notes = machine.memories("WHERE kind = 'note' AND origin != 'graph'")
    with snapshot(machine.store) as db:
        shown = {note.id: (note.state, topics.as_shown(db, note).content) for note in notes}
    return {key: (state, re.sub(r", by the teammate \w+", "", text)) for key, (state, text) in shown.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_machine_ends_with_the_same_memories(hub, seed):
    world = World(hub, seed)
    world.live()
    print("\n".join(world.log))
    hub.settle()
    newcomers = [hub.machine(role) for role in ("dana", "eli")]
    hub.settle()

    for newcomer in newcomers:
        expected = seen_by(newcomer)
        for machine in (machine for machine in world.machines if machine.role == newcomer.role):
            for name, found in seen_by(machine).items():
                assert found == expected[name], f"{name} of machine {world.machines.index(machine)}"
            assert machine.link().unread_streams == 0
            assert not [problem for problem in machine.problems() if "set aside" in problem]
    if not world.forgets_teammates:
        assert team_notes(newcomers[0]) == team_notes(newcomers[1])

    at_hub = hub.text()
    for newcomer in newcomers:
        stored = {memory.id: memory for memory in newcomer.memories()}
        assert not stored.keys() & world.forgotten[newcomer.role]
        for key, (role, text) in world.written.items():
            is_kept = key not in world.forgotten[role] | world.forgotten[newcomer.role]
            assert (key in stored) == is_kept, text
            assert text == DUPLICATE or (text in at_hub) == (key not in world.forgotten[role]), text
        assert sum(note.topic == "db" and note.state == "current" for note in stored.values()) <= 1
        assert all(set(note.sources) <= stored.keys() for note in stored.values() if is_merge(note))
