"""Merging, undoing and forgetting, through real leaders."""

import signal
import sqlite3
from contextlib import closing

import pytest

from indexer.consolidation import merging, planning
from logs.db import memory_log
from logs.db.migrations import migrate
from logs.inbox import queue
from logs.inbox.requests import Create
from logs.memory import Memory, derived_id
from logs.store import Store
from tests.support.home import wait_until

FIRST, SECOND = "Run the migrations before deploying.", "Before deploying, always run migrations."
THIRD = "Please run the migrations before deploying"


def note(home, name, content, **fields):
    fields = {"project": str(home.project), "origin": "saved", "occurred_at": "2026-01-01T00:00:00.000Z"} | fields
    return Memory(id=derived_id(name), kind="note", subject="deploys", content=content, **fields)


def save(home, name, content, **fields):
    queue.submit(Store(home.store), Create(saved := note(home, name, content, **fields)))
    return saved.id


def current(home):
    return {key for (key,) in home.rows("SELECT id FROM memories WHERE state = 'current'")}


def merge_ids(home, *flags):
    return [merge["id"] for merge in home.json("consolidate", *flags)["merges"]]


def test_duplicates_collapse_as_the_dry_run_said_and_rivals_stay(home):
    originals = {save(home, 1, FIRST, keywords=["release"]), save(home, 2, SECOND, keywords=["schema"])}
    rival = save(home, 3, "Never run the migrations before deploying.")
    (planned,) = merge_ids(home, "--dry-run")
    assert not (home.store / "recall.db").exists()
    assert "Merged 2 notes into 1." in home.run("consolidate").stdout
    assert {hit["id"] for hit in home.search("migrations")} == {planned, rival}
    merge = home.json("show", planned)
    assert (merge["origin"], set(merge["parents"]), set(merge["sources"])) == ("merged", originals, originals)
    assert (set(merge["keywords"]), merge["content"].count("always")) == ({"release", "schema"}, 1)
    assert home.json("show", originals.pop())["superseded_by"] == planned
    assert merge_ids(home) == []


def test_other_projects_scopes_topics_and_mirrored_notes_are_left_alone(home):
    save(home, 1, FIRST)
    save(home, 2, FIRST, project=str(home.root / "other"))
    save(home, 3, FIRST, applies_to="area:billing")
    save(home, 4, FIRST, topic="deploys")
    for origin in ("memory-file", "graph", "repository"):
        save(home, origin, FIRST, origin=origin)
    assert merge_ids(home) == []
    assert len(current(home)) == 7


def test_a_project_that_shares_its_notes_is_left_alone(home):
    save(home, 1, FIRST), save(home, 2, SECOND)
    assert len(merge_ids(home, "--dry-run")) == 1
    home.run("share")
    assert merge_ids(home) == []


def test_an_undone_merge_is_not_made_again_even_with_a_third_note(home):
    originals = {save(home, 1, FIRST), save(home, 2, SECOND)}
    (merge,) = merge_ids(home)
    assert "is not a merge" in home.run("consolidate", "--undo", min(originals), check=False).stderr
    assert set(home.json("consolidate", "--undo", merge[:8])["restored"]) == originals
    assert {hit["id"] for hit in home.search("migrations")} == originals
    assert merge_ids(home) == []
    save(home, 3, THIRD)
    (later,) = home.json("consolidate")["merges"]
    assert len(later["sources"]) == 2
    assert len(originals & current(home)) == 1


def test_a_merge_grows_and_shrinks_as_duplicates_come_and_go(home):
    home.window()
    first, second = save(home, 1, FIRST), save(home, 2, SECOND)
    (small,) = merge_ids(home)
    third = save(home, 3, THIRD)
    (large,) = merge_ids(home)
    assert current(home) == {large} == {derived_id("merged", *sorted([first, second, third]))}
    assert f"superseded by {large}" in home.run("consolidate", "--undo", small, check=False).stderr
    home.run("forget", third)
    assert current(home) == {small}
    fourth = save(home, 4, THIRD)
    home.run("consolidate", "--undo", *merge_ids(home))
    assert current(home) == {first, second, fourth}


def test_forgetting_a_source_erases_the_merge_and_frees_the_rest(home):
    kept, doomed = save(home, 1, FIRST), save(home, 2, "Run the quokka migrations before deploying.")
    assert len(merge_ids(home)) == 1
    home.run("forget", doomed)
    assert current(home) == {kept}
    assert home.files_holding("quokka") == []


@pytest.mark.parametrize(
    "change", ["DELETE FROM memories", "UPDATE memories SET state = 'superseded'", "UPDATE memories SET content = 'x'"]
)
def test_a_plan_is_dropped_if_a_note_changed_meanwhile(home, change):
    with closing(sqlite3.connect(":memory:")) as db:
        migrate(db)
        for name in (1, 2):
            memory_log.append(db, note(home, name, FIRST))
        (merge,) = planning.merges_among(planning.candidate(db, each) for each in memory_log.stored(db, ""))
        db.execute(f"{change} WHERE seq = 1")
        assert not merging._commit(db, merge)
        assert memory_log.get(db, merge.note.id) is None


def test_a_leader_killed_in_mid_merge_leaves_no_half(home):
    save(home, 1, FIRST), save(home, 2, SECOND)
    done = home.json("consolidate", env=home.fault("indexer.consolidation.merging:_commit", when="after"))
    assert home.faults_fired() == 1
    assert current(home) == {merge["id"] for merge in done["merges"]}


def test_the_schedule_outlives_its_leader_and_a_command_never_runs_it(home):
    save(home, 1, FIRST), save(home, 2, SECOND)
    home.configure("consolidate_minutes = 0.0001")
    home.run("index")
    assert len(current(home)) == 2
    home.window()
    wait_until(lambda: len(current(home)) == 1)
    last_run = "SELECT value FROM meta WHERE key = 'consolidated at'"
    before = wait_until(lambda: home.rows(last_run))
    home.await_leader(other_than=home.signal_leader(signal.SIGKILL))
    assert home.rows(last_run) == before
