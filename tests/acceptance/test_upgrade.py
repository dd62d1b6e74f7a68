"""Upgrading from the release of format 1, with that release's own code writing the store and serving a window."""

import json
import shutil
import signal

import pytest

from logs.db.migrations import FORMAT
from logs.version import VERSION
from tests.support.home import wait_until
from tests.support.releases import FORMAT_1_COMMIT, FORMAT_2_COMMIT, released_code
from tests.support.window import ToolFailed

SECRET = "Xk29fjw0qLm3"
CODE = "".join(f"def step_{number}():\n    if ready:\n        return {number}\n" for number in range(120))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The environment in which the command runs the released code."""
    folder = released_code(FORMAT_1_COMMIT, tmp_path_factory.mktemp("released"))
    # Once an opted-out folder is gone, that release records it at its next sweep. The tests are about what the
    # upgrade does with such a folder, so the old leader sweeps only when asked to, or once a minute.
    sweeping = folder / "indexer" / "work" / "transcripts.py"
    sweeping.write_text(sweeping.read_text().replace("_SWEEP_SHARE_OF_A_CORE = 0.002", "_SWEEP_SHARE_OF_A_CORE = 1e-9"))
    return {"PYTHONPATH": str(folder)}


@pytest.fixture
def old_window(home, released):
    """A window of the release, which has filled the store."""
    home.transcript(session_id="coding").prompt(f"deploy with --api-token {SECRET}").reply(CODE)
    (private := home.root / "private").mkdir()
    (private / ".local-recall.json").write_text('{"record": false}')
    home.transcript(private).prompt("opted out")
    window = home.window(env=released)
    for text in ("timeout 30 s", "retries 3"):
        window.save(text, topic="http", wait=True)
    for text in ("finding one", "finding two"):
        window.save(text, buffer="review", parts=2, wait=True)
    home.run("index", env=released)
    shutil.rmtree(private)
    assert home.rows("PRAGMA user_version") == [(1,)] and home.files_holding(SECRET)
    return window


def assert_upgraded(home, ids):
    assert home.rows("PRAGMA user_version") == [(FORMAT,)]
    assert home.rows("SELECT id FROM memories ORDER BY seq")[: len(ids)] == ids
    assert "timeout 30 s" in home.search("retries")[0]["content"]
    messages = home.json("show", "coding")["messages"]
    assert "".join(message["content"] for message in messages[1:]) == CODE
    assert home.files_holding(SECRET) == [] and "opted out" not in home.contents()
    assert len(home.json("forget", "--matching", "finding one", "--dry-run")["would_forget"]) == 2
    assert home.json("doctor")["problems"] == []


def test_the_store_is_read_before_it_is_migrated_and_a_kill_in_the_migration_loses_nothing(home, old_window):
    old_window.close()
    wait_until(lambda: home.leader() is None)
    ids = home.rows("SELECT id FROM memories ORDER BY seq")
    assert "timeout 30 s" in home.search("retries")[0]["content"]
    assert home.json("status")["problems"] == [] and home.rows("PRAGMA user_version") == [(1,)]
    home.run("index", env=home.fault("logs.db.migrations:_run", "kill", "after", containing="schema/2/core.sql"))
    assert home.faults_fired() == 1
    assert_upgraded(home, ids)


@pytest.mark.parametrize("newcomer", ["window", "command"])
def test_a_window_of_the_release_hands_over_and_then_says_to_restart(home, old_window, newcomer):
    ids = home.rows("SELECT id FROM memories ORDER BY seq")
    old_window.save("saved just before")
    if newcomer == "window":
        home.window()
        wait_until(lambda: (stamp := home.leader()) and stamp.version == VERSION)
    home.run("index")
    with pytest.raises(ToolFailed, match="restart"):
        old_window.save("too late")
    assert "restart" in json.dumps(old_window.call("recall_status")["problems"])
    old_window.close()
    home.run("index")
    assert_upgraded(home, ids)
    assert "saved just before" in home.contents()


@pytest.mark.parametrize("commit", [FORMAT_1_COMMIT, FORMAT_2_COMMIT])
def test_each_release_sees_the_leader_and_the_windows_of_the_other(home, tmp_path, commit):
    earlier = {"PYTHONPATH": str(released_code(commit, tmp_path / "released"))}
    old = home.window(env=earlier)
    first = home.await_leader()
    status = home.json("status")
    assert status["leader"]["host_pid"] == old.pid and status["leader"]["version"] != VERSION
    assert [window["pid"] for window in status["windows"]] == [old.pid] and home.leader() == first

    new = home.window()
    second = home.await_leader(other_than=first, seconds=60)
    status = json.loads(home.run("status", "--json", env=earlier, check=False).stdout)
    assert (second.host_pid, status["leader"]["pid"]) == (new.pid, second.pid)
    assert [window["pid"] for window in status["windows"]] == [old.pid, new.pid]

    home.signal_leader(signal.SIGKILL)
    assert home.await_leader(other_than=second, seconds=60).host_pid == new.pid


def test_a_note_is_pinned_though_a_window_of_the_release_leads(home, old_window):
    home.run("add", "Deploys go through staging first", "--pinned")
    home.run("index")
    assert [rule["content"] for rule in home.json("rules")["rules"]] == ["Deploys go through staging first"]
