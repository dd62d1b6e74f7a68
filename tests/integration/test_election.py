"""The daemon, stamps, fencing and mixed versions."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support.home import wait_until
from tests.support.window import ToolFailed

SOURCE = Path(__file__).parents[2]


def leads(home, process):
    return wait_until(lambda: (stamp := home.leader()) and stamp.pid == process.pid and stamp)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_daemon_takes_over_from_a_window_and_hands_back_when_stopped(home, number):
    window = home.window()
    home.await_leader()
    daemon = home.start("daemon")
    stamp = leads(home, daemon)
    assert (stamp.mode, stamp.host_pid, stamp.epoch) == ("daemon", None, 2)
    assert window.save("kept", wait=True)["message"] == "Committed."
    daemon.send_signal(number)
    assert daemon.wait(20) == 0
    assert home.await_leader(other_than=stamp).host_pid == window.pid


def test_a_second_daemon_stands_by_and_then_leads(home):
    first = home.start("daemon")
    leads(home, first)
    second = home.start("daemon", stderr=subprocess.PIPE)
    assert f"Standing by: PID {first.pid}".encode() in second.stderr.readline()
    first.kill()
    assert leads(home, second).epoch == 2


def test_a_daemon_gives_up_the_lead_before_it_suspends(home):
    daemon, window = home.start("daemon"), home.window()
    stamp = leads(home, daemon)
    daemon.send_signal(signal.SIGTSTP)
    wait_until(lambda: psutil.Process(daemon.pid).status() == psutil.STATUS_STOPPED)
    assert home.await_leader(other_than=stamp).host_pid == window.pid
    daemon.send_signal(signal.SIGCONT)
    leads(home, daemon)


@pytest.mark.parametrize("stamp", ["recycled", "garbage", "absurd"])
def test_a_false_stamp_is_no_leader_and_its_pid_is_never_signalled(home, stamp):
    window = home.window()
    home.await_leader()
    real = json.loads((home.store / "leader.lock").read_bytes())
    window.close()
    forged = {
        "recycled": b"\n" + json.dumps(real | {"pid": os.getpid()}).encode(),
        "absurd": b"\n" + json.dumps(real | {"pid": -(10**15)}).encode(),
        "garbage": b"\xff\x00{[" * 9000,
    }
    (home.store / "leader.lock").write_bytes(forged[stamp])
    assert home.json("status")["leader"] is None
    window = home.window()
    assert home.await_leader().host_pid == window.pid


def test_a_living_leader_mends_its_stamp(home):
    home.window()
    before = home.await_leader()
    (home.store / "leader.lock").write_bytes(b"garbage")
    assert home.await_leader() == before


def test_a_deleted_lock_file_does_not_give_two_writers(home):
    first, second = home.windows(2)
    old = home.await_leader()
    (home.store / "leader.lock").unlink()
    ids = [window.save(f"note {n}", wait=True)["id"] for n, window in enumerate([first, second] * 3)]
    home.await_leader(other_than=old)
    wait_until(lambda: len(home.processes()) == 3)
    assert [key for (key,) in home.rows("SELECT id FROM memories ORDER BY seq")] == ids


def test_a_newer_window_gets_the_lead_by_one_handover(home):
    newer = home.root / "newer"
    for package in ("recall", "indexer", "leader", "logs"):
        shutil.copytree(SOURCE / package, newer / package)
    (newer / "logs" / "version.py").write_text('VERSION = "99.0.0"\n')
    old_windows = home.windows(2)
    old = home.await_leader()
    new_window = home.window(env={"PYTHONPATH": str(newer)})
    stamp = home.await_leader(other_than=old)
    assert (stamp.version, stamp.host_pid) == ("99.0.0", new_window.pid)
    for window in old_windows:
        window.save("an old window still saves", wait=True)
    assert home.rows("SELECT version FROM leaders ORDER BY epoch") == [(old.version,), ("99.0.0",)]


def test_old_code_that_meets_a_newer_database_stops_writing_and_says_to_restart(home):
    window = home.window()
    window.save("before", wait=True)
    with closing(sqlite3.connect(home.store / "recall.db", timeout=20)) as db:
        db.execute("PRAGMA user_version = 99")
    wait_until(lambda: home.leader() is None)
    with pytest.raises(ToolFailed, match=r"format 99.*restart"):
        window.save("after")
    assert "restart" in home.json("status")["problems"][0]["problem"]
    assert "restart" in home.run("index", check=False).stderr
    assert home.rows("PRAGMA user_version") == [(99,)]
    assert home.contents() == ["before"]


def test_a_request_of_a_newer_format_is_left_for_newer_code(home):
    home.run("index")
    (request := home.store / "inbox" / "1-x.json").write_text('{"format": 2}')
    assert "restart" in home.run("index", check=False).stderr
    assert request.exists()
