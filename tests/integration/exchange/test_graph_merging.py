"""One store's deletions in a graph take only what that store had."""

from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from indexer.exchange import import_batch, lineage
from indexer.exchange.records import MergeRecords
from indexer.graph import model, requests
from indexer.graph.edits import apply_edit
from indexer.graph.stored import StoredGraph
from logs.db import memory_log
from tests.support.bare_store import PROJECT, BareStore

ADDRESS = model.GraphAddress(model.DEFAULT_GRAPH, PROJECT)
NAMES = st.sampled_from(["Alice", "Bob"])
ACTIONS = st.sampled_from(["create", "create", "observe", "relate", "delete", "unobserve", "sync"])


def edit(store, kind, argument):
    request = kind(ADDRESS, [argument])
    store.forget(*apply_edit(StoredGraph(store.db, ADDRESS), request).ids_to_erase, derived_too=False)


def having(*observations, kind="person"):
    edit(store := BareStore(), requests.CreateEntities, model.Entity("Alice", kind, list(observations)))
    return store


def entities(store):
    return {entity.name: entity.observations for entity in StoredGraph(store.db, ADDRESS).read_all().entities}


def rows(store):
    return sorted((memory.id, memory.content) for memory in store.current())


def test_a_deleted_entity_stays_while_another_store_says_something_of_it():
    here, there = having("scratch"), having("owns billing", "scratch")
    edit(here, requests.DeleteEntities, "Alice")
    from_here, from_there = here.export(), there.export()
    assert entities(there.merge(from_here)) == entities(here.merge(from_there)) == {"Alice": ["owns billing"]}
    assert entities(BareStore().merge(there.export())) == {"Alice": ["owns billing"]}
    edit(there, requests.DeleteEntities, "Alice")
    assert entities(here.merge(there.export()).merge(from_there)) == {}


def test_a_deletion_that_covers_everything_holds_across_batches():
    here = having("scratch")
    before = here.export()
    edit(here, requests.DeleteEntities, "Alice")
    for lines in permutations([*before, *here.export()]):
        there = BareStore()
        for line in lines:
            there.merge([line])
        assert rows(there) == []


def test_an_entity_of_another_type_is_known():
    here, there = having(), having(kind="user")
    records = [lineage.record_of(there.db, memory) for memory in memory_log.stored(there.db, "")]
    verdict = import_batch.commit_batch(here.lead, here.db, MergeRecords(records))
    assert (verdict["edited"], verdict["counts"]["known"], here.texts()) == ([], 1, ["Alice (person)"])


@given(st.lists(st.tuples(st.integers(0, 2), ACTIONS, NAMES, st.integers(0, 2)), min_size=6, max_size=20), st.randoms())
def test_graphs_converge_in_any_order(steps, random):
    stores = [having("first") for _ in range(3)]
    for which, action, name, choice in steps:
        edits = {
            "create": (requests.CreateEntities, model.Entity(name, "person", [f"fact {choice}"])),
            "observe": (requests.AddObservations, model.ObservationsToAdd(name, [f"fact {choice}"])),
            "relate": (requests.CreateRelations, model.Relation(name, "Alice", f"knows {which}")),
            "delete": (requests.DeleteEntities, name),
            "unobserve": (requests.DeleteObservations, model.ObservationsToDelete(name, ["first", f"fact {choice}"])),
        }
        if action == "sync":
            stores[which].merge(stores[choice].export())
        else:
            edit(stores[which], *edits[action])
    exports = [store.export() for store in stores]
    lines, shuffled = [line for export in exports for line in export], BareStore()
    for line in random.sample(lines, len(lines)):
        shuffled.merge([line])
    for store in stores:
        for export in random.sample(exports, 3):
            store.merge(export)
        assert rows(store) == rows(shuffled)
