"""Merging stores gives the same current memories in any order."""

from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from logs.db import memory_log, topics
from tests.support.bare_store import PROJECT, BareStore, an_id

STEPS = st.lists(
    st.tuples(
        st.integers(0, 2),
        st.sampled_from(["save", "add", "add", "replace", "correct", "absorb", "forget", "sync", "sync"]),
        st.integers(0, 20),
    ),
    min_size=6,
    max_size=20,
)


def lived(steps):
    stores = [BareStore() for _ in range(3)]
    for number, (which, action, choice) in enumerate(steps, 1):
        store = stores[which]
        current, everything = store.current(), list(memory_log.stored(store.db, ""))
        plain = [memory.id for memory in current if not memory.topic]
        if action == "sync":
            store.merge(stores[choice % 3].export())
        elif action in ("add", "replace"):
            store.save(number, topic="db", replacing=action == "replace")
        elif action == "correct" and current:
            store.save(number, supersedes=[current[choice % len(current)].id])
        elif action == "absorb" and len(plain) > 1:
            store.save(number, parents=plain[:2], sources=plain[:2])
        elif action == "forget" and everything:
            store.forget(everything[choice % len(everything)].id)
        else:
            store.save(number)
    return stores


@given(STEPS, st.randoms(use_true_random=False))
def test_stores_that_import_each_other_agree(steps, random):
    stores = lived(steps)
    for store in stores:
        shuffled = random.sample(lines := store.export(), len(lines))
        copy = BareStore()
        for line in shuffled:
            copy.merge([line])
        assert copy.texts() == store.texts()
    exports = [store.export() for store in stores]
    outcomes = []
    for order in permutations(exports):
        merged = BareStore()
        for lines in (*order, order[0]):
            merged.merge(lines)
        outcomes.append(merged.texts())
    for store in stores:
        for lines in random.sample(exports, 3):
            store.merge(lines)
        outcomes.append(store.texts())
        assert sum(memory.topic == "db" for memory in store.current()) <= 1
    assert all(outcome == outcomes[0] for outcome in outcomes)


def test_concurrent_additions_add_up_and_raise_the_version():
    here, there = BareStore(), BareStore()
    here.save(1, topic="db")
    there.merge(here.export()).save(2, topic="db")
    here.save(3, topic="db")
    (head,) = here.merge(there.export()).current()
    assert (head.id, head.version) == (an_id(3), 3)
    assert [line[-6:] for line in head.content.split("\n\n")] == ["text 3", "text 2", "text 1"]


def test_the_later_replacement_wins_until_it_is_forgotten():
    here, there = BareStore(), BareStore()
    here.save(1, topic="db")
    there.merge(here.export()).save(3, topic="db", replacing=True)
    here.save(2, topic="db", replacing=True)
    assert here.merge(there.export()).texts() == ["text 3"]
    assert len(topics.versions(here.db, PROJECT, "db")) == 3
    here.forget(an_id(3))
    assert here.texts() == ["text 2"]


def test_a_corrected_note_stays_retired_after_its_correction_is_forgotten():
    here = BareStore()
    here.save(1)
    there = BareStore().merge(here.export())
    here.forget(here.save(2, supersedes=[an_id(1)]))
    assert there.merge(here.export()).texts() == []


def test_what_one_store_let_expire_stays_in_the_other():
    here = BareStore()
    here.save(1, kind="prompt")
    here.save(2, sources=[an_id(1)])
    there = BareStore().merge(here.export())
    here.forget(an_id(1), derived_too=False, expired=True)
    assert there.merge(here.export()).texts() == ["text 1", "text 2"]
    assert BareStore().merge(here.export()).texts() == ["text 2"]
