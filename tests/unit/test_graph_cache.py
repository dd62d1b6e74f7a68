"""The graph that a window keeps in memory is always the one in the database."""

import sqlite3
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from indexer.graph.assembled import GraphCache
from indexer.graph.model import EntityItem, GraphAddress, ObservationItem, Relation, RelationItem
from indexer.graph.stored import StoredGraph
from logs.db.migrations import migrate

ADDRESS = GraphAddress(0, "/shop")
_NAMES, _TEXTS = st.sampled_from(["Ada", "bo", "ΟΔΟΣ"]), st.sampled_from(["", "a\nb", "A", "b", "Σ"])
_ITEMS = st.one_of(
    st.builds(EntityItem, _NAMES, _TEXTS, st.just(0)),
    st.builds(ObservationItem, _NAMES, st.just(0), _TEXTS, st.just(0)),
    st.builds(RelationItem, st.builds(Relation, _NAMES, _NAMES, _TEXTS), st.just(0)),
)
_STATEMENTS = st.sampled_from(
    [
        "DELETE FROM memories WHERE seq = ?",
        "UPDATE memories SET content = 'redacted' WHERE seq = ?",
        "UPDATE memories SET project = '/other' WHERE seq = ?",
        "UPDATE memories SET details = json_set(details, '$.place', 1) WHERE seq = ?",
    ]
)
_CHANGES = st.one_of(_ITEMS, st.tuples(_STATEMENTS, st.integers(1, 8)))


def new_database():
    migrate(db := sqlite3.connect(":memory:"))
    return closing(db)


def names(cache, stored):
    with cache.current(stored) as graph:
        return [entity.name for entity in graph.whole().entities]


@given(st.lists(st.lists(_CHANGES, max_size=5), max_size=8), st.booleans(), _TEXTS | _NAMES)
def test_the_cache_follows_every_change(rounds, is_confined, query):
    with new_database() as db:
        cache, stored = GraphCache(), StoredGraph(db, GraphAddress(0, "/shop", is_confined))
        for changes in rounds:
            for change in changes:
                db.execute(change[0], change[1:]) if isinstance(change, tuple) else stored.add(change)
            expected = stored.read_all()
            with cache.current(stored) as graph:
                assert graph.whole() == expected
                assert graph.search(query).entities == [
                    entity
                    for entity in expected.entities
                    if any(query.lower() in t.lower() for t in (entity.name, entity.entity_type, *entity.observations))
                ]


def test_more_changes_than_are_recorded_are_all_seen():
    with new_database() as db:
        cache, stored = GraphCache(), StoredGraph(db, ADDRESS)
        assert names(cache, stored) == []
        for number in range(1100):
            stored.add(EntityItem(str(number), "thing", 0))
        assert len(names(cache, stored)) == 1100
        assert db.execute("SELECT count(*) FROM graph_changes").fetchone() == (1000,)


def test_another_database_or_graph_is_not_taken_for_the_same():
    cache = GraphCache()
    for name in ("Ada", "Bo"):
        with new_database() as db:
            StoredGraph(db, ADDRESS).add(EntityItem(name, "person", 0))
            assert names(cache, StoredGraph(db, ADDRESS)) == [name]
            if name == "Bo":
                assert names(cache, StoredGraph(db, GraphAddress(7, "/shop"))) == []
