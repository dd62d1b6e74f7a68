"""A repository's files affect that project's shared notes, and nothing else."""

from itertools import permutations

from indexer.exchange.records import Tombstone
from indexer.sharing.jobs import trust_folder
from indexer.sharing.requests import TrustFolder
from logs.db import memory_log, topics
from logs.memory import derived_id
from tests.support.bare_store import PROJECT, BareStore, an_id, fields


def test_private_notes_cannot_be_superseded_forgotten_or_replaced():
    store = BareStore()
    mine, elsewhere = store.save(1), store.save(2, project="/other")
    store.pull(fields(3, parents=[mine, elsewhere]), fields(4, id=mine, retired=True, superseded_by=an_id(9)))
    store.pull(Tombstone(mine), Tombstone(elsewhere), Tombstone(an_id(8), "", [mine, elsewhere]))
    assert (store.texts(), store.texts("/other")) == (["text 1", "text 3"], ["text 2"])


def test_ids_cannot_be_taken_or_tombstoned_in_advance():
    store, of_a_turn = BareStore(), derived_id("a message")
    store.pull(fields(1, id=of_a_turn), fields(2), fields(3), Tombstone(an_id(3)), Tombstone(an_id(4)))
    store.pull(fields(6, parents=[an_id(5)]))
    store.save(7, id=of_a_turn, kind="prompt", project="/other")
    store.pull(fields(2), fields(3), fields(4), project="/other")
    laptop = BareStore()
    laptop.save(5)
    store.merge(laptop.export())
    assert store.texts("/other") == ["text 2", "text 3", "text 4", "text 7"]
    assert store.texts() == ["text 1", "text 2", "text 5", "text 6"]
    assert BareStore().merge(store.export()).texts("/other") == store.texts("/other")


def test_a_forget_file_gives_no_hold_on_a_private_note_that_comes_later():
    laptop = BareStore()
    mine = laptop.save(1)
    store = BareStore().pull(Tombstone(mine)).merge(laptop.export())
    store.pull(fields(2, parents=[mine]), Tombstone(mine), Tombstone(an_id(3), "", [mine]))
    assert store.texts() == ["text 1", "text 2"]


def test_a_file_cannot_choose_its_project_origin_or_session():
    (note,) = BareStore().pull(fields(1, project="/other", origin="saved", session_id="s", details={"a": 1})).current()
    assert (note.id, note.project, note.origin) == (an_id(1), PROJECT, "repository")
    assert (note.session_id, note.details) == (None, {})


def test_files_give_the_same_notes_in_any_order():
    files = [fields(1), fields(2, parents=[an_id(1)]), Tombstone(an_id(2), "", [an_id(1)]), fields(3)]
    for chosen in (files, [files[0], *files[2:]]):
        assert {tuple(BareStore().pull(*order).texts()) for order in permutations(chosen)} == {("text 3",)}


def test_notes_cannot_be_made_from_each_other():
    pair = [fields(one, parents=[an_id(other)], sources=[an_id(other)]) for one, other in ((1, 2), (2, 1), (3, 3))]
    store = BareStore().pull(*pair)
    assert [memory.sources for memory in memory_log.stored(store.db, "")] == [[an_id(2)], [], []]


def test_a_private_topic_is_kept_apart_until_the_project_shares():
    store = BareStore()
    store.save(1, topic="db")
    store.pull(fields(2, topic="db", base=an_id(2), parents=[an_id(1)]))
    assert store.texts() == ["text 1", "text 2"]
    trust_folder(store.lead, store.db, TrustFolder("/shop/local-recall", PROJECT, shares=True))
    assert store.texts() == ["text 2"]
    assert len(topics.versions(store.db, PROJECT, "db")) == 2


def test_a_note_forgotten_here_does_not_come_back_with_a_pull():
    store = BareStore().pull(fields(1))
    store.forget(an_id(1))
    assert store.pull(fields(1)).pull(fields(1), project="/second clone").current() == []


def test_a_note_of_an_unknown_origin_stays_private_when_the_project_shares():
    laptop = BareStore()
    laptop.save(1, topic="db")
    store = BareStore().merge([line.replace(b'"saved"', b'"another-tool"') for line in laptop.export()])
    store.pull(fields(2, topic="db", base=an_id(2), parents=[an_id(1)]))
    trust_folder(store.lead, store.db, TrustFolder("/shop/local-recall", PROJECT, shares=True))
    assert store.texts() == ["text 1", "text 2"]


def test_forgetting_a_shared_note_elsewhere_leaves_the_private_notes_made_from_it():
    store = BareStore().pull(fields(1), fields(2, sources=[an_id(1)]))
    lesson = store.save(3, sources=[an_id(1)])
    store.save(4, sources=[lesson])
    laptop = BareStore().merge(store.export())
    store.pull(Tombstone(an_id(1)))
    assert store.texts() == laptop.merge(store.export()).texts() == ["text 3", "text 4"]


def test_nor_do_they_go_when_a_teammate_forgets_a_note_that_the_user_shared():
    store = BareStore()
    store.save(1)
    laptop = BareStore().merge(store.pull(fields(1)).export())
    laptop.save(2, sources=[an_id(1)])
    before = laptop.export()
    store.pull(Tombstone(an_id(1)))
    assert laptop.merge(store.export()).texts() == store.merge(before).texts() == ["text 2"]
